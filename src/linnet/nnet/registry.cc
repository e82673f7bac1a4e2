#include "linnet/nnet/registry.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/nnet/components/activations.h"
#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/block-softmax.h"
#include "linnet/nnet/components/convolutional.h"
#include "linnet/nnet/components/copy.h"
#include "linnet/nnet/components/dropout.h"
#include "linnet/nnet/components/eesen.h"
#include "linnet/nnet/components/frame-pooling.h"
#include "linnet/nnet/components/fsmn.h"
#include "linnet/nnet/components/gru-streams.h"
#include "linnet/nnet/components/kaldi-recurrent.h"
#include "linnet/nnet/components/kl-hmm.h"
#include "linnet/nnet/components/margin-softmax.h"
#include "linnet/nnet/components/multi-basis.h"
#include "linnet/nnet/components/normalization.h"
#include "linnet/nnet/components/parallel.h"
#include "linnet/nnet/components/parametric-relu.h"
#include "linnet/nnet/components/pooling.h"
#include "linnet/nnet/components/rbm.h"
#include "linnet/nnet/components/sentence-averaging.h"
#include "linnet/nnet/components/shift-and-rescale.h"
#include "linnet/nnet/components/splice.h"
#include "linnet/nnet/components/time-convolution.h"
#include "linnet/nnet/components/torch-recurrent.h"

