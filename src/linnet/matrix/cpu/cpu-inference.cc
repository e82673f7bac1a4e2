#include "linnet/matrix/cpu/cpu-inference.h"

#include <array>
#include <bit>

#include "linnet/matrix/cpu/cpu-threads.h"

namespace linnet::cpu {
namespace {

HeadRows HeadOf(ConstMatrixView rows, int head, int dim) {
  return {rows.HostRow<float>(0).data() + int64_t{head} * dim, rows.Stride(), rows.NumRows(), dim};
}

/// The weight at this depth in a panel's column, which starts at `column`.
float WeightAt(const GemmFormat& format, const float* column, int width, int depth, int index) {
  const float word = column[index / format.group * width];
  if (format.group == 1) return word;
  if (format.group == 2) {
    const uint32_t half = std::bit_cast<std::array<uint16_t, 2>>(word)[index % 2];
    return std::bit_cast<float>(half << 16);
  }
  const float scale = column[CeilDiv(depth, format.group) * width];
  return scale * static_cast<float>(std::bit_cast<std::array<int8_t, 4>>(word)[index % 4]);
}

/// By itself, a matrix of about a megabyte would take a whole huge page. So those of one model
/// share large blocks, which live as long as any of them does.
MatrixBuffer RoomForWeights(int rows, int cols, Device device) {
  constexpr int64_t kBlockWords = 8 << 20;
  constexpr int64_t kFewestWords = 1 << 16;
  constexpr int64_t kLineWords = kCacheLine / sizeof(float);
  const int64_t words = int64_t{rows} * cols;
  MatrixBuffer own;
  if (words < kFewestWords || words > kBlockWords / 4) {
    own.Resize(rows, cols, DataType::kFloat, device);
    return own;
  }
  thread_local std::weak_ptr<void> latest_block;
  thread_local int64_t used_words = 0;
  std::shared_ptr<void> block = latest_block.lock();
  if (!block || used_words + words > kBlockWords) {
    own.Resize(1, kBlockWords, DataType::kFloat, device);
    latest_block = block = own.Owner();
    used_words = 0;
  }
  std::byte* first = static_cast<std::byte*>(block.get()) + used_words * sizeof(float);
  used_words += (words + kLineWords - 1) / kLineWords * kLineWords;
  return {block, {first, rows, cols, cols, DataType::kFloat, device}};
}

}  // namespace

ConstMatrixView CpuInference::PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                                       Device device, MatrixBuffer& storage) const {
  const GemmShape shape(format_, cols, rows);
  storage = RoomForWeights(shape.blocks * shape.panels, shape.panel_words, device);
  const MatrixView packed = storage;
  MatrixBuffer part;
  for (int panel = 0; panel < shape.panels; ++panel) {
    const int count = std::min(format_.panel_width, rows - panel * format_.panel_width);
    next_rows(part.Resize(count, cols, packed));
    // The panel's blocks lie a whole block of panels apart.
    const MatrixView own(packed.Rows(panel, 1).Data(), shape.blocks, shape.panel_words,
                         int64_t{shape.panels} * packed.Stride(), packed.Type(), device);
    PackPanels(format_, part, Transpose::kYes, {0, 1}, own);
  }
  return packed;
}

void CpuInference::UnpackRow(ConstMatrixView packed, int rows, int row, MatrixView out) const {
  const GemmShape shape(format_, out.NumCols(), rows);
  const int panel = row / format_.panel_width;
  const int in_panel = std::min(format_.panel_width, rows - panel * format_.panel_width);
  const int width = CeilDiv(in_panel, format_.lanes) * format_.lanes;
  const std::span<float> weights = out.HostRow<float>(0);
  for (int block = 0; block < shape.blocks; ++block) {
    const float* column =
        &packed.HostRow<float>(block * shape.panels + panel)[row % format_.panel_width];
    const int first = block * shape.block_depth;
    const int depth = std::min(shape.block_depth, out.NumCols() - first);
    for (int index = 0; index < depth; ++index)
      weights[first + index] = WeightAt(format_, column, width, depth, index);
  }
}

void CpuInference::PackHeads(ConstMatrixView keys, ConstMatrixView values, int heads,
                             MatrixBuffer& storage) const {
  const int dim = keys.NumCols() / heads;
  const int64_t words = heads_.packed_words(keys.NumRows(), dim);
  Require(words <= INT32_MAX, "{} frames are too many for attention", keys.NumRows());
  const MatrixView packed = storage.Resize(heads, static_cast<int>(words), keys);
  ForRanges(heads, keys.Size() / kElementsPerThread, [&](int first, int end) {
    for (int head = first; head < end; ++head) {
      heads_.pack(HeadOf(keys, head, dim), HeadOf(values, head, dim),
                  packed.HostRow<float>(head).data());
    }
  });
}

void CpuInference::Attend(const FusedAttention& attention) const {
  const int heads = attention.packed.NumRows();
  const int dim = attention.queries.NumCols() / heads;
  const int queries = attention.queries.NumRows();
  const auto attend = [&](int head, int first_query, int end_query) {
    const auto watched = std::ranges::find(attention.watched_heads, head);
    const auto score_row = static_cast<int>(watched - attention.watched_heads.begin());
    const bool gives_scores = watched != attention.watched_heads.end() && end_query == queries;
    heads_.attend({HeadOf(attention.queries.Rows(first_query, end_query - first_query), head, dim),
                   attention.packed.HostRow<float>(head).data(), attention.keys,
                   static_cast<float>(attention.scale),
                   attention.out.HostRow<float>(first_query).data() + int64_t{head} * dim,
                   attention.out.Stride(),
                   gives_scores ? attention.scores.HostRow<float>(score_row).data() : nullptr});
  };
  // Each thread takes a run of queries, head after head, so there may be more threads than heads.
  const int64_t work = attention.queries.Size() * attention.keys;
  ForRanges(heads * queries, 2 * work / kMultiplicationsPerThread, [&](int first, int end) {
    for (int head = first / queries; head * queries < end; ++head)
      attend(head, std::max(first - head * queries, 0), std::min(end - head * queries, queries));
  });
}

}  // namespace linnet::cpu
