#pragma once

#include <cmath>

#include "linnet/matrix/ops/attention-memory.h"
#include "linnet/matrix/ops/attention.h"
#include "linnet/nnet/component.h"
#include "linnet/nnet/run/stream-state.h"

namespace linnet::components {

/// The base of components with several heads of attention.
class MultiHeadLayer : public Component {
 public:
  Traits GetTraits() const override { return {.is_attention = true}; }
  bool LooksAcrossFrames() const override { return true; }
  void PreferPrecision(Precision precision) override { precision_ = precision; }

 protected:
  static constexpr int kAll = -1;

  void ListHeads(Fields& fields) {
    fields.Option("<Heads>", &heads_, "equal parts of the query, key and value");
  }
  /// For an input of queries, keys and values. Call it after EndOptions.
  void DeriveThird() {
    Require(heads_ >= 1 && InputDim() % (int64_t{3} * heads_) == 0,
            "found {} inputs and <Heads> {}, expected a query, a key and a value that each divide "
            "into that many heads",
            InputDim(), heads_);
    DeriveOutputDim(InputDim() / 3, "a third of the inputs");
  }

  int HeadDim() const { return OutputDim() / heads_; }
  /// Each query sees every key.
  AttentionShape WholeShape() const {
    return {heads_, AttentionShape::kUnlimited, AttentionShape::kUnlimited,
            1 / std::sqrt(HeadDim()), /*rotary_base=*/0};
  }
  static Attention::KeptWeights* WeightsToKeep(ComponentPass& pass) {
    return pass.options.keep_for_backward ? &pass.Saved<Attention::KeptWeights>() : nullptr;
  }

  int heads_ = 1;
  std::optional<Precision> precision_;
};

/// Multi-head attention, with no weights of its own. A frame of the input is a query, a key and a
/// value. A stream's history is therefore its keys and values.
class AttentionLayer final : public ComponentImpl<AttentionLayer, MultiHeadLayer> {
 public:
  FrameContext GetContext() const override {
    if (future_ == kAll) return {.whole = true};
    return {past_ == kAll ? FrameContext::kUnlimited : past_, future_};
  }
  std::unique_ptr<ComponentStream> NewTokenStream() const override {
    if (past_ != kAll || future_ != 0 || rotary_base_ != 0) return nullptr;
    return std::make_unique<CausalStream>(GetShape());
  }

  void Describe(Fields& fields) override {
    ListHeads(fields);
    fields.Option("<Past>", &past_, "frames that a query sees before its own; -1 is all");
    fields.Option("<Future>", &future_, "and after it; -1 is all, and 0 is causal");
    fields.OptionUnless(0, "<Scale>", &scale_, "factor on the scores; 0 is 1/√(a head's size)");
    fields.OptionUnless(0, "<RotaryBase>", &rotary_base_,
                        "for rotary positions, usually 10000; a head's two halves form the pairs");
    fields.EndOptions();
    DeriveThird();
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
  /// Each frame sees all those before it, as a decoder's tokens do.
  class CausalStream final : public ComponentStream {
   public:
    explicit CausalStream(const AttentionShape& shape) : shape_(shape) {}

    ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool /*last*/,
                           StreamState& state) override {
      auto& cache = state.carried.Get<KeyValueCache>();
      const MatrixView out = out_.Resize(in.NumRows(), in.NumCols() / 3, in);
      for (int row = 0; row < in.NumRows(); ++row) {
        const auto frame = Attention::Inputs::Thirds(in.Rows(row, 1));
        cache.Append(frame.keys, frame.values, shape_.heads);
        cache.Attend(frame.queries, shape_.scale, memory_, out.Rows(row, 1));
      }
      return out;
    }

   private:
    AttentionShape shape_;
    KeyValueCache::Workspace memory_;
    MatrixBuffer out_;
  };

  AttentionShape GetShape() const {
    AttentionShape shape = WholeShape();
    if (past_ != kAll) shape.past = past_;
    if (future_ != kAll) shape.future = future_;
    if (scale_ != 0) shape.scale = scale_;
    shape.rotary_base = rotary_base_;
    return shape;
  }

  void ForwardFused(ConstMatrixView in, MatrixView out, ComponentPass& pass) const {
    auto& memory = pass.Scratch<FixedKeysAndValues>();
    for (const auto [first_row, length, stream] : pass.layout.Sequences()) {
      if (length == 0) continue;
      const auto own = Attention::Inputs::Thirds(in.Rows(first_row, length));
      memory.Assign(own.keys, own.values, heads_, precision_);
      memory.Attend(own.queries, GetShape().scale, out.Rows(first_row, length));
    }
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const bool is_plain = past_ == kAll && future_ == kAll && rotary_base_ == 0;
    if (is_plain && !pass.options.keep_for_backward && FixedKeysAndValues::CanFuse(in)) {
      ForwardFused(in, out, pass);
      return;
    }
    auto rows = Attention::Inputs::Thirds(in);
    rows.queries = rows.queries.Rows(pass.origin, out.NumRows());
    pass.Scratch<Attention>().Forward(GetShape(), pass.GetFraming(), rows, WeightsToKeep(pass),
                                      out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    pass.Scratch<Attention>().Backward(GetShape(), pass.GetFraming(),
                                       Attention::Inputs::Thirds(args.in), *WeightsToKeep(pass),
                                       args.out_diff, Attention::Diffs::Thirds(args.in_diff));
  }

  int past_ = kAll;
  int future_ = kAll;
  float scale_ = 0;
  float rotary_base_ = 0;
};

}  // namespace linnet::components
