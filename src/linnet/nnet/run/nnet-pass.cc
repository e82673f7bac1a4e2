#include "linnet/nnet/run/nnet-pass.h"

#include <algorithm>
#include <numeric>

#include "linnet/base/clock.h"
#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

constexpr int kNone = PassPlan::kNone;

PassPlan::Merging MergingFor(const PassOptions& options) {
  return options.training || options.keep_for_backward ? PassPlan::Merging::kNothing
                                                       : PassPlan::Merging::kActivationsAndSums;
}

}  // namespace

NnetPass::NnetPass(const Nnet& nnet, PassOptions options, int omitted, int skipped)
    : nnet_(&nnet),
      options_(options),
      skipped_(skipped),
      plan_(nnet, skipped, nnet.NumComponents() - omitted, MergingFor(options)),
      passes_(plan_.steps.size(), ComponentPass(options)),
      buffer_of_step_(plan_.AssignBuffers()),
      buffers_(plan_.steps.size()),
      values_(plan_.NumValues()) {
  if (options.keep_for_backward) std::iota(buffer_of_step_.begin(), buffer_of_step_.end(), 0);
}

ConstMatrixView NnetPass::Forward(ConstMatrixView in, const SequenceLayout& layout) {
  // Components may see a frame as several rows, so there must be no gaps between frames.
  if (in.GetDevice() != nnet_->GetDevice() || in.Type() != nnet_->Type() || !in.IsDense()) {
    in = moved_input_.Assign(in, nnet_->Type(), nnet_->GetDevice());
  }
  values_[0] = in;
  layout_ = layout.NumStreams() > 0 ? layout : SequenceLayout::Single(in.NumRows());
  Backend& backend = nnet_->GetDevice().GetBackend();
  backend.RunTogether([&] {
    for (int index = 0; index < std::ssize(passes_); ++index) {
      const double start = seconds_.empty() ? 0 : WallSeconds();
      Propagate(index);
      if (seconds_.empty()) continue;
      backend.Synchronize();
      seconds_[plan_.steps[index].component] += WallSeconds() - start;
    }
  });
  seed_ = RandomBits(seed_, 0);
  return values_[plan_.result];
}

void NnetPass::SetEncoderOutput(ConstMatrixView rows, const SequenceLayout& layout) {
  values_[plan_.EncoderValue()] = rows;
  encoder_layout_ = layout;
}

void NnetPass::Propagate(int index) {
  const PassPlan::Step& step = plan_.steps[index];
  ComponentPass& pass = passes_[index];
  pass.layout = LayoutOf(step.in);
  pass.seed = RandomBits(seed_, step.component - skipped_ + 1);
  pass.shared = &shared_;
  if (step.named != kNone) pass.named = {values_[step.named], &LayoutOf(step.named)};
  pass.epilogue = {step.activation,
                   step.residual != kNone ? values_[step.residual] : ConstMatrixView(), step.scale};
  MatrixBuffer& out = buffers_[buffer_of_step_[index]];
  const Component& component = nnet_->GetComponent(step.component);
  try {
    component.Propagate(values_[step.in], out, pass);
  } catch (Error& error) {
    error.AddContext(ComponentLabel(step.component, component.Marker()));
    throw;
  }
  values_[index + 1] = out;
}

void NnetPass::Backward(ConstMatrixView out_diff, Gradients& gradients, MatrixView in_diff,
                        MatrixView encoder_diff) {
  Require(options_.keep_for_backward, "a backward pass needs PassOptions::keep_for_backward");
  FindWantedDiffs(gradients, /*of_input=*/!in_diff.Empty(), /*of_encoder=*/!encoder_diff.Empty());
  Backend& backend = nnet_->GetDevice().GetBackend();
  idle_diff_buffers_.resize(diff_buffers_.size());
  std::iota(idle_diff_buffers_.rbegin(), idle_diff_buffers_.rend(), 0);
  backend.RunTogether([&] {
    if (!out_diff.IsDense()) out_diff = dense_out_diff_.Assign(out_diff);
    AddPart(plan_.result, {.begun = true, .rows = out_diff});
    for (int index = static_cast<int>(passes_.size()) - 1; index >= 0; --index)
      Backpropagate(index, gradients);
    if (!in_diff.Empty()) Copy(diffs_[0].rows, in_diff);
    if (encoder_diff.Empty()) return;
    const Diff& encoder = diffs_[plan_.EncoderValue()];
    encoder.begun ? Copy(encoder.rows, encoder_diff) : SetZero(encoder_diff);
  });
}

/// A value's derivative is wanted if a trained parameter, or a wanted input, leads to it.
void NnetPass::FindWantedDiffs(const Gradients& gradients, bool of_input, bool of_encoder) {
  diffs_.assign(values_.size(), {});
  diffs_[0].wanted = of_input;
  diffs_[plan_.EncoderValue()].wanted = of_encoder;
  const auto is_trained = [&](const Parameter* parameter) { return gradients.Holds(*parameter); };
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    const PassPlan::Step& step = plan_.steps[index];
    if (index == parameters_.size())
      parameters_.push_back(nnet_->GetComponent(step.component).Parameters());
    diffs_[index + 1].wanted = diffs_[step.in].wanted ||
                               (step.named != kNone && diffs_[step.named].wanted) ||
                               std::ranges::any_of(parameters_[index], is_trained);
  }
}

void NnetPass::Backpropagate(int index, Gradients& gradients) {
  const Diff& out = diffs_[index + 1];
  if (!out.wanted || !out.begun) return;  // Frozen, or a branch that nothing uses.
  const PassPlan::Step& step = plan_.steps[index];
  const Diff in = NewPart(step.in);
  const Diff named = NewPart(step.named);
  nnet_->GetComponent(step.component)
      .Backpropagate(
          {values_[step.in], values_[index + 1], out.rows, RowsOf(in), gradients, RowsOf(named)},
          passes_[index]);
  Release(out);
  AddPart(step.in, in);
  AddPart(step.named, named);
}

NnetPass::Diff NnetPass::NewPart(int value) {
  if (value == kNone || !diffs_[value].wanted) return {};
  if (idle_diff_buffers_.empty()) {
    idle_diff_buffers_.push_back(static_cast<int>(diff_buffers_.size()));
    diff_buffers_.emplace_back();
  }
  // The latest one, so that a chain of wide layers makes only two buffers large.
  const int buffer = idle_diff_buffers_.back();
  idle_diff_buffers_.pop_back();
  return {
      .begun = true, .buffer = buffer, .rows = diff_buffers_[buffer].ResizeLike(values_[value])};
}

MatrixView NnetPass::RowsOf(const Diff& part) {
  return part.buffer != kNone ? diff_buffers_[part.buffer].View() : MatrixView();
}

void NnetPass::AddPart(int value, const Diff& part) {
  if (!part.begun) return;
  Diff& total = diffs_[value];
  if (total.begun) {
    Add(total.rows, RowsOf(part));
    Release(total);
  }
  total = {total.wanted, /*begun=*/true, part.buffer, part.rows};
}

void NnetPass::Release(const Diff& diff) {
  if (diff.buffer != kNone) idle_diff_buffers_.push_back(diff.buffer);
}

}  // namespace linnet
