#pragma once

#include "linnet/nnet/components/recurrent-layer.h"

namespace linnet::components {

/// y[t] = tanh(Wx x[t] + Wr y[t-1] + b).
class KaldiRecurrent final : public ComponentImpl<KaldiRecurrent, RecurrentLayer> {
 public:
  void Describe(Fields& fields) override {
    float range = 0.02F;
    fields.Option("<GradClip>", &grad_clip_, "limit on each element of SGD's momentum; 0 is none");
    fields.Option("<DiffClip>", &diff_clip_,
                  "limit on derivatives, in Kaldi's trainers; 0 is none");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.Option("<ParamScale>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    fields.NewLine();
    const UpdateRule rule{.learn_rate_coef = learn_rate_coef_, .clip = grad_clip_};
    RecurrentWeights& weights = weights_[0];
    fields.Param("w_forward", weights.input, Shape::Matrix(OutputDim(), InputDim()), Uniform(range),
                 rule);
    fields.Param("w_recurrent", weights.recurrent, Shape::Matrix(OutputDim(), OutputDim()),
                 Uniform(range), rule);
    fields.Param("bias", weights.input_bias, Shape::Vector(OutputDim()), Uniform(range),
                 {.learn_rate_coef = bias_learn_rate_coef_, .clip = grad_clip_});
  }

 private:
  Cell CellFor(const PassOptions& options) const override {
    return {.kind = Cell::Kind::kTanh, .output_diff_clip = options.kaldi_habits ? diff_clip_ : 0};
  }
  bool CarriesState(const PassOptions& options) const override {
    return options.carry_state && !options.kaldi_habits;
  }

  float grad_clip_ = 0;
  float diff_clip_ = 0;
};

/// Kaldi's LSTM, with peepholes and a projection, in one direction or two.
class LstmProjected final : public ComponentImpl<LstmProjected, RecurrentLayer> {
 public:
  explicit LstmProjected(int directions) { bidirectional_ = directions == 2; }

  void Describe(Fields& fields) override {
    float range = 0.1F;
    int unused_streams = 0;
    fields.Option("<CellDim>", &cells_, "cells in each direction", Fields::Use::kRequired);
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.Option("<CellClip>", &cell_clip_, "limit on the cell state; 0 is none");
    fields.Option("<DiffClip>", &diff_clip_,
                  "limit on derivatives, in Kaldi's trainers; 0 is none");
    fields.Option("<CellDiffClip>", &cell_diff_clip_,
                  "limit on the state's derivative, in Kaldi's trainers");
    fields.Option("<GradClip>", &grad_clip_, "limit on each element of SGD's momentum; 0 is none");
    fields.Option("<ClipGradient>", &grad_clip_, "the same as `<GradClip>`", Fields::Use::kOldName);
    fields.Option("<ParamRange>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    fields.Option("<ParamScale>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    fields.Option("<NumStream>", &unused_streams, "accepted, with no effect",
                  Fields::Use::kOldName);
    fields.EndOptions();
    RequireDim("<CellDim>", cells_);
    DescribeDirection(fields, bidirectional_ ? "f_" : "", weights_[0], range);
    if (bidirectional_) DescribeDirection(fields, "b_", weights_[1], range);
  }

 private:
  void DescribeDirection(Fields& fields, const std::string& prefix, RecurrentWeights& weights,
                         float range) {
    const int outputs = DirectionDim(OutputDim());
    const UpdateRule rule{.learn_rate_coef = learn_rate_coef_, .clip = grad_clip_};
    const UpdateRule bias_rule{.learn_rate_coef = bias_learn_rate_coef_, .clip = grad_clip_};
    // Kaldi opens the forget gates, the third block, of its bidirectional layer only.
    const auto bias = [&](Random& random, int row, int col) {
      return Uniform(range, bidirectional_ && col / cells_ == 2 ? 1 : 0)(random, row, col);
    };
    fields.NewLine();
    fields.Param(prefix + "w_gifo_x", weights.input, Shape::Matrix(4 * cells_, InputDim()),
                 Uniform(range), rule);
    // For some months of 2015 each direction had all the outputs, and only this shape shows it.
    const bool may_be_old = bidirectional_ && fields.Reading() != nullptr;
    fields.Param(prefix + "w_gifo_r", weights.recurrent,
                 Shape::Matrix(4 * cells_, may_be_old ? Shape::kAnySize : outputs), Uniform(range),
                 rule);
    const int cols = weights.recurrent.NumCols();
    Require(cols == outputs, "found {} columns in the recurrent matrix, expected {}.{}", cols,
            outputs,
            cols == OutputDim() ? " It belongs to a Kaldi of 2015 that adds its two directions, "
                                  "which Linnet does not read."
                                : "");
    fields.Param(prefix + "bias", weights.input_bias, Shape::Vector(4 * cells_), bias, bias_rule);
    fields.Param(prefix + "peepholes", weights.peepholes, Shape::Vectors(3, cells_), Uniform(range),
                 bias_rule);
    fields.Param(prefix + "w_r_m", weights.projection, Shape::Matrix(outputs, cells_),
                 Uniform(range), rule);
  }

  Cell CellFor(const PassOptions& options) const override {
    Cell cell{.kind = Cell::Kind::kPeepholeLstm, .state_clip = cell_clip_};
    if (options.kaldi_habits) {
      cell.clip_is_transparent = true;
      cell.state_diff_clip = cell_diff_clip_;
      cell.gates_diff_clip = diff_clip_;
    }
    return cell;
  }

  int cells_ = 0;
  float cell_clip_ = 50;
  float diff_clip_ = 1;
  float cell_diff_clip_ = 0;
  float grad_clip_ = 250;
};

}  // namespace linnet::components
