#include "linnet/interop/onnx/export/weight-table.h"

#include <algorithm>

#include "linnet/tensor/tensor-impl.h"

namespace linnet {

Tensor WeightTable::IdsOf(ConstMatrixView parameter) {
  const auto [known, is_new] = by_data_.emplace(parameter.Data(), entries_.size());
  if (is_new) {
    const int64_t first_id = entries_.empty() ? 1 : entries_.back().first_id + entries_.back().size;
    entries_.push_back({.first_id = first_id,
                        .size = parameter.Size(),
                        .values = TensorFrom(parameter).ToVector<float>(),
                        .positions = std::vector<Position>(parameter.Size())});
  }
  const Entry& entry = entries_[known->second];
  const Tensor ids = Tensor::Range(entry.size, Device::Cpu()) + entry.first_id;
  return ids.View({parameter.NumRows(), parameter.NumCols()});
}

WeightTable::Entry& WeightTable::EntryWith(int64_t id) {
  return *std::prev(std::ranges::upper_bound(entries_, id, {}, &Entry::first_id));
}

Tensor WeightTable::Place(const Tensor& ids, const std::string& initializer) {
  Require(ids.Type() == DType::kInt64, "the exporter has computed with the ids of weights");
  const auto number = static_cast<int>(initializers_.size());
  initializers_.push_back(initializer);
  const Sizes signed_ids = ids.ToVector<int64_t>();
  std::vector<float> values(signed_ids.size());
  for (int64_t offset = 0; offset < std::ssize(signed_ids); ++offset) {
    const int64_t id = std::abs(signed_ids[offset]);
    if (id == 0) continue;
    Entry& entry = EntryWith(id);
    const int64_t index = id - entry.first_id;
    const bool is_free = index < std::ssize(entry.positions) &&
                         entry.positions[index].initializer == Position::kNowhere;
    Require(is_free, "the exporter has written a weight twice");
    const bool negated = signed_ids[offset] < 0;
    values[offset] = negated ? -entry.values[index] : entry.values[index];
    entry.positions[index] = {number, negated, offset};
    ++entry.placed;
    if (entry.placed == entry.size) Complete(entry);
  }
  return TensorFrom(ViewOf(values), ids.Shape());
}

void WeightTable::Complete(Entry& entry) const {
  const std::vector<Position> positions = std::exchange(entry.positions, {});
  entry.values = std::vector<float>();
  for (size_t next = 0; next < positions.size();) {
    const Position first = positions[next];
    Sizes offsets;
    while (next < positions.size() && positions[next].initializer == first.initializer &&
           positions[next].negated == first.negated) {
      offsets.push_back(positions[next].offset);
      ++next;
    }
    const WeightRuns runs = FindRuns(offsets, initializers_[first.initializer], first.negated);
    entry.runs.insert(entry.runs.end(), runs.begin(), runs.end());
  }
}

WeightRuns WeightTable::RunsOf(ConstMatrixView parameter) const {
  if (parameter.Empty() || !by_data_.contains(parameter.Data())) return {};
  const Entry& entry = entries_[by_data_.at(parameter.Data())];
  Require(entry.placed == entry.size, "the exporter has left out part of a parameter");
  return entry.runs;
}

}  // namespace linnet
