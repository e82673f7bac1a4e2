#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/components/nested.h"

namespace linnet::components {

/// A weighted sum of several networks' outputs. A selector network gives the weights, from the
/// last columns of the input.
class MultiBasis final : public ComponentImpl<MultiBasis> {
 public:
  Traits GetTraits() const override { return {.branching = Branching::kMixed}; }

  /// Which bases take part depends on the whole sequence.
  FrameContext GetContext() const override {
    return {.by_state = Component::GetContext().by_state, .whole = true};
  }

  void Describe(Fields& fields) override {
    Files files;
    fields.Option("<SelectorLearnRateCoef>", &selector_learn_rate_coef_,
                  "factor on the selector's derivative, in Kaldi's trainers");
    fields.Option("<SelectorFilename>", &files.selector_model, "the selector's model file",
                  Fields::Use::kPrototype);
    fields.Option("<SelectorProto>", &files.selector_prototype, "the selector's prototype file",
                  Fields::Use::kPrototype);
    fields.Option("<BasisFilename>", &files.basis_model, "a model file, copied for each basis",
                  Fields::Use::kPrototype);
    fields.Option(
        "<BasisProto>", &files.basis_prototype,
        "a prototype file, drawn for each basis; with no basis named, each starts as the identity",
        Fields::Use::kPrototype);
    fields.Option("<BasisFilenameVector>", FileList(files.basis_models),
                  "a model file for each basis, then `</BasisFilenameVector>`",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    if (const Fields::Start* start = fields.Starting()) Load(*start, files);
    fields.NewLine();
    fields.NewLine();
    fields.Token("<Selector>");
    fields.NewLine();
    fields.Network(kSelectorName, selector_);
    fields.NewLine();
    DescribeNetworks(fields, "<NumBasis>", "<Basis>", "basis", bases_);
    Require(selector_.OutputDim() == std::ssize(bases_),
            "the selector has {} outputs, expected {}: one for each basis", selector_.OutputDim(),
            bases_.size());
    for (const Nnet& basis : bases_) {
      Require(basis.InputDim() == BasisDim(),
              "a basis has {} inputs, expected the {} that the selector leaves", basis.InputDim(),
              BasisDim());
      DeriveOutputDim(basis.OutputDim(), "those of each basis");
    }
  }

 private:
  /// A basis whose weights sum to no more than this over a sequence is left out of it.
  static constexpr double kLeastUse = 0.1;
  static constexpr int kMostNewBases = 1000;

  struct Files {
    std::string selector_model, selector_prototype, basis_model, basis_prototype;
    std::vector<std::string> basis_models;
  };

  struct Memory {
    MatrixBuffer use;  // Positive where a basis takes part.
    MatrixBuffer weights, weights_diff, basis_diff, basis_in_diff;
    std::vector<ConstMatrixView> basis_outputs;
  };

  int BasisDim() const { return InputDim() - selector_.InputDim(); }

  void Load(const Fields::Start& start, const Files& files) {
    selector_ = NamedNetwork(start, files.selector_model, files.selector_prototype,
                             "<SelectorFilename> and <SelectorProto>");
    for (const std::string& file : files.basis_models) bases_.push_back(start.from_model(file));
    Require(selector_.OutputDim() <= kMostNewBases,
            "the selector has {} outputs, expected at most {}", selector_.OutputDim(),
            kMostNewBases);
    const bool named = !files.basis_model.empty() || !files.basis_prototype.empty();
    while (files.basis_models.empty() && std::ssize(bases_) < selector_.OutputDim()) {
      bases_.push_back(named ? NamedNetwork(start, files.basis_model, files.basis_prototype,
                                            "<BasisFilename> and <BasisProto>")
                             : IdentityBasis());
    }
  }

  Nnet IdentityBasis() {
    DeriveOutputDim(BasisDim(), "the inputs that the selector leaves, as no basis is named");
    Nnet basis;
    basis.Append(Init(fmt::format(
        "<AffineTransform> <InputDim> {} <ParamStddev> 0 <BiasMean> 0 <BiasRange> 0", BasisDim())));
    const MatrixView weights = basis.Parameters().front().parameter->Edit();
    for (int i = 0; i < BasisDim(); ++i) weights.HostRow<float>(i)[i] = 1;
    return basis;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const ConstMatrixView weights =
        pass.Nested(0, selector_).Forward(in.Cols(BasisDim(), selector_.InputDim()), pass.layout);
    PoolSequences(weights, pass.layout, {.per_frame = 0, .constant = 1},
                  memory.use.ResizeLike(weights));
    ScaleAndShift(memory.use, 1, -kLeastUse, memory.use);
    ActivateBackward(BasicActivation::kRelu, memory.use, weights,
                     memory.weights.ResizeLike(weights));
    memory.basis_outputs.clear();
    for (int i = 0; i < std::ssize(bases_); ++i) {
      memory.basis_outputs.push_back(
          pass.Nested(i + 1, bases_[i]).Forward(in.Cols(0, BasisDim()), pass.layout));
      ScaleRows(memory.basis_outputs[i], memory.weights.View().Cols(i, 1), out,
                i == 0 ? Write::kSet : Write::kAdd);
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const bool wanted = !args.in_diff.Empty();
    const MatrixView weights_diff = memory.weights_diff.ResizeLike(memory.weights);
    const MatrixView basis_in_diff =
        wanted ? memory.basis_in_diff.ResizeLike(args.in.Cols(0, BasisDim())) : MatrixView();
    SetZero(args.in_diff);
    for (int i = 0; i < std::ssize(bases_); ++i) {
      RowDots(args.out_diff, memory.basis_outputs[i], weights_diff.Cols(i, 1));
      ScaleRows(args.out_diff, memory.weights.View().Cols(i, 1),
                memory.basis_diff.ResizeLike(args.out));
      pass.Nested(i + 1, bases_[i]).Backward(memory.basis_diff, args.gradients, basis_in_diff);
      if (wanted) Add(basis_in_diff, args.in_diff.Cols(0, BasisDim()));
    }
    ActivateBackward(BasicActivation::kRelu, memory.use, weights_diff, weights_diff);
    if (pass.options.kaldi_habits)
      ScaleAndShift(weights_diff, selector_learn_rate_coef_, 0, weights_diff);
    pass.Nested(0, selector_)
        .Backward(weights_diff, args.gradients,
                  wanted ? args.in_diff.Cols(BasisDim(), selector_.InputDim()) : MatrixView());
  }

  float selector_learn_rate_coef_ = 1;
  Nnet selector_;
  std::vector<Nnet> bases_;
};

}  // namespace linnet::components
