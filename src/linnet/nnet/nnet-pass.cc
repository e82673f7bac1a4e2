#include "linnet/nnet/nnet-pass.h"

#include "linnet/matrix/backend.h"

namespace linnet {

NnetPass::NnetPass(const Nnet& nnet, PassOptions options, int omitted, int skipped)
    : nnet_(&nnet),
      options_(options),
      skipped_(skipped),
      passes_(nnet.NumComponents() - omitted - skipped, ComponentPass(options)),
      outputs_(options.keep_for_backward ? passes_.size() : 2) {}

ConstMatrixView NnetPass::Forward(ConstMatrixView in, const SequenceLayout& layout) {
  if (in.GetDevice() != nnet_->GetDevice() || in.Type() != nnet_->Type()) {
    in = moved_input_.Assign(in, nnet_->Type(), nnet_->GetDevice());
  }
  input_ = in;
  nnet_->GetDevice().GetBackend().RunTogether([&] {
    for (int index = 0; index < std::ssize(passes_); ++index) in = Propagate(index, in, layout);
  });
  seed_ = RandomBits(seed_, 0);
  return in;
}

ConstMatrixView NnetPass::Propagate(int index, ConstMatrixView in, const SequenceLayout& layout) {
  ComponentPass& pass = passes_[index];
  pass.layout = layout;
  pass.seed = RandomBits(seed_, index + 1);
  pass.shared = &shared_;
  MatrixBuffer& out = outputs_[index % outputs_.size()];
  const Component& component = nnet_->GetComponent(skipped_ + index);
  try {
    component.Propagate(in, out, pass);
  } catch (Error& error) {
    error.AddContext(ComponentLabel(skipped_ + index, component.Marker()));
    throw;
  }
  return out;
}

void NnetPass::Backward(ConstMatrixView out_diff, Gradients& gradients, MatrixView in_diff) {
  Require(options_.keep_for_backward, "a backward pass needs PassOptions::keep_for_backward");
  if (passes_.empty() && !in_diff.Empty()) Copy(out_diff, in_diff);
  const int lowest = in_diff.Empty() ? FirstTrained(gradients) : 0;
  nnet_->GetDevice().GetBackend().RunTogether([&] {
    for (int index = static_cast<int>(passes_.size()) - 1; index >= lowest; --index) {
      const ConstMatrixView in = index > 0 ? outputs_[index - 1].View() : input_;
      const MatrixView diff = index > lowest ? diffs_[index % 2].ResizeLike(in) : in_diff;
      nnet_->GetComponent(skipped_ + index)
          .Backpropagate({in, outputs_[index], out_diff, diff, gradients}, passes_[index]);
      out_diff = diff;
    }
  });
}

int NnetPass::FirstTrained(Gradients& gradients) {
  int index = 0;
  for (; index < std::ssize(passes_); ++index) {
    if (index == std::ssize(parameters_))
      parameters_.push_back(nnet_->GetComponent(skipped_ + index).Parameters());
    for (const Parameter* parameter : parameters_[index]) {
      if (gradients.Holds(*parameter)) return index;
    }
  }
  return index;
}

}  // namespace linnet
