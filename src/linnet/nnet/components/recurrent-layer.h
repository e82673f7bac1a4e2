#pragma once

#include <array>

#include "linnet/matrix/backend.h"
#include "linnet/nnet/component.h"
#include "linnet/rnn/recurrent-pass.h"

namespace linnet::components {

/// The base of every recurrent component: one or two directions of a cell, side by side in the
/// output. A derived class lists the fields.
class RecurrentLayer : public Component {
 public:
  Traits GetTraits() const override { return {.has_recurrent_state = true}; }
  bool LooksAcrossFrames() const override { return true; }
  FrameContext GetContext() const override { return {.by_state = true, .whole = bidirectional_}; }
  void KeepOnlyPacked() override {
    for (RecurrentWeights& weights : weights_) {
      for (Parameter* matrix :
           {&weights.input, &weights.recurrent, &weights.projection, &weights.candidate})
        matrix->KeepOnlyPacked();
    }
  }

  virtual Cell CellFor(const PassOptions& options) const = 0;
  int NumDirections() const { return bidirectional_ ? 2 : 1; }
  const RecurrentWeights& Weights(int direction) const { return weights_.at(direction); }

 protected:
  /// A backward direction starts in the future, so such a layer starts afresh in each batch.
  virtual bool CarriesState(const PassOptions& options) const {
    return options.carry_state && !bidirectional_;
  }

  int DirectionDim(int dim) const {
    Require(dim % NumDirections() == 0,
            "found {} outputs, expected an even number for two directions", dim);
    return dim / NumDirections();
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const Cell cell = CellFor(pass.options);
    RecurrentState* state = CarriesState(pass.options) ? &pass.State<RecurrentState>() : nullptr;
    const int width = DirectionDim(out.NumCols());
    // Their tables are sent first, so that a GPU can start both directions as one kernel.
    for (int d = 0; d < NumDirections(); ++d) Order(pass, d, in);
    in.GetDevice().GetBackend().RunTasks(NumDirections(), [&](int d) {
      memory[d].Forward(cell, weights_[d], Order(pass, d, in),
                        {pass.options.training, pass.options.keep_for_backward}, in, state,
                        out.Cols(d * width, width));
    });
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const Cell cell = CellFor(pass.options).WithDiffsScaled(args.gradients.loss_scale);
    const int width = DirectionDim(args.out_diff.NumCols());
    args.in.GetDevice().GetBackend().RunTasks(NumDirections(), [&](int d) {
      memory[d].Backward(cell, weights_[d], Order(pass, d, args.in),
                         args.out_diff.Cols(d * width, width), nullptr, args.gradients,
                         !args.in_diff.Empty());
    });
    for (int d = 0; d < NumDirections() && !args.in_diff.Empty(); ++d) {
      memory[d].InputDiff(Order(pass, d, args.in), args.in_diff,
                          d == 0 ? Write::kSet : Write::kAdd);
    }
  }

  bool bidirectional_ = false;
  std::array<RecurrentWeights, 2> weights_;
  float learn_rate_coef_ = 1;
  float bias_learn_rate_coef_ = 1;

 private:
  using Memory = std::array<RecurrentPass, 2>;

  static const TimeOrder& Order(const ComponentPass& pass, int direction, ConstMatrixView in) {
    return TimeOrder::Of(pass.layout, static_cast<Direction>(direction), in.GetDevice());
  }
};

}  // namespace linnet::components
