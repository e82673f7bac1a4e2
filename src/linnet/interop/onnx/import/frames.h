// Exporters wrap each layer in their own transposes, reshapes, pads and slices. To see through them
// all, the graph is run on an example in which each element is a *position*: the layer, frame and
// column that it comes from. What arrives at a computing node then shows what that node works on.
#pragma once

#include "linnet/interop/onnx/import/graph-walker.h"
#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {

// Positions that are in no layer.
inline constexpr int64_t kZeroPosition = -1;
inline constexpr int64_t kStatePosition = -2;  // In an input of the graph that starts as zeros.

inline constexpr int kNoAxis = -1;

/// Of all a layer's outputs, as (frames, columns).
Tensor PositionsOf(const NetworkDraft& draft, int layer);
/// The axis along which the frames advance furthest, if any.
int TimeAxisOf(const NetworkDraft& draft, const Tensor& positions,
               const std::vector<int>& except = {});

/// Whether each axis may have another size at another length.
std::vector<bool> AxesThatVary(const NetworkDraft& draft, const Tensor& positions);

/// Whether they all lie in an input of the graph other than the first.
bool AreAllState(const Tensor& positions);

/// How many different frames they name.
int64_t CountFrames(const Tensor& positions);

/// Where one element of each row comes from. Row r has the layer's frame offset + r * step.
struct Source {
  static constexpr int kZeros = -1;

  int layer;
  int64_t offset;
  int column;

  auto operator<=>(const Source&) const = default;
};

/// If all the positions are one and the same, and in a layer. The offset is then its frame.
std::optional<Source> OnlySource(const Tensor& positions);

using Sources = std::vector<Source>;

/// A value's positions, seen as a row for each step along its time axis.
class Frames {
 public:
  /// Rows that still want frames of zeros at their ends, or fewer frames.
  struct Unframed {
    int layer;
    int64_t before = 0;
    int64_t after = 0;
  };

  /// The different runs of elements along the last axes, and which of them each run is.
  struct Bands {
    Sources sources;
    int count = 0;
    std::vector<int> of_run;
  };

  /// In a row, `last_axes` come after the others. Throws unless the rows are alike.
  Frames(NetworkDraft& draft, const GraphValue& value, int time_axis, std::vector<int> last_axes);

  const Sources& AllSources() const { return sources_; }
  int64_t NumRows() const { return rows_; }
  int64_t Step() const { return step_; }
  bool HasState() const { return has_state_; }
  /// For a node that looks across frames. Other nodes can take them in any order.
  void RequireOrder() const;
  Bands SplitIntoBands() const;

  /// The layer that has these columns.
  int Gather(const Sources& sources) const;
  /// The same, but a convolution may do the rest by its padding.
  Unframed GatherUnframed(const Sources& sources) const;
  /// What a layer needs at its ends to give these rows from `offset` on, with windows of `span`.
  Unframed Framing(int layer, int64_t offset, int64_t span = 1) const;

  /// A value of the same shape, with a column of `layer` for each element of a row.
  GraphValue Place(int layer, const std::vector<int>& columns) const;
  /// The same for a layer with a block of columns for each band. The last axes get these sizes.
  GraphValue Place(int layer, const Bands& bands, const Sizes& last_sizes) const;

 private:
  void FindStep(const Sizes& positions);
  bool TryDescribe(const Sizes& positions, int64_t column);
  bool TryDescribeShuffled(const Sizes& positions);
  GraphValue Place(int layer, const std::vector<int>& columns, Sizes shape) const;
  [[noreturn]] void Refuse() const;

  NetworkDraft& draft_;
  std::string moved_by_;
  bool has_time_axis_;
  std::vector<int> axes_;  // Time, the others, and the last ones.
  Sizes shape_;            // In that order.
  int64_t last_axes_;
  int64_t rows_;
  int64_t width_;
  int64_t step_ = 1;
  bool has_state_ = false;
  Sources sources_;
  Sizes shuffled_frames_;  // Of each row. Empty if they are in order.
};

}  // namespace linnet
