#pragma once

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/nnet.h"

namespace linnet::components {

/// A restricted Boltzmann machine. As a layer it gives the hidden units' means; only its own
/// trainer changes it.
class Rbm final : public ComponentImpl<Rbm> {
 public:
  void Describe(Fields& fields) override {
    float deviation = 0.1F;
    float visible_mean = 0;
    float visible_range = 0;
    float hidden_mean = 0;
    float hidden_range = 0;
    std::string cmvn_file;
    fields.Option("<VisibleType>", &visible_type_, "`bern` or `gauss`",
                  Fields::Use::kPrototypeRequired);
    fields.Option("<HiddenType>", &hidden_type_, "`bern` or `gauss`",
                  Fields::Use::kPrototypeRequired);
    fields.Option("<ParamStddev>", &deviation, "deviation of the first weights",
                  Fields::Use::kPrototype);
    fields.Option("<VisibleBiasMean>", &visible_mean, "centre of the first visible biases",
                  Fields::Use::kPrototype);
    fields.Option("<VisibleBiasRange>", &visible_range, "their full width",
                  Fields::Use::kPrototype);
    fields.Option("<HiddenBiasMean>", &hidden_mean, "centre of the first hidden biases",
                  Fields::Use::kPrototype);
    fields.Option("<HiddenBiasRange>", &hidden_range, "their full width", Fields::Use::kPrototype);
    fields.Option("<VisibleBiasCmvnFilename>", &cmvn_file,
                  "a model from `cmvn-to-nnet`, whose means set the visible biases",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    DescribeType(fields, "visible_type", visible_type_);
    DescribeType(fields, "hidden_type", hidden_type_);
    const UpdateRule fixed{.learned = false};
    fields.Param("vis_hid", weights, Shape::Matrix(OutputDim(), InputDim()), Gaussian(deviation),
                 fixed);
    fields.Param("vis_bias", visible_bias, Shape::Vector(InputDim()),
                 Uniform(visible_range / 2, visible_mean), fixed);
    fields.Param("hid_bias", hidden_bias, Shape::Vector(OutputDim()),
                 Uniform(hidden_range / 2, hidden_mean), fixed);
    if (!cmvn_file.empty())
      WithContext(cmvn_file, [&] { MatchVisibleMeans(fields.Starting()->from_model(cmvn_file)); });
  }

  bool VisibleIsBinary() const { return visible_type_ == "bern"; }
  bool HiddenIsBinary() const { return hidden_type_ == "bern"; }

  void HiddenMeans(ConstMatrixView visible, MatrixView hidden) const {
    weights.Transposed().MultiplyAddBias(visible, hidden_bias.Value(), hidden);
    if (HiddenIsBinary()) Activate(BasicActivation::kSigmoid, hidden, hidden);
  }

  void VisibleMeans(ConstMatrixView hidden, MatrixView visible) const {
    weights.Plain().MultiplyAddBias(hidden, visible_bias.Value(), visible);
    if (VisibleIsBinary()) Activate(BasicActivation::kSigmoid, visible, visible);
  }

  Parameter weights;
  Parameter visible_bias;
  Parameter hidden_bias;

 private:
  static void DescribeType(Fields& fields, std::string_view name, std::string& type) {
    fields.Value(name, &type);
    if (type == "bern" || type == "gauss") return;
    const std::string word = ToLower(type);
    const bool binary = word == "bern" || word == "bernoulli";
    if (!binary && word != "gauss" && word != "gaussian")
      throw Error("{}: {}", name, Mismatch(type, "bern or gauss"));
    type = binary ? "bern" : "gauss";
  }

  /// The file's first layer subtracts the visible units' means.
  void MatchVisibleMeans(Nnet nnet) {
    constexpr double kMargin = 1e-4;
    Require(nnet.InputDim() == InputDim() &&
                nnet.GetComponent(0).GetTraits().normalizing == Normalizing::kShift,
            "expected a model that starts with an <AddShift> of {} values, as cmvn-to-nnet writes",
            InputDim());
    std::vector<double> values = ToVector<double>(nnet.Parameters().front().parameter->Value());
    for (double& value : values) {
      const double mean = std::clamp(-value, kMargin, 1 - kMargin);
      value = std::log(mean / (1 - mean));
    }
    Copy(ViewOf(values), visible_bias.Edit());
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    HiddenMeans(in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    ConstMatrixView linear_diff = args.out_diff;
    if (HiddenIsBinary()) {
      const MatrixView through = pass.Saved<MatrixBuffer>().ResizeLike(args.out);
      ActivateBackward(BasicActivation::kSigmoid, args.out, args.out_diff, through);
      linear_diff = through;
    }
    if (!args.in_diff.Empty()) weights.Plain().Multiply(linear_diff, args.in_diff);
    AddAffineGradients(args.in, linear_diff, weights, hidden_bias, args.gradients);
  }

  std::string visible_type_;
  std::string hidden_type_;
};

/// Throws unless the network is one <Rbm>.
template <typename Network>
auto& OnlyRbm(Network& nnet) {
  Require(nnet.NumComponents() == 1 && nnet.EndsWith("<Rbm>"),
          "found a model of {} components{}, expected one <Rbm>", nnet.NumComponents(),
          nnet.Empty() ? "" : fmt::format(" that starts with {}", nnet.GetComponent(0).Marker()));
  return dynamic_cast<std::conditional_t<std::is_const_v<Network>, const Rbm, Rbm>&>(
      nnet.GetComponent(0));
}

}  // namespace linnet::components
