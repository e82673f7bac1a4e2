#pragma once

#include "linnet/nnet/components/recurrent-layer.h"

namespace linnet::components {

/// The GRU of two forks of Kaldi, whose reset gate acts before the recurrent product. With
/// <CellDim> it is nnet0's, and without it ASLP's; they order and use their gates differently.
class GruStreams final : public ComponentImpl<GruStreams, RecurrentLayer> {
 public:
  void Describe(Fields& fields) override {
    float range = 0.02F;
    fields.Option("<CellDim>", &cell_dim_,
                  "the number of outputs; it makes this nnet0's GRU, not ASLP's",
                  cell_dim_ != 0 ? Fields::Use::kOptional : Fields::Use::kOldName);
    fields.Option("<ClipGradient>", &clip_, "limit on each element of SGD's momentum; 0 is none");
    fields.Option("<ParamScale>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    // The forks do not store these three, so they last only for the run that reads the prototype.
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp, Fields::Use::kPrototype);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp,
                  Fields::Use::kPrototype);
    fields.Option("<MaxNorm>", &max_norm_, "limit on the length of each row of weights; 0 is none",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    if (cell_dim_ != 0) DeriveOutputDim(cell_dim_, "<CellDim>");
    const int cells = OutputDim();
    const UpdateRule rule{
        .learn_rate_coef = learn_rate_coef_, .max_norm = max_norm_, .clip = clip_};
    RecurrentWeights& weights = weights_[0];
    fields.Param("w_x", weights.input, Shape::Matrix(3 * cells, InputDim()), Uniform(range), rule);
    fields.Param("w_gates_h", weights.recurrent, Shape::Matrix(2 * cells, cells), Uniform(range),
                 rule);
    fields.Param("w_candidate_h", weights.candidate, Shape::Matrix(cells, cells), Uniform(range),
                 rule);
    fields.Param("bias", weights.input_bias, Shape::Vector(3 * cells), Uniform(range),
                 {.learn_rate_coef = bias_learn_rate_coef_, .clip = clip_});
  }

 private:
  Cell CellFor(const PassOptions& /*options*/) const override {
    return {cell_dim_ != 0 ? Cell::Kind::kNnet0Gru : Cell::Kind::kAslpGru};
  }

  int cell_dim_ = 0;
  float clip_ = 0;
  float max_norm_ = 0;
};

}  // namespace linnet::components
