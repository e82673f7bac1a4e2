#include "linnet/nnet/registry.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/nnet/components/activations.h"
#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/convolutional.h"
#include "linnet/nnet/components/dropout.h"
#include "linnet/nnet/components/kaldi-recurrent.h"
#include "linnet/nnet/components/normalization.h"
#include "linnet/nnet/components/pooling.h"
#include "linnet/nnet/components/sentence-averaging.h"
#include "linnet/nnet/components/shift-and-rescale.h"
#include "linnet/nnet/components/splice.h"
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
});

const ComponentKind* Find(std::string_view token) {
  const auto* kind = std::ranges::find_if(kKinds, [&](const ComponentKind& k) {
    return EqualsIgnoringCase(token, k.marker) || EqualsIgnoringCase(token, k.old_marker);
  });
  return kind != kKinds.end() && !token.empty() ? kind : nullptr;
}

}  // namespace

std::span<const ComponentKind> ComponentKinds() { return kKinds; }

bool IsMarker(std::string_view token) { return Find(token) != nullptr; }

const ComponentKind& ReadMarker(Reader& reader) {
  const ComponentKind* kind = Find(reader.PeekToken());
  if (kind == nullptr) {
    std::vector<std::string> markers;
    markers.reserve(kKinds.size());
    for (const ComponentKind& known : kKinds) markers.emplace_back(known.marker);
    reader.Unexpected("a component's marker", Suggestion(reader.PeekToken(), markers));
  }
  reader.ReadToken("a marker");
  return *kind;
}

}  // namespace linnet
