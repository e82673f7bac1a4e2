// The layers of EESEN that have parameters. Its optimiser's accumulators are read and dropped.
#pragma once

#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/recurrent-layer.h"

namespace linnet::components {

inline constexpr float kEesenParamRange = 0.02F;

/// Lists the tensors, and first passes over as many again if `accumulators` comes before them.
inline void DescribeAfterAccumulators(Fields& fields, std::string_view accumulators,
                                      FunctionRef<void()> list) {
  if (Reader* reader = fields.Reading(); reader != nullptr && reader->TryToken(accumulators))
    list();
  list();
}

class EesenAffine final : public ComponentImpl<EesenAffine, AffineLayer> {
 public:
  void Describe(Fields& fields) override {
    float range = kEesenParamRange;
    fields.Option("<LearnRateCoef>", &map_.learn_rate_coef, kLearnRateHelp);
    fields.Option("<MaxGrad>", &max_grad_, "limit on each element of SGD's momentum; 0 is none");
    fields.Option("<ParamRange>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    const UpdateRule rule{.learn_rate_coef = map_.learn_rate_coef, .clip = max_grad_};
    DescribeAfterAccumulators(fields, "<AffineAccus>", [&] {
      fields.Param("linearity", map_.weights, Shape::Matrix(OutputDim(), InputDim()),
                   Uniform(range), rule);
      fields.Param("bias", map_.bias, Shape::Vector(OutputDim()), Uniform(range), rule);
    });
  }

 private:
  float max_grad_ = 0;
};

/// Kaldi's peephole LSTM, with no projection and no clip on the cells.
class EesenLstm final : public ComponentImpl<EesenLstm, RecurrentLayer> {
 public:
  explicit EesenLstm(int directions) { bidirectional_ = directions == 2; }

  void Describe(Fields& fields) override {
    float range = kEesenParamRange;
    float forget_bias = 0;
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<MaxGrad>", &max_grad_, "limit on each element of SGD's momentum; 0 is none");
    fields.Option("<ParamRange>", &range, "first values are uniform within this",
                  Fields::Use::kPrototype);
    fields.Option("<FgateBias>", &forget_bias, "first bias of the forget gates, unless 0",
                  Fields::Use::kPrototype);
    if (bidirectional_) ListDropoutOptions(fields);
    fields.EndOptions();
    const int cells = DirectionDim(OutputDim());
    const UpdateRule rule{.learn_rate_coef = learn_rate_coef_, .clip = max_grad_};
    const auto bias = [&](Random& random, int row, int col) {
      return forget_bias != 0 && col / cells == 2 ? forget_bias : Uniform(range)(random, row, col);
    };
    DescribeAfterAccumulators(fields, bidirectional_ ? "<BiLstmAccus>" : "<LstmAccus>", [&] {
      for (int direction = 0; direction < NumDirections(); ++direction) {
        RecurrentWeights& weights = weights_[direction];
        const std::string suffix = direction == 0 ? "" : "_reverse";
        fields.Param("w_gifo_x" + suffix, weights.input, Shape::Matrix(4 * cells, InputDim()),
                     Uniform(range), rule);
        fields.Param("w_gifo_m" + suffix, weights.recurrent, Shape::Matrix(4 * cells, cells),
                     Uniform(range), rule);
        fields.Param("bias" + suffix, weights.input_bias, Shape::Vector(4 * cells), bias, rule);
        fields.Param("peepholes" + suffix, weights.peepholes, Shape::Vectors(3, cells),
                     Uniform(range), rule);
      }
    });
  }

 private:
  /// Kept for EESEN's sake, and written if the file had them. Here, <Dropout> layers do this job.
  void ListDropoutOptions(Fields& fields) {
    const auto use = forward_dropout_.Given() || recurrent_dropout_.Given() ? Fields::Use::kOptional
                                                                            : Fields::Use::kOldName;
    forward_dropout_.List(fields, "<ForwardDropoutFactor>", "kept, with no effect");
    for (size_t i = 0;
         const char* name :
         {"<ForwardTimeStepDropout>", "<ForwardSequenceDropout>", "<RecurrentTimeStepDropout>",
          "<RecurrentSequenceDropout>", "<RNNDrop>", "<NoMemLossDropout>"}) {
      fields.Option(name, &dropout_kinds_[i++], "kept, with no effect", use);
    }
    recurrent_dropout_.List(fields, "<RecurrentDropoutFactor>", "kept, with no effect");
    fields.Option("<TwiddleForward>", &twiddle_forward_, "kept, with no effect", use);
  }

  Cell CellFor(const PassOptions& /*options*/) const override {
    return {Cell::Kind::kPeepholeLstm};
  }

  float max_grad_ = 0;
  RareOption forward_dropout_;
  RareOption recurrent_dropout_;
  std::array<bool, 6> dropout_kinds_{};
  bool twiddle_forward_ = false;
};

}  // namespace linnet::components
