#pragma once

#include <cmath>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/recurrent-layer.h"

namespace linnet::components {

/// <Rnn>, <Lstm> and <Gru>: one layer with PyTorch's equations, gate order and parameter names.
class TorchRecurrent final : public ComponentImpl<TorchRecurrent, RecurrentLayer> {
 public:
  explicit TorchRecurrent(Cell::Kind family) : family_(family) {}

  void Describe(Fields& fields) override {
    float range = -1;
    fields.Option("<Bidirectional>", &bidirectional_,
                  "also run backward in time; each direction gives half of the outputs");
    fields.Option("<HasBias>", &has_bias_, "whether there are biases");
    if (family_ == Cell::Kind::kTanh) {
      fields.Option("<Nonlinearity>", &nonlinearity_, "`tanh` or `relu`");
      fields.Option("<HiddenDim>", &hidden_dim_,
                    "if not 0, this many units, then Caffe's output stage `tanh(W h + b)`");
    }
    if (family_ == Cell::Kind::kLstm)
      fields.Option("<CellDim>", &cell_dim_,
                    "if not 0, this many cells, projected to the output; give `<OutputDim>` too");
    fields.Option(
        "<StaticDim>", &static_dim_,
        "this many last inputs are constant in an utterance, and have a matrix of their own");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.Option("<ParamRange>", &range, "first values are uniform within this; -1 is 1/√cells",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    CheckOptions();
    fields.NewLine();
    if (range < 0) range = 1 / std::sqrt(static_cast<float>(NumCells()));
    for (int direction = 0; direction < NumDirections(); ++direction)
      DescribeDirection(fields, direction, range);
  }

 private:
  /// The hidden values and their derivatives, on their way to and from the output stage.
  struct StageMemory {
    MatrixBuffer hidden;
    MatrixBuffer hidden_diff;
    MatrixBuffer linear_diff;
  };

  /// The width of what a direction feeds back to itself.
  int RecurrentDim() const { return hidden_dim_ > 0 ? hidden_dim_ : DirectionDim(OutputDim()); }
  int NumCells() const { return cell_dim_ > 0 ? cell_dim_ : RecurrentDim(); }
  bool IsRelu() const { return EqualsIgnoringCase(nonlinearity_, "relu"); }

  void CheckOptions() const {
    if (!IsRelu() && !EqualsIgnoringCase(nonlinearity_, "tanh")) {
      throw Error("<Nonlinearity>: {}", Mismatch(nonlinearity_, "tanh or relu"));
    }
    if (hidden_dim_ != 0) RequireDim("<HiddenDim>", hidden_dim_);
    if (cell_dim_ != 0) RequireDim("<CellDim>", cell_dim_);
    Require(static_dim_ >= 0 && static_dim_ < InputDim(), "found <StaticDim> {}, expected 0 to {}",
            static_dim_, InputDim() - 1);
  }

  void DescribeDirection(Fields& fields, int direction, float range) {
    const auto tensor = [&](std::string token, std::string name, Parameter& parameter,
                            Shape shape) {
      const bool bias = shape.form == Shape::Form::kVectors;
      if (shape.cols == 0 || (bias && !has_bias_)) return;
      fields.Token(token.insert(token.size() - 1, direction == 0 ? "" : "Reverse"));
      fields.Param(name.append(direction == 0 ? "" : "_reverse"), parameter, shape, Uniform(range),
                   {bias ? bias_learn_rate_coef_ : learn_rate_coef_});
    };
    RecurrentWeights& weights = weights_[direction];
    const int gates = Cell{family_}.NumGates() * NumCells();
    tensor("<WeightIh>", "weight_ih", weights.input,
           Shape::Matrix(gates, InputDim() - static_dim_));
    tensor("<WeightStatic>", "weight_static", weights.static_input,
           Shape::Matrix(gates, static_dim_));
    tensor("<WeightHh>", "weight_hh", weights.recurrent, Shape::Matrix(gates, RecurrentDim()));
    tensor("<BiasIh>", "bias_ih", weights.input_bias, Shape::Vector(gates));
    tensor("<BiasHh>", "bias_hh", weights.recurrent_bias, Shape::Vector(gates));
    tensor("<WeightHr>", "weight_hr", weights.projection, Shape::Matrix(RecurrentDim(), cell_dim_));
    if (hidden_dim_ == 0) return;
    const int outputs = DirectionDim(OutputDim());
    tensor("<WeightHo>", "weight_ho", stages_[direction].weights,
           Shape::Matrix(outputs, hidden_dim_));
    tensor("<BiasHo>", "bias_ho", stages_[direction].bias, Shape::Vector(outputs));
  }

  Cell CellFor(const PassOptions& /*options*/) const override {
    return {IsRelu() ? Cell::Kind::kRelu : family_};
  }

  template <typename View>
  View Part(View both, int direction) const {
    const int width = DirectionDim(both.NumCols());
    return both.Cols(direction * width, width);
  }

  /// With <HiddenDim>, Caffe's output stage follows: out = tanh(W_ho h + b_o).
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    if (hidden_dim_ == 0) {
      RecurrentLayer::Forward(in, out, pass);
      return;
    }
    const MatrixView hidden =
        pass.Saved<StageMemory>().hidden.Resize(in.NumRows(), NumDirections() * hidden_dim_, in);
    RecurrentLayer::Forward(in, hidden, pass);
    for (int d = 0; d < NumDirections(); ++d)
      stages_[d].Forward(Part(hidden, d), Part(out, d), pass.options);
    Activate(BasicActivation::kTanh, out, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (hidden_dim_ == 0) {
      RecurrentLayer::Backward(args, pass);
      return;
    }
    auto& [hidden, hidden_diff, linear_diff] = pass.Saved<StageMemory>();
    ActivateBackward(BasicActivation::kTanh, args.out, args.out_diff,
                     linear_diff.ResizeLike(args.out));
    hidden_diff.ResizeLike(hidden);
    for (int d = 0; d < NumDirections(); ++d) {
      stages_[d].Backward(Part(hidden.View(), d), Part(linear_diff.View(), d),
                          Part(hidden_diff.View(), d), args.gradients);
    }
    RecurrentLayer::Backward({args.in, hidden, hidden_diff, args.in_diff, args.gradients}, pass);
  }

  Cell::Kind family_;
  bool has_bias_ = true;
  std::string nonlinearity_ = "tanh";
  int hidden_dim_ = 0;
  int cell_dim_ = 0;
  int static_dim_ = 0;
  std::array<AffineMap, 2> stages_;
};

}  // namespace linnet::components
