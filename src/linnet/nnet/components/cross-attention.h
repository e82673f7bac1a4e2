#pragma once

#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/attention.h"
#include "linnet/nnet/components/named-values.h"

namespace linnet::components {

/// Each frame of the input is a query. The keys and values are an affine function of all the frames
/// of a named value, or of the encoder's output.
class CrossAttention final : public ComponentImpl<CrossAttention, MultiHeadLayer> {
 public:
  Wiring GetWiring() const override {
    return {ReadsEncoder() ? Wiring::Kind::kAttendToEncoder : Wiring::Kind::kAttend, name_,
            named_dim_};
  }
  FrameContext GetContext() const override { return {.whole = !ReadsEncoder()}; }
  std::unique_ptr<ComponentStream> NewStream() const override {
    return ReadsEncoder() ? std::make_unique<EncoderStream>(*this) : nullptr;
  }
  void KeepOnlyPacked() override { map_.weights.KeepOnlyPacked(); }

  void Describe(Fields& fields) override {
    fields.Option("<From>", &name_, "a name that a `<Keep>` gave, or encoder in a `<Decoder>`",
                  Fields::Use::kRequired);
    fields.Option("<FromDim>", &named_dim_, "its width; 0 finds that of a `<Keep>`");
    ListHeads(fields);
    fields.OptionUnless({}, "<AlignmentHeads>", &alignment_heads_,
                        "the heads, from 0, whose weights tell a decoder when a token is spoken");
    fields.Option("<LearnRateCoef>", &map_.learn_rate_coef, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &map_.bias_learn_rate_coef, kBiasLearnRateHelp);
    fields.EndOptions();
    CheckOptions(fields.Starting());
    const int outputs = 2 * InputDim();
    fields.NewLine();
    fields.Token("<Weights>");
    fields.Param("linearity", map_.weights, Shape::Factor(outputs, named_dim_),
                 Xavier(outputs, named_dim_), {map_.learn_rate_coef});
    fields.Token("<Bias>");
    fields.Param("bias", map_.bias, Shape::Vector(outputs), Constant(0),
                 {map_.bias_learn_rate_coef});
  }

 private:
  /// The keys and values are made once, and copies of a stream's state share them.
  class EncoderStream final : public ComponentStream {
   public:
    explicit EncoderStream(const CrossAttention& layer) : layer_(layer) {}

    ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView encoded, bool /*last*/,
                           StreamState& state) override {
      auto& memory = state.carried.Get<std::shared_ptr<const FixedKeysAndValues>>();
      if (!memory) memory = Remember(encoded);
      if (in.NumRows() == 0) return {};
      const std::vector<int>& heads = layer_.alignment_heads_;
      state.alignment.Resize(static_cast<int>(heads.size()), memory->Size(), in);
      memory->Attend(in, layer_.WholeShape().scale, out_.ResizeLike(in), heads, state.alignment);
      return out_;
    }

   private:
    std::shared_ptr<const FixedKeysAndValues> Remember(ConstMatrixView encoded) const {
      Require(!encoded.Empty(), "{}", kNeedsEncoder);
      MatrixBuffer projected;
      const Attention::Inputs rows = layer_.Project({}, encoded, {}, projected);
      auto memory = std::make_shared<FixedKeysAndValues>();
      memory->Assign(rows.keys, rows.values, layer_.heads_, layer_.precision_);
      return memory;
    }

    const CrossAttention& layer_;
    MatrixBuffer out_;
  };

  struct Memory {
    MatrixBuffer projected;
    MatrixBuffer projected_diff, queries_diff;
  };

  static constexpr std::string_view kNeedsEncoder =
      "it reads the encoder's output, so it works only in a <Decoder>";

  bool ReadsEncoder() const { return name_ == Wiring::kEncoder; }

  void CheckOptions(const Fields::Start* start) {
    RequireName(name_);
    RequireEqualDims();
    if (named_dim_ == 0 && start != nullptr && !ReadsEncoder())
      named_dim_ = start->named_dim(name_);
    RequireDim("<FromDim>", named_dim_);
    Require(heads_ >= 1 && InputDim() % heads_ == 0,
            "found <Heads> {}, expected a divisor of the {} inputs", heads_, InputDim());
    for (const int head : alignment_heads_) {
      Require(head >= 0 && head < heads_ && std::ranges::count(alignment_heads_, head) == 1,
              "found {} in <AlignmentHeads>, expected different heads from 0 to {}", head,
              heads_ - 1);
    }
  }

  template <typename View>
  AttentionRows<View> WithHalves(View queries, View projected) const {
    return {queries, projected.Cols(0, InputDim()), projected.Cols(InputDim(), InputDim())};
  }

  Attention::Inputs Project(ConstMatrixView queries, ConstMatrixView named,
                            const PassOptions& options, MatrixBuffer& projected) const {
    map_.Forward(named, projected.Resize(named.NumRows(), 2 * InputDim(), named), options);
    return WithHalves<ConstMatrixView>(queries, projected);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    Require(pass.named.layout != nullptr && pass.named.layout->NumStreams() > 0, "{}",
            kNeedsEncoder);
    const Attention::Inputs rows =
        Project(in, pass.named.rows, pass.options, pass.Saved<Memory>().projected);
    pass.Scratch<Attention>().Forward(WholeShape(), {*pass.named.layout, pass.layout}, rows,
                                      WeightsToKeep(pass), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const MatrixBuffer& projected = pass.Saved<Memory>().projected;
    auto& scratch = pass.Scratch<Memory>();
    const MatrixView queries_diff =
        args.in_diff.Empty() ? scratch.queries_diff.ResizeLike(args.in) : args.in_diff;
    const MatrixView projected_diff = scratch.projected_diff.ResizeLike(projected);
    pass.Scratch<Attention>().Backward(WholeShape(), {*pass.named.layout, pass.layout},
                                       WithHalves<ConstMatrixView>(args.in, projected),
                                       *WeightsToKeep(pass), args.out_diff,
                                       WithHalves(queries_diff, projected_diff));
    map_.Backward(pass.named.rows, projected_diff, args.named_diff, args.gradients);
  }

  std::string name_;
  int named_dim_ = 0;
  std::vector<int> alignment_heads_;
  AffineMap map_;
};

}  // namespace linnet::components
