// ONNX's Scan, which runs a graph once for each step along the first axis.
#include <algorithm>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

bool GoesBackward(const Sizes& directions, size_t index) {
  return index < directions.size() && directions[index] != 0;
}

}  // namespace

std::vector<Tensor> EvaluateScan(const GraphNode& node, ScanBody body) {
  const int64_t sequences = node.Int("num_scan_inputs", 0);
  Require(sequences >= 1 && sequences <= std::ssize(node.inputs),
          "found num_scan_inputs {}, expected 1 to {}", sequences, node.inputs.size());
  const auto is_zero = [](int64_t axis) { return axis == 0; };
  Require(node.opset >= 9 && std::ranges::all_of(node.Ints("scan_input_axes"), is_zero) &&
              std::ranges::all_of(node.Ints("scan_output_axes"), is_zero),
          "Linnet evaluates a Scan only along the first axis, from opset 9 on");
  const size_t states = node.inputs.size() - sequences;
  const int64_t steps = node.Required(states).Size(0);
  if (steps == 0) throw ExampleTooShort("it gets no frames");

  const Sizes input_directions = node.Ints("scan_input_directions");
  std::vector<Tensor> values;  // The states, and then what a step takes or gives.
  for (size_t index = 0; index < states; ++index) values.push_back(node.Required(index));
  std::vector<std::vector<Tensor>> slices;  // Of each output that has a value for each step.
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t index = 0; index < sequences; ++index) {
      const int64_t place = GoesBackward(input_directions, index) ? steps - 1 - step : step;
      values.push_back(node.Required(states + index)[place]);
    }
    values = body(values);
    Require(values.size() >= states, "its body gives {} values, expected at least its {} states",
            values.size(), states);
    slices.resize(values.size() - states);
    for (size_t index = 0; index < slices.size(); ++index) {
      Bounded({steps, values[states + index].NumElements()});
      slices[index].push_back(values[states + index]);
    }
    values.resize(states);
  }

  const Sizes output_directions = node.Ints("scan_output_directions");
  for (size_t index = 0; index < slices.size(); ++index) {
    if (GoesBackward(output_directions, index)) std::ranges::reverse(slices[index]);
    values.push_back(Stack(slices[index]));
  }
  return values;
}

}  // namespace linnet
