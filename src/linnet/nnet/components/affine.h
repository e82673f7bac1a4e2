#pragma once

#include <functional>

#include "linnet/io/matrix-io.h"
#include "linnet/nnet/component.h"
#include "linnet/nnet/components/init-choice.h"

namespace linnet::components {

/// out = in * weights^T + bias, with the options that Kaldi gives such layers.
struct AffineMap {
  /// The spreads of the first values.
  struct Spreads {
    float weight_deviation = 0.1F;
    float bias_mean = -2;
    float bias_range = 2;
  };

  void ListOptions(Fields& fields, Spreads& spreads) {
    fields.Option("<LearnRateCoef>", &learn_rate_coef, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef, kBiasLearnRateHelp);
    fields.Option("<MaxNorm>", &max_norm, "limit on the length of each row of weights; 0 is none");
    fields.Option("<ParamStddev>", &spreads.weight_deviation, "deviation of the first weights",
                  Fields::Use::kPrototype);
    fields.Option("<BiasMean>", &spreads.bias_mean, "centre of the first biases",
                  Fields::Use::kPrototype);
    fields.Option("<BiasRange>", &spreads.bias_range, "full width of the first biases",
                  Fields::Use::kPrototype);
  }

  void Forward(ConstMatrixView in, MatrixView out, const PassOptions& options,
               const Epilogue& epilogue = {}) const {
    weights.Forward(in, bias.Value(), options.training, out, epilogue);
  }

  void Backward(ConstMatrixView in, ConstMatrixView out_diff, MatrixView in_diff,
                Gradients& gradients) const {
    if (!in_diff.Empty()) weights.Backward(out_diff, in_diff);
    AddAffineGradients(in, out_diff, weights, bias, gradients);
  }

  float learn_rate_coef = 1;
  float bias_learn_rate_coef = 1;
  float max_norm = 0;
  Parameter weights;
  Parameter bias;  // May be empty.
};

/// The base of components that are one AffineMap.
class AffineLayer : public Component {
 public:
  Traits GetTraits() const override { return {.is_fully_connected = true}; }
  Fusion GetFusion() const override { return {.takes_epilogue = true}; }
  void KeepOnlyPacked() override { map_.weights.KeepOnlyPacked(); }

 protected:
  auto FirstWeights(InitChoice& init, int xavier, float deviation) const {
    init.Check(InputDim() == OutputDim(), "as many outputs as inputs");
    const auto uniform = Xavier(OutputDim(), InputDim());
    const auto draw = [=](Random& random, int row, int col) {
      return xavier != 0 ? uniform(random, row, col) : Gaussian(deviation)(random, row, col);
    };
    return init.Weights(draw, std::equal_to<>());
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    map_.Forward(in, out, pass.options, pass.epilogue);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    map_.Backward(args.in, args.out_diff, args.in_diff, args.gradients);
  }

  AffineMap map_;
};

class AffineTransform final : public ComponentImpl<AffineTransform, AffineLayer> {
 public:
  void Describe(Fields& fields) override {
    AffineMap::Spreads spreads;
    int xavier = 0;
    map_.ListOptions(fields, spreads);
    fields.Option(
        "<Xavier>", &xavier,
        "if 1, uniform first weights of full width √(6 / (inputs + outputs)), and zero biases",
        Fields::Use::kPrototype);
    InitChoice init;
    init.List(fields);
    fields.EndOptions();
    if (xavier != 0) spreads.bias_mean = spreads.bias_range = 0;
    fields.NewLine();
    fields.Param("linearity", map_.weights, Shape::Factor(OutputDim(), InputDim()),
                 FirstWeights(init, xavier, spreads.weight_deviation),
                 {.learn_rate_coef = map_.learn_rate_coef,
                  .max_norm = map_.max_norm,
                  .penalty = UpdateRule::Penalty::kAtOwnRate});
    fields.Param("bias", map_.bias, Shape::Vector(OutputDim()),
                 init.Bias(Uniform(spreads.bias_range / 2, spreads.bias_mean)),
                 {.learn_rate_coef = map_.bias_learn_rate_coef});
  }
};

class LinearTransform final : public ComponentImpl<LinearTransform, AffineLayer> {
 public:
  void Describe(Fields& fields) override {
    float deviation = AffineMap::Spreads().weight_deviation;
    std::string matrix_file;
    int xavier = 0;
    fields.Option("<LearnRateCoef>", &map_.learn_rate_coef, kLearnRateHelp);
    fields.Option("<ParamStddev>", &deviation, "deviation of the first weights",
                  Fields::Use::kPrototype);
    fields.Option("<Xavier>", &xavier,
                  "if 1, uniform first weights of full width √(6 / (inputs + outputs))",
                  Fields::Use::kPrototype);
    fields.Option("<ReadMatrix>", &matrix_file, "a file with the first weights",
                  Fields::Use::kPrototype);
    InitChoice init;
    init.List(fields);
    fields.EndOptions();
    fields.NewLine();
    fields.Param(
        "linearity", map_.weights, Shape::Factor(OutputDim(), InputDim()),
        FirstWeights(init, xavier, deviation),
        {.learn_rate_coef = map_.learn_rate_coef, .penalty = UpdateRule::Penalty::kAtGlobalRate});
    if (matrix_file.empty()) return;
    Require(fields.Starting()->may_open_files, "{} can be named only in a prototype file",
            Quoted(matrix_file));
    const auto matrix = ReadMatrixFile<float>(matrix_file);
    Require(matrix.NumRows() == OutputDim() && matrix.NumCols() == InputDim(),
            "{}: found a matrix of {} x {}, expected {} x {}", matrix_file, matrix.NumRows(),
            matrix.NumCols(), OutputDim(), InputDim());
    Copy(matrix, map_.weights.Edit());
  }
};

}  // namespace linnet::components
