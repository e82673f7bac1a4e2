// A plain evaluation of ONNX's operations on tensors. It folds a graph's constants, and gives the
// outputs that an import is checked against, so it uses none of the components.
#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {

/// Throws for an operation that it does not know.
std::vector<Tensor> Evaluate(const GraphNode& node);

/// Whether each element of the result comes from the same element of each input, as they broadcast.
bool WorksOnElements(const GraphNode& node);

// Selu's defaults.
inline constexpr double kSeluAlpha = 1.6732632423543772;
inline constexpr double kSeluGamma = 1.0507009873554805;

/// Whether the operation only moves the elements of its first input, or for Concat of all.
bool OnlyMoves(const std::string& type);
std::vector<Tensor> EvaluateMove(const GraphNode& node);

/// Of a Pad node, for each axis.
std::vector<Padding> PaddingOf(const GraphNode& node);
Tensor Pad(const GraphNode& node, double fill);
Tensor PadAxis(const Tensor& x, int axis, Padding padding, const std::string& mode, double fill);

/// Products, windows, norms, reductions and recurrent layers. Empty for any other operation.
std::vector<Tensor> EvaluateLayer(const GraphNode& node);

/// CumSum, GatherND, ScatterND and ReduceProd, with which graphs work out their masks and sizes.
/// Undefined for any other operation.
Tensor EvaluateIndexing(const GraphNode& node);

/// From the states and one step's inputs to the next states and that step's outputs.
using ScanBody = FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)>;
std::vector<Tensor> EvaluateScan(const GraphNode& node, ScanBody body);

/// A GroupNormalization's input, as (batch, groups, channels of a group, other axes...).
Tensor InGroups(const GraphNode& node);
/// Its scale or its bias, in a shape that broadcasts against that.
Tensor GroupParameter(const GraphNode& node, size_t input);

/// Whether an AveragePool node counts its padding, as zeros.
bool CountsPadding(const GraphNode& node);

}  // namespace linnet
