// The operations with which graphs work out their masks and sizes.
#include <cmath>
#include <numeric>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

Tensor CumSum(const GraphNode& node) {
  const int axis = CheckedAxes({node.Required(1).As<int64_t>()}, node.Required(0).Rank())[0];
  const Tensor lines = node.inputs[0].Transpose(axis, -1);
  const int64_t size = lines.Size(-1);
  const bool backward = node.Int("reverse", 0) != 0;
  const bool exclusive = node.Int("exclusive", 0) != 0;
  std::vector<double> values = lines.ToVector<double>();
  for (int64_t first = 0; first < std::ssize(values); first += size) {
    double sum = 0;
    for (int64_t step = 0; step < size; ++step) {
      double& value = values[first + (backward ? size - 1 - step : step)];
      const double before = sum;
      sum += value;
      value = exclusive ? before : sum;
    }
  }
  return Tensor::Of(values, Device::Cpu()).View(lines.Shape()).Transpose(axis, -1).To(lines.Type());
}

/// The first input as a matrix, and the rows of it that the second input names. Each list along
/// the last axis of that has a place on each of the first few axes.
struct NamedSlices {
  explicit NamedSlices(const GraphNode& node) {
    const Sizes& sizes = node.Required(0).Shape();
    const Tensor indices = node.Required(1);
    const int64_t depth = indices.Size(-1);
    Require(depth >= 1 && depth <= std::ssize(sizes), "found indices for {} axes, expected 1 to {}",
            depth, sizes.size());
    const Sizes slice(sizes.begin() + depth, sizes.end());
    matrix = node.inputs[0].Reshape(
        {CountElements({sizes.begin(), sizes.begin() + depth}), CountElements(slice)});
    shape.assign(indices.Shape().begin(), indices.Shape().end() - 1);
    shape.insert(shape.end(), slice.begin(), slice.end());
    Bounded(shape);

    const Sizes places = indices.ToVector<int64_t>();
    for (int64_t first = 0; first < std::ssize(places); first += depth) {
      int64_t row = 0;
      for (int64_t axis = 0; axis < depth; ++axis) {
        const int64_t place = places[first + axis];
        Require(place >= -sizes[axis] && place < sizes[axis],
                "found the index {} on an axis of size {}", place, sizes[axis]);
        row = row * sizes[axis] + (place < 0 ? place + sizes[axis] : place);
      }
      rows.push_back(row);
    }
  }

  Tensor matrix;
  Sizes rows;
  Sizes shape;  // Of all the named slices together.
};

Tensor GatherNd(const GraphNode& node) {
  Require(node.Int("batch_dims", 0) == 0, "Linnet evaluates it only without batch_dims");
  const NamedSlices slices(node);
  return slices.matrix.IndexSelect(0, slices.rows).Reshape(slices.shape);
}

Tensor ScatterNd(const GraphNode& node) {
  Require(node.Text("reduction", "none") == "none", "Linnet evaluates it only without a reduction");
  const NamedSlices slices(node);
  const Tensor updates = node.Required(2).Reshape({std::ssize(slices.rows), slices.matrix.Size(1)});
  // With the updates put after the old rows, each row of the result is one of those.
  Sizes sources(slices.matrix.Size(0));
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t update = 0; update < updates.Size(0); ++update)
    sources[slices.rows[update]] = slices.matrix.Size(0) + update;
  return Cat({slices.matrix, updates}).IndexSelect(0, sources).Reshape(node.inputs[0].Shape());
}

Tensor ProductOfList(const GraphNode& node) {
  constexpr double kLargestExact = 0x1p53;
  const Tensor list = node.Required(0);
  if (list.Rank() != 1 || node.ReducedAxes().empty())
    throw UnknownOperation("Linnet has it only for a list of sizes");
  double product = 1;
  for (const double factor : list.ToVector<double>()) product *= factor;
  Require(std::abs(product) <= kLargestExact, "found a product of {}, expected a size", product);
  const Sizes shape = node.Int("keepdims", 1) != 0 ? Sizes{1} : Sizes();
  return Tensor::Full(shape, product, DType::kFloat64, Device::Cpu()).To(list.Type());
}

}  // namespace

Tensor EvaluateIndexing(const GraphNode& node) {
  const std::string& type = node.Type();
  if (type == "CumSum") return CumSum(node);
  if (type == "GatherND") return GatherNd(node);
  if (type == "ScatterND") return ScatterNd(node);
  if (type == "ReduceProd") return ProductOfList(node);
  return {};
}

}  // namespace linnet
