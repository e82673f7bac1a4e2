#include "linnet/matrix/ops/attention-memory.h"

#include <algorithm>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"
#include "linnet/matrix/ops/products.h"

namespace linnet {

void KeyValueCache::Grow(int capacity, ConstMatrixView like) {
  Require(int64_t{capacity} * heads_ <= INT32_MAX, "{} frames are too many for attention", size_);
  for (MatrixBuffer* stack : {&keys_, &values_}) {
    MatrixBuffer larger;
    larger.Resize(heads_ * capacity, like.NumCols() / heads_, like);
    for (int head = 0; head < heads_ && size_ > 0; ++head)
      Copy(stack->View().Rows(head * capacity_, size_), larger.View().Rows(head * capacity, size_));
    *stack = std::move(larger);
  }
  capacity_ = capacity;
}

void KeyValueCache::Append(ConstMatrixView keys, ConstMatrixView values, int heads) {
  constexpr int kLeastCapacity = 16;
  heads_ = heads;
  const int count = keys.NumRows();
  if (size_ + count > capacity_)
    Grow(std::max({size_ + count, capacity_ + capacity_ / 2, kLeastCapacity}), keys);
  const int dim = keys.NumCols() / heads;
  for (int head = 0; head < heads; ++head) {
    const int first = head * capacity_ + size_;
    Copy(keys.Cols(head * dim, dim), keys_.View().Rows(first, count));
    Copy(values.Cols(head * dim, dim), values_.View().Rows(first, count));
  }
  size_ += count;
}

void KeyValueCache::Attend(ConstMatrixView query, double scale, Workspace& memory,
                           MatrixView out) const {
  const int dim = keys_.NumCols();
  const auto row_of_each_head = [](MatrixView rows) { return MatrixStack{rows, 1, 0, 1}; };
  const MatrixView scaled = memory.query.Resize(heads_, dim, query);
  ScaleAndShift(query.Reshaped(heads_, dim), scale, 0, scaled);
  const MatrixView weights = memory.weights.Resize(heads_, size_, query);
  StackedProducts(row_of_each_head(scaled), Transpose::kNo, {keys_, capacity_, 0, size_},
                  Transpose::kYes, Write::kSet, row_of_each_head(weights));
  Activate(BasicActivation::kSoftmax, weights, weights);
  StackedProducts(row_of_each_head(weights), Transpose::kNo, {values_, capacity_, 0, size_},
                  Transpose::kNo, Write::kSet, row_of_each_head(out.Reshaped(heads_, dim)));
}

bool FixedKeysAndValues::CanFuse(ConstMatrixView rows) {
  return rows.Type() == DataType::kFloat && rows.GetDevice().GetBackend().Inference() != nullptr;
}

void FixedKeysAndValues::Assign(ConstMatrixView keys, ConstMatrixView values, int heads,
                                std::optional<Precision> precision) {
  Require(!keys.Empty() && heads > 0 && keys.NumCols() % heads == 0,
          "attention: found {} x {} keys, expected some, that divide into {} heads", keys.NumRows(),
          keys.NumCols(), heads);
  Operation("PackHeads", keys).In(values);
  size_ = keys.NumRows();
  width_ = keys.NumCols();
  fused_ = nullptr;
  unpacked_ = {};
  if (!CanFuse(keys)) {
    unpacked_.Append(keys, values, heads);
    return;
  }
  const ProfileScope scope("PackHeads", keys.GetDevice());
  fused_ = keys.GetDevice().GetBackend().Preferring(precision).Inference();
  fused_->PackHeads(keys, values, heads, packed_);
}

void FixedKeysAndValues::Attend(ConstMatrixView queries, double scale, MatrixView out,
                                std::span<const int> watched_heads, MatrixView weights) const {
  if (queries.NumRows() == 0) return;
  const Operation op("FusedAttention", queries);
  op.Out(out, queries.NumRows(), width_);
  op.In(queries, queries.NumRows(), width_);
  const auto watched = static_cast<int>(watched_heads.size());
  if (watched > 0) op.Out(weights, watched, size_);
  if (fused_ != nullptr) {
    const ProfileScope scope("FusedAttention", queries.GetDevice());
    fused_->Attend({queries, packed_, size_, scale, out, watched_heads, weights});
    if (watched > 0) Activate(BasicActivation::kSoftmax, weights, weights);
    return;
  }
  KeyValueCache::Workspace memory;
  for (int row = 0; row < queries.NumRows(); ++row)
    unpacked_.Attend(queries.Rows(row, 1), scale, memory, out.Rows(row, 1));
  for (int row = 0; row < watched; ++row)
    Copy(memory.weights.View().Rows(watched_heads[row], 1), weights.Rows(row, 1));
}

}  // namespace linnet
