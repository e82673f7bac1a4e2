// A network on its way from a graph: layers that name their inputs by number. Patterns are
// recognised as layers are added, and those that the result does not need are left out at the end.
#pragma once

#include <deque>

#include "linnet/interop/nnet-builder.h"
#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {

struct DraftLayer {
  // Markers of steps that are no components. Unless a pattern takes one of the last three in, the
  // import is refused.
  static constexpr std::string_view kInput = "input";
  static constexpr std::string_view kScaleAndShift = "scale and shift";
  static constexpr std::string_view kErf = "an error function outside a GELU";
  static constexpr std::string_view kTimeSoftmax = "a softmax over time, except to pool by it";
  static constexpr std::string_view kReflection = "reflection in time, except before a spectrum";

  std::string_view marker;
  std::vector<int> inputs;  // The second is the named value.
  int64_t width = 0;        // If 0, that of its first input.
  NnetBuilder::Options options;
  std::map<std::string, Tensor> values;
  std::vector<int> columns;           // Of a <Copy>, from 0.
  std::optional<WindowShape> window;  // Of a convolution, a pooling or a reflection.
  bool pooled = false;                // It has one row for the utterance.

  // The draft fills these in.
  int64_t rows = 0;    // For the example.
  std::string origin;  // The node that it comes from.
  std::string module;  // That node's, or nothing.
};

/// A convolution of each column by itself, which is not trained. It lacks its input.
DraftLayer FixedFilterLayer(const Tensor& taps, Padding padding);
/// A fixed filter with a single 1, which does what NetworkDraft::Reframe says. It lacks its input.
DraftLayer ReframingLayer(int64_t width, int64_t before, int64_t after);
/// Sets as much of this padding as a component may have. Returns what its input needs first.
Padding TakePadding(Padding wanted, WindowAxis& axis);

class NetworkDraft {
 public:
  static constexpr int kInput = 0;

  /// A layer as scale * inner + shift, with the same two numbers in every column.
  struct Scaled {
    int inner;
    double scale = 1;
    double shift = 0;
  };

  NetworkDraft(int64_t width, int64_t rows);

  const DraftLayer& operator[](int index) const { return layers_[index]; }
  int Size() const { return static_cast<int>(layers_.size()); }
  void SetOrigin(std::string origin, std::string module = "") {
    origin_ = std::move(origin);
    module_ = std::move(module);
  }

  // Each returns the layer that gives its result, which need not be a new one.

  int Add(DraftLayer layer);
  int Function(std::string_view marker, int x, NnetBuilder::Options options = {});
  int Copy(int x, std::vector<int> columns);
  /// Each has a number for each column, or one for all.
  int ScaleAndShift(int x, const Argument& scale, const Argument& shift);
  /// Adds this many frames of zeros at each end, or drops them if the number is negative.
  int Reframe(int x, int64_t before, int64_t after);

  /// `statistic` is one of <SequencePooling>'s.
  int PoolFrames(const std::string& statistic, int x);
  bool IsFirstFrame(int x) const;

  // In draft-patterns.cc.
  int Power(int x, double exponent);
  int Sum(int a, int b);
  int Product(int a, int b);
  /// Over all frames. It must be weighted by a softmax over time.
  int SumOverTime(int x);
  /// `marker` is a pooling's, which takes each run of `size` columns.
  int PoolColumns(std::string_view marker, int x, int64_t size);
  Scaled AsScaled(int x) const;

  // In draft-components.cc.
  /// How many layers read each one, on the way from `first` to `result`.
  std::vector<int> CountUses(int first, int result) const;
  /// The network that takes the output of `first`.
  Nnet ToNnet(int first, int result) &&;

 private:
  /// Merges scales and shifts into their neighbours. Returns the layers that are left in use.
  std::vector<int> FoldScales(int first, int result);
  std::optional<int> TryCropInside(int x, int64_t before, int64_t after, int depth);
  std::optional<int> TryOrderedProduct(int a, int b);
  std::optional<int> TryNorm(int x, int factor);
  bool Is(int x, std::string_view marker) const { return layers_[x].marker == marker; }
  int InputOf(int x) const { return layers_[x].inputs.front(); }
  bool IsPower(int x, double exponent) const;
  /// The size of the runs of columns that this layer averages, or 0.
  int64_t MeanSize(int x) const;
  /// The layer of which this one repeats each column, or itself.
  int BeforeRepeats(int x) const;

  std::deque<DraftLayer> layers_;
  std::string origin_;
  std::string module_;
};

}  // namespace linnet
