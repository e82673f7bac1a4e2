// Losses, dropout and loss scaling.
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/tensor/autograd.h"
#include "linnet/tensor/functions.h"

namespace linnet {

Tensor Dropout(const Tensor& x, double rate, uint64_t seed) {
  Require(rate >= 0 && rate <= 1 && IsFloating(x.Type()),
          "found a dropout rate of {} on {}, expected 0 to 1 on floating point", rate,
          NameOf(x.Type()));
  const Tensor out = x.Detach().To(WorkingType(x.Type())).Clone();
  const MatrixView rows = RowsOf(out, out.NumElements());
  Dropout(rows, rate, seed, rows);
  return Record(
      "Dropout", Rule::kLinear, {x}, out.To(x.Type()),
      [=](const BackwardCall& call) -> InputGrads { return {Dropout(call.grad, rate, seed)}; });
}

Tensor NllLoss(const Tensor& log_probs, const Tensor& targets, const NllOptions& options) {
  const int64_t classes = log_probs.Size(-1);
  Require(targets.Shape() == Sizes(log_probs.Shape().begin(), log_probs.Shape().end() - 1) &&
              !IsFloating(targets.Type()),
          "found {} targets of shape {}, expected an integer for each row of {}",
          NameOf(targets.Type()), Show(targets.Shape()), Show(log_probs.Shape()));
  Require(!options.weights.Defined() || options.weights.Shape() == Sizes{classes},
          "expected a weight for each of the {} classes", classes);
  Sizes ids = targets.ToVector<int64_t>();
  Sizes offsets;
  for (int64_t& id : ids) {
    if (id == options.ignore_index) id = 0;
    Require(id >= 0 && id < classes, "found the class {}, expected 0 to {}", id, classes - 1);
    offsets.push_back(std::ssize(offsets) * classes + id);
  }
  const Tensor counted = Ne(targets, options.ignore_index).Reshape({-1}).To(log_probs.GetDevice());
  const Tensor weights =
      options.weights.Defined() ? options.weights.IndexSelect(0, ids) * counted : counted;
  const Tensor losses =
      Where(counted, -log_probs.Reshape({-1}).IndexSelect(0, offsets), 0) * weights;
  if (options.reduction == Reduction::kNone) return losses.View(targets.Shape());
  return options.reduction == Reduction::kSum ? losses.Sum() : losses.Sum() / weights.Sum();
}

Tensor CtcLosses(const PackedSequence& logits, const std::vector<std::vector<int>>& labels) {
  const Tensor in = logits.data.Detach().To(WorkingType(logits.data.Type())).Contiguous();
  const SequenceLayout layout(logits.lengths);
  const Tensor losses = Uninitialized({std::ssize(logits.lengths)}, in.Type(), in.GetDevice());
  const auto slopes = std::make_shared<MatrixBuffer>();
  Ctc().Evaluate(in.AsMatrix(), layout, labels, RowsOf(losses, 1),
                 WouldRecord({logits.data}) ? slopes->ResizeLike(in.AsMatrix()) : MatrixView());
  return Record("CtcLosses", Rule::kFused, {logits.data}, losses,
                [=](const BackwardCall& call) -> InputGrads {
                  return {TensorFrom(*slopes, call.in[0].Shape()) *
                          SpreadOverRows(call.grad, layout).Unsqueeze(1)};
                });
}

void UnscaleAndCheck(Tensor gradient, const Tensor& flag, double inverse_scale) {
  const NoGrad no_grad;
  flag.CopyFrom(Where(Eq(gradient * 0, 0).All(), flag, 1));
  gradient *= inverse_scale;
}

}  // namespace linnet