namespace linnet {
namespace {

using namespace components;  // NOLINT(google-build-using-namespace): this file lists them all.

template <typename Concrete, auto... kArguments>
std::unique_ptr<Component> Make() {
  return std::make_unique<Concrete>(kArguments...);
}

constexpr auto kKinds = std::to_array<ComponentKind>({
    {"<AffineTransform>", Make<AffineTransform>},
    {"<LinearTransform>", Make<LinearTransform>},
    {"<Sigmoid>", Make<Nonlinearity, Activation::kSigmoid>},
    {"<Tanh>", Make<Nonlinearity, Activation::kTanh>},
    {"<RectifiedLinear>", Make<Nonlinearity, Activation::kRelu>},
    {"<Softmax>", Make<Softmax>},
    {"<HiddenSoftmax>", Make<Nonlinearity, Activation::kSoftmax>},
    {"<LogSoftmax>", Make<Nonlinearity, Activation::kLogSoftmax>},
    {"<LayerNorm>", Make<LayerNorm>},
    {"<LengthNormComponent>", Make<LengthNorm>},
    {"<Splice>", Make<Splice>},
    {"<AddShift>", Make<AddShift>},
    {"<Rescale>", Make<Rescale>},
    {"<Dropout>", Make<DropoutLayer>},
    {"<SimpleSentenceAveragingComponent>", Make<SimpleSentenceAveraging>},
    {"<SentenceAveragingComponent>", Make<SentenceAveraging>},
    {"<ConvolutionalComponent>", Make<Convolutional>},
    {"<MaxPoolingComponent>", Make<Pooling, Pooling::Kind::kMax>},
    {"<AveragePoolingComponent>", Make<Pooling, Pooling::Kind::kAverage>},
    {"<RecurrentComponent>", Make<KaldiRecurrent>},
    {"<LstmProjected>", Make<LstmProjected, 1>, "<LstmProjectedStreams>"},
    {"<BlstmProjected>", Make<LstmProjected, 2>, "<BlstmProjectedStreams>"},
    {"<Rnn>", Make<TorchRecurrent, Cell::Kind::kTanh>},
    {"<Lstm>", Make<TorchRecurrent, Cell::Kind::kLstm>},
    {"<Gru>", Make<TorchRecurrent, Cell::Kind::kGru>},
    {"<BlockSoftmax>", Make<BlockSoftmax>},
    {"<ParametricRelu>", Make<ParametricRelu>},
    {"<Copy>", Make<CopyColumns>},
    {"<Rbm>", Make<Rbm>},
    {"<KlHmm>", Make<KlHmm>},
    {"<FramePoolingComponent>", Make<FramePooling>},
    {"<ParallelComponent>", Make<Parallel>},
    {"<MultiBasisComponent>", Make<MultiBasis>},
    {"<TimeConvolution>", Make<TimeConvolution>},
    {"<StatisticsPooling>", Make<StatisticsPooling>},
    {"<AdditiveMarginSoftmax>", Make<AdditiveMarginSoftmax>},

    {"<Fsmn>", Make<Fsmn, Fsmn::Kind::kPlain>},
    {"<UniFsmn>", Make<Fsmn, Fsmn::Kind::kUni>},
    {"<DeepFsmn>", Make<Fsmn, Fsmn::Kind::kDeep>},
    {"<UniDeepFsmn>", Make<Fsmn, Fsmn::Kind::kUniDeep>},
    {"<ReLU>", Make<Nonlinearity, Activation::kRelu>},
    {"<GruStreams>", Make<GruStreams>},

    {"<AffineTransform>", Make<EesenAffine>, "", "<OutputDim>"},
    {"<Sigmoid>", Make<Nonlinearity, Activation::kSigmoid>, "", "<OutputDim>"},
    {"<Tanh>", Make<Nonlinearity, Activation::kTanh>, "", "<OutputDim>"},
    {"<Softmax>", Make<Softmax>, "", "<OutputDim>"},
    {"<Lstm>", Make<EesenLstm, 1>, "", "<CellDim>"},
    {"<LstmParallel>", Make<EesenLstm, 1>, "", "<CellDim>"},
    {"<BiLstm>", Make<EesenLstm, 2>, "", "<CellDim>"},
    {"<BiLstmParallel>", Make<EesenLstm, 2>, "", "<CellDim>"},
});

struct ForeignMarkers {
  std::string_view markers;
  std::string_view dialect;
};

constexpr auto kForeign = std::to_array<ForeignMarkers>({
    {"<BatchNormalization> <Name>", "ASLP's fork of Kaldi"},
    {"<TimeShift> <Transmit>", "the kaldi-lstm fork; <Splice> does the same"},
    {"<Convolutional2DComponent> <MaxPooling2DComponent> <AveragePooling2DComponent>",
     "Kaldi before 2019"},
    {"<AffineTransformNobias> <biasedlinearity> <expand>",
     "Kaldi before 2015; today's are <LinearTransform>, <AffineTransform> and <Splice>"},
});

const ComponentKind* Find(std::string_view token, bool eesen) {
  const auto* kind = std::ranges::find_if(kKinds, [&](const ComponentKind& k) {
    return k.IsEesen() == eesen &&
           (EqualsIgnoringCase(token, k.marker) || EqualsIgnoringCase(token, k.old_marker));
  });
  return kind != kKinds.end() && !token.empty() ? kind : nullptr;
}

}  // namespace

std::span<const ComponentKind> ComponentKinds() { return kKinds; }

bool IsMarker(std::string_view token) {
  return Find(token, false) != nullptr || Find(token, true) != nullptr;
}

void RefuseForeignToken(Reader& reader) {
  if (!reader.AtTag()) return;
  for (const auto& [markers, dialect] : kForeign) {
    for (const std::string& marker : Split(markers)) {
      Require(!EqualsIgnoringCase(reader.PeekToken(), marker),
              "found {}, which Linnet does not read. It belongs to {}.", marker, dialect);
    }
  }
}

const ComponentKind& ReadMarker(Reader& reader, FunctionRef<bool(const ComponentKind&)> is_eesen) {
  const ComponentKind* ours = Find(reader.PeekToken(), /*eesen=*/false);
  const ComponentKind* eesen = Find(reader.PeekToken(), /*eesen=*/true);
  if (ours == nullptr && eesen == nullptr) {
    RefuseForeignToken(reader);
    std::vector<std::string> markers;
    markers.reserve(kKinds.size());
    for (const ComponentKind& known : kKinds) markers.emplace_back(known.marker);
    reader.Unexpected("a component's marker", Suggestion(reader.PeekToken(), markers));
  }
  reader.ReadToken("a marker");
  return ours == nullptr || (eesen != nullptr && is_eesen(*eesen)) ? *eesen : *ours;
}

}  // namespace linnet
