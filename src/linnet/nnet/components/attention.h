#pragma once

#include <cmath>

#include "linnet/matrix/ops/attention.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// Multi-head attention, with no weights of its own. A frame of the input is a query, a key and a
/// value. A stream's history is therefore its keys and values.
class AttentionLayer final : public ComponentImpl<AttentionLayer> {
 public:
  Traits GetTraits() const override { return {.is_attention = true}; }
  bool LooksAcrossFrames() const override { return true; }
  FrameContext GetContext() const override {
    if (future_ == kAll) return {.whole = true};
    return {past_ == kAll ? FrameContext::kUnlimited : past_, future_};
  }

  void Describe(Fields& fields) override {
    fields.Option("<Heads>", &heads_, "equal parts of the query, key and value");
    fields.Option("<Past>", &past_, "frames that a query sees before its own; -1 is all");
    fields.Option("<Future>", &future_, "and after it; -1 is all, and 0 is causal");
    fields.OptionUnless(0, "<Scale>", &scale_, "factor on the scores; 0 is 1/√(a head's size)");
    fields.OptionUnless(0, "<RotaryBase>", &rotary_base_,
                        "for rotary positions, usually 10000; a head's two halves form the pairs");
    fields.EndOptions();
    Require(heads_ >= 1 && InputDim() % (int64_t{3} * heads_) == 0,
            "found {} inputs and <Heads> {}, expected a query, a key and a value that each divide "
            "into that many heads",
            InputDim(), heads_);
    DeriveOutputDim(InputDim() / 3, "a third of the inputs");
    for (const int frames : {past_, future_}) {
      Require(frames >= kAll && frames <= kLargestDim,
              "found {} for <Past> or <Future>, expected 0 to {}, or -1 for all", frames,
              kLargestDim);
    }
    Require(rotary_base_ == 0 || rotary_base_ >= 1,
            "found <RotaryBase> {}, expected 1 or more, or 0 for none", rotary_base_);
    Require(rotary_base_ == 0 || HeadDim() % 2 == 0,
            "found heads of {} values, expected an even number for rotary positions", HeadDim());
  }

 private:
  static constexpr int kAll = -1;

  int HeadDim() const { return OutputDim() / heads_; }
  AttentionShape GetShape() const {
    const auto frames = [](int option) {
      return option == kAll ? AttentionShape::kUnlimited : option;
    };
    return {heads_, frames(past_), frames(future_), scale_ != 0 ? scale_ : 1 / std::sqrt(HeadDim()),
            rotary_base_};
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto* kept = pass.options.keep_for_backward ? &pass.Saved<Attention::KeptWeights>() : nullptr;
    pass.Scratch<Attention>().Forward(GetShape(), pass.GetFraming(), in, kept, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    pass.Scratch<Attention>().Backward(GetShape(), pass.layout, args.in,
                                       pass.Saved<Attention::KeptWeights>(), args.out_diff,
                                       args.in_diff);
  }

  int heads_ = 1;
  int past_ = kAll;
  int future_ = kAll;
  float scale_ = 0;
  float rotary_base_ = 0;
};

}  // namespace linnet::components
