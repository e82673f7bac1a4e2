#pragma once

#include "linnet/interop/onnx/description/weight-runs.h"

namespace linnet {

/// Follows each weight from its parameter into the graph, so that import can take it out again.
///
/// The code that writes a component never sees its weights. It gets their *ids*, which count from
/// 1, in a tensor of the parameter's shape, and it transposes, cuts and joins those as ONNX wants
/// the weights. The id 0 stands for a zero, and a negative id for a weight with its sign changed.
/// Any other arithmetic on weights must be done by nodes.
class WeightTable {
 public:
  Tensor IdsOf(ConstMatrixView parameter);
  /// The weights for an initializer of this name. Each weight may be placed once.
  Tensor Place(const Tensor& ids, const std::string& initializer);
  /// Empty if none of the parameter has been placed.
  WeightRuns RunsOf(ConstMatrixView parameter) const;

 private:
  struct Position {
    static constexpr int kNowhere = -1;

    int initializer = kNowhere;
    bool negated = false;
    int64_t offset = 0;
  };

  struct Entry {
    int64_t first_id;
    int64_t size;
    int64_t placed = 0;
    // When all its weights have been placed, the runs replace these two.
    std::vector<float> values;
    std::vector<Position> positions;
    WeightRuns runs;
  };

  Entry& EntryWith(int64_t id);
  void Complete(Entry& entry) const;

  std::vector<Entry> entries_;                  // In the order of their ids.
  std::map<const std::byte*, size_t> by_data_;  // Each parameter's entry.
  std::vector<std::string> initializers_;
};

}  // namespace linnet
