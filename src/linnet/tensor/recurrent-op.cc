#include "linnet/tensor/recurrent-op.h"

#include "linnet/tensor/autograd.h"

namespace linnet::nn {
namespace {

/// An operation has one result, so the outputs and the final state lie in one vector.
struct Parts {
  Sizes output;
  Sizes h;
  Sizes c;

  int64_t Size() const { return CountElements(output) + CountElements(h) + CountElements(c); }

  Result<Tensor> Of(const Tensor& all) const {
    int64_t used = 0;
    const auto next = [&](const Sizes& shape) {
      return all.Narrow(0, std::exchange(used, used + CountElements(shape)), CountElements(shape))
          .View(shape);
    };
    return {next(output), {next(h), next(c)}};
  }
};

RecurrentState Load(const State& state, int direction, Device device) {
  const NoGrad no_grad;
  RecurrentState loaded;
  loaded.output.Assign(state.h[direction].To(device).Contiguous().AsMatrix());
  loaded.cell.Assign(state.c[direction].To(device).Contiguous().AsMatrix());
  return loaded;
}

void Store(const RecurrentState& from, const State& to, int direction) {
  Copy(from.output, RowsOf(to.h[direction], to.h.Size(2)));
  if (to.c.Size(2) > 0) Copy(from.cell, RowsOf(to.c[direction], to.c.Size(2)));
}

MatrixView Columns(const Tensor& rows, int direction, int directions, Device device) {
  const auto width = static_cast<int>(rows.Size(1)) / directions;
  return RowsOf(rows, rows.Size(1), device).Cols(direction * width, width);
}

}  // namespace

Result<Tensor> RunTimeLoops(const components::RecurrentLayer& layer,
                            const std::vector<Tensor>& parameters, const Tensor& rows,
                            const SequenceLayout& layout, const State& state) {
  const Device device = parameters[0].GetDevice();
  const Cell cell = layer.CellFor({});
  const int directions = layer.NumDirections();
  const State start = {state.h, cell.CarriesState() ? state.c : state.h.Detach().Narrow(2, 0, 0)};
  std::vector<Tensor> inputs = {rows.Contiguous(), start.h, start.c};
  const size_t first_parameter = inputs.size();
  inputs.insert(inputs.end(), parameters.begin(), parameters.end());

  const Parts parts{{rows.Size(0), directions * start.h.Size(2)}, start.h.Shape(), start.c.Shape()};
  const Tensor all = Uninitialized({parts.Size()}, rows.Type(), device);
  const Result<Tensor> out = parts.Of(all);
  const auto passes = std::make_shared<std::array<RecurrentPass, 2>>();
  const auto order = [=](int d) -> const TimeOrder& {
    return TimeOrder::Of(layout, static_cast<Direction>(d), device);
  };
  // An upload inside a task would keep a GPU from running both directions in one launch.
  for (int d = 0; d < directions; ++d) order(d);
  const bool keep = WouldRecord(inputs);
  device.GetBackend().RunTasks(directions, [&](int d) {
    RecurrentState carried = Load(start, d, device);
    (*passes)[d].Forward(cell, layer.Weights(d), order(d), {keep, keep},
                         RowsOf(inputs[0], rows.Size(1), device), &carried,
                         Columns(out.output, d, directions, device));
    Store(carried, out.state, d);
  });

  const auto backward = [=, &layer](const BackwardCall& call) {
    const Result<Tensor> diff = parts.Of(call.grad.Contiguous());
    const auto like = [&](const Tensor& x) { return Tensor::Zeros(x.Shape(), x.Type(), device); };
    const InputGrads grads = {like(call.in[0]), like(call.in[1]), like(call.in[2])};
    Gradients gradients = GradientsFor(call, first_parameter);
    device.GetBackend().RunTasks(directions, [&](int d) {
      RecurrentState carried = Load(diff.state, d, device);
      (*passes)[d].Backward(cell, layer.Weights(d), order(d),
                            Columns(diff.output, d, directions, device), &carried, gradients,
                            call.wanted[0]);
      Store(carried, {grads[1], grads[2]}, d);
    });
    for (int d = 0; d < directions && call.wanted[0]; ++d)
      (*passes)[d].InputDiff(order(d), RowsOf(grads[0], grads[0].Size(1)), Write::kAdd);
    return WithParameterGrads(call, grads, gradients);
  };
  Result<Tensor> result = parts.Of(Record(layer.Marker(), Rule::kFused, inputs, all, backward));
  if (!cell.CarriesState()) result.state.c = {};
  return result;
}

}  // namespace linnet::nn
