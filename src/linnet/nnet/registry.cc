#include "linnet/nnet/registry.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/nnet/components/activations.h"
#include "linnet/nnet/components/affine.h"
#include "linnet/nnet/components/attention.h"
#include "linnet/nnet/components/batch-norm.h"
#include "linnet/nnet/components/block-softmax.h"
#include "linnet/nnet/components/convolution.h"
#include "linnet/nnet/components/convolutional.h"
#include "linnet/nnet/components/copy.h"
#include "linnet/nnet/components/cross-attention.h"
#include "linnet/nnet/components/dropout.h"
#include "linnet/nnet/components/eesen.h"
#include "linnet/nnet/components/frame-pooling.h"
#include "linnet/nnet/components/fsmn.h"
#include "linnet/nnet/components/group-norm.h"
#include "linnet/nnet/components/gru-streams.h"
#include "linnet/nnet/components/kaldi-recurrent.h"
#include "linnet/nnet/components/kl-hmm.h"
#include "linnet/nnet/components/margin-softmax.h"
#include "linnet/nnet/components/multi-basis.h"
#include "linnet/nnet/components/named-values.h"
#include "linnet/nnet/components/normalization.h"
#include "linnet/nnet/components/parallel.h"
#include "linnet/nnet/components/parametric-relu.h"
#include "linnet/nnet/components/pooling.h"
#include "linnet/nnet/components/rbm.h"
#include "linnet/nnet/components/relative-attention.h"
#include "linnet/nnet/components/sentence-averaging.h"
#include "linnet/nnet/components/sequence-pooling.h"
#include "linnet/nnet/components/shift-and-rescale.h"
#include "linnet/nnet/components/splice.h"
#include "linnet/nnet/components/tables.h"
#include "linnet/nnet/components/torch-recurrent.h"
#include "linnet/nnet/components/window-pooling.h"

namespace linnet {
namespace {

using namespace components;  // NOLINT(google-build-using-namespace): this file lists them all.

template <typename Concrete, auto... kArguments>
std::unique_ptr<Component> Make() {
  return std::make_unique<Concrete>(kArguments...);
}

constexpr auto kKinds = std::to_array<ComponentKind>({
    {"<AffineTransform>", Make<AffineTransform>, "W x + b."},
    {"<LinearTransform>", Make<LinearTransform>, "W x."},
    {"<Sigmoid>", Make<Nonlinearity, Activation::Kind::kSigmoid>, "1 / (1 + exp(-x))."},
    {"<Tanh>", Make<Nonlinearity, Activation::Kind::kTanh>, "tanh(x)."},
    {"<RectifiedLinear>", Make<Nonlinearity, Activation::Kind::kRelu>, "max(x, 0)."},
    {"<Softmax>", Make<Softmax>,
     "Each frame's softmax. Kaldi's trainers pass the derivative straight through it."},
    {"<HiddenSoftmax>", Make<ExactSoftmax, BasicActivation::kSoftmax>,
     "A softmax with its true derivative in every trainer."},
    {"<LogSoftmax>", Make<ExactSoftmax, BasicActivation::kLogSoftmax>,
     "The logarithm of each frame's softmax."},
    {"<LayerNorm>", Make<LayerNorm, /*centres=*/true>,
     "Gives each frame mean 0 and variance 1, then a learned scale and bias."},
    {"<LengthNormComponent>", Make<LengthNorm>, "Scales each frame to length 1."},
    {"<Splice>", Make<Splice>,
     "Sets the frames at the listed offsets side by side. Beyond an utterance's ends, its edge "
     "frames repeat."},
    {"<AddShift>", Make<AddShift>, "Adds a learned value to each column."},
    {"<Rescale>", Make<Rescale>, "Multiplies each column by a learned value."},
    {"<Dropout>", Make<DropoutLayer>,
     "In training, zeroes values at random and scales up the rest."},
    {"<SimpleSentenceAveragingComponent>", Make<SimpleSentenceAveraging>,
     "Every frame becomes its utterance's mean."},
    {"<SentenceAveragingComponent>", Make<SentenceAveraging>,
     "A nested network's mean output over the utterance, followed by the frame itself."},
    {"<ConvolutionalComponent>", Make<Convolutional>,
     "Filters that slide along the bands of spliced frames. Outputs are by patch, then filter."},
    {"<MaxPoolingComponent>", Make<Pooling, Pooling::Kind::kMax>,
     "The maximum over neighbouring patches."},
    {"<AveragePoolingComponent>", Make<Pooling, Pooling::Kind::kAverage>,
     "The mean over neighbouring patches."},
    {"<RecurrentComponent>", Make<KaldiRecurrent>,
     "Kaldi's plain recurrent layer: tanh(W x + U h + b)."},
    {"<LstmProjected>", Make<LstmProjected, 1>,
     "Kaldi's LSTM, with peepholes and a projection. Its gates are in the order g, i, f, o.",
     "<LstmProjectedStreams>"},
    {"<BlstmProjected>", Make<LstmProjected, 2>,
     "Two <LstmProjected>, forward and backward in time. Each gives half of the outputs.",
     "<BlstmProjectedStreams>"},
    {"<Rnn>", Make<TorchRecurrent, Cell::Kind::kTanh>,
     "One layer of PyTorch's RNN. A backward direction's tensors follow, with Reverse at the end "
     "of their tokens."},
    {"<Lstm>", Make<TorchRecurrent, Cell::Kind::kLstm>,
     "One layer of PyTorch's LSTM, stored as <Rnn> is. Its gates are i, f, g, o. A projection is "
     "<WeightHr>."},
    {"<Gru>", Make<TorchRecurrent, Cell::Kind::kGru>,
     "One layer of PyTorch's GRU, stored as <Rnn> is. Its gates are r, z, n."},
    {"<BlockSoftmax>", Make<BlockSoftmax>, "A softmax for each block of columns."},
    {"<ParametricRelu>", Make<ParametricRelu>,
     "Two learned slopes for each column, above and below 0."},
    {"<Copy>", Make<CopyColumns>, "Picks input columns, counted from 1."},
    {"<Rbm>", Make<Rbm>,
     "A restricted Boltzmann machine. As a layer it gives the hidden units' means."},
    {"<KlHmm>", Make<KlHmm>,
     "Minus the KL divergence of the input from each state's row of counts."},
    {"<FramePoolingComponent>", Make<FramePooling>,
     "Learned weighted sums over runs of the spliced frames in the input."},
    {"<ParallelComponent>", Make<Parallel>,
     "Networks side by side. Each takes the next columns of the input."},
    {"<MultiBasisComponent>", Make<MultiBasis>,
     "A weighted sum of networks' outputs. A selector network gives the weights, from the last "
     "inputs."},
    {"<TimeConvolution>", Make<TimeConvolution>,
     "Convolves over frames, padded with zeros so that their number stays. The weights have a "
     "column for each output, and a row for each tap (oldest first) and input of that output's "
     "group."},
    {"<StatisticsPooling>", Make<StatisticsPooling>,
     "Every frame becomes its utterance's means, then its standard deviations."},
    {"<AdditiveMarginSoftmax>", Make<AdditiveMarginSoftmax>,
     "The log-softmax of the scaled cosines between the frame and each row of weights."},

    {"<Keep>", Make<Rewiring, Wiring::Kind::kKeep>,
     "Passes its input on, and names it. A later <Keep> may use the name again."},
    {"<Take>", Make<Rewiring, Wiring::Kind::kTake>, "The named value, in place of the input."},
    {"<Add>", Make<Joining, Joining::Kind::kAdd>,
     "The named value plus the scaled input: a residual connection."},
    {"<Multiply>", Make<Joining, Joining::Kind::kMultiply>,
     "The named value times the input, element by element: a gate."},
    {"<Append>", Make<Joining, Joining::Kind::kAppend>,
     "The input's columns, then the named value's."},
    {"<Convolution>", Make<Convolution>,
     "Convolves over frames, and over bands if there are several, with zeros as padding. The "
     "weights have a column for each output channel, and a row for each tap (oldest frame first, "
     "then lowest band) and input channel of that output's group."},
    {"<MaxPooling>", Make<WindowPooling, WindowPooling::Kind::kMax>,
     "Each channel's maximum over windows of frames and bands. Padding never wins."},
    {"<MeanPooling>", Make<WindowPooling, WindowPooling::Kind::kMean>,
     "Each channel's mean over windows of frames and bands."},
    {"<Subsample>", Make<WindowPooling, WindowPooling::Kind::kSubsample>,
     "The first frame, and from there one in every <Stride>."},
    {"<Attention>", Make<AttentionLayer>,
     "Multi-head self-attention, with no weights of its own. The input's three thirds are the "
     "query, the key and the value."},
    {"<RelativeAttention>", Make<RelativeAttention>,
     "Self-attention with Transformer-XL's relative positions, as in Conformers. It projects "
     "sinusoids of the distance between a query and a key. It sees the whole utterance, or "
     "streams in chunks."},
    {"<CrossAttention>", Make<CrossAttention>,
     "The input is the query. Each frame of the named value, at any rate, gives a key and then a "
     "value by an affine map."},
    {"<Embedding>", Make<Embedding>,
     "Looks up a row of a learned table. The input, once rounded, is the row's number from 0."},
    {"<Positions>", Make<Positions>,
     "Adds to each frame a learned vector for its place in the utterance."},
    {"<SequencePooling>", Make<SequencePooling, /*attentive=*/false>,
     "One row for the utterance: each column's mean, or its standard deviation (without Bessel's "
     "correction), or both; or its maximum; or the first or the last frame."},
    {"<AttentivePooling>", Make<SequencePooling, /*attentive=*/true>,
     "The mean or the deviation of the named value, whose frames are weighed by a softmax over "
     "time of the input. That has a score for each of its columns, or one for all."},
    {"<RmsNorm>", Make<LayerNorm, /*centres=*/false>,
     "RMSNorm: gives each frame a mean square of 1, then a learned scale."},
    {"<GroupNorm>", Make<GroupNorm>,
     "Gives each group of channels mean 0 and variance 1 over the whole utterance, then each "
     "channel a learned scale and bias."},
    {"<BatchNorm>", Make<BatchNorm>,
     "Batch normalisation: gives each channel mean 0 and variance 1, then a learned scale and "
     "bias. Training uses the batch's statistics, and keeps their running averages for later."},
    {"<Gelu>", Make<Nonlinearity, Activation::Kind::kGelu>,
     "GELU: x times the normal distribution's share below x."},
    {"<Silu>", Make<Nonlinearity, Activation::Kind::kSilu>, "SiLU, or swish: x times its sigmoid."},
    {"<Glu>", Make<Glu>, "GLU: the first half of the channels times the sigmoid of the second."},
    {"<Elu>", Make<Nonlinearity, Activation::Kind::kElu>,
     "ELU: x, or below 0 <Alpha> (exp(x) - 1)."},
    {"<LeakyRelu>", Make<Nonlinearity, Activation::Kind::kLeakyRelu>, "x, or below 0 <Slope> x."},
    {"<HardSwish>", Make<Nonlinearity, Activation::Kind::kHardSwish>,
     "x min(max(x / 6 + 1 / 2, 0), 1)."},
    {"<Clip>", Make<Nonlinearity, Activation::Kind::kClip>, "min(max(x, <Min>), <Max>)."},
    {"<Exp>", Make<Exponential>, "exp(x)."},
    {"<Log>", Make<Nonlinearity, Activation::Kind::kLog>, "ln(x + <Offset>)."},
    {"<Sqrt>", Make<Nonlinearity, Activation::Kind::kSqrt>, "The square root of x + <Offset>."},
    {"<Power>", Make<Nonlinearity, Activation::Kind::kPower>, "x to the power <Exponent>."},

    {"<Fsmn>", Make<Fsmn, Fsmn::Kind::kPlain>,
     "Adds to each column a learned filter over its frames, with a row for each tap. Frames "
     "outside the utterance are zero."},
    {"<UniFsmn>", Make<Fsmn, Fsmn::Kind::kUni>, "An <Fsmn> with no future."},
    {"<DeepFsmn>", Make<Fsmn, Fsmn::Kind::kDeep>, "x + fsmn(P relu(W x + b))."},
    {"<UniDeepFsmn>", Make<Fsmn, Fsmn::Kind::kUniDeep>, "A <DeepFsmn> with no future."},
    {"<ReLU>", Make<Nonlinearity, Activation::Kind::kRelu>, "ASLP's name for <RectifiedLinear>."},
    {"<GruStreams>", Make<GruStreams>,
     "The GRU of ASLP and nnet0, which resets before its recurrent product."},

    {"<AffineTransform>", Make<EesenAffine>, "W x + b.", "", "<OutputDim>"},
    {"<Sigmoid>", Make<Nonlinearity, Activation::Kind::kSigmoid>, "1 / (1 + exp(-x)).", "",
     "<OutputDim>"},
    {"<Tanh>", Make<Nonlinearity, Activation::Kind::kTanh>, "tanh(x).", "", "<OutputDim>"},
    {"<Softmax>", Make<Softmax>, "Each frame's softmax.", "", "<OutputDim>"},
    {"<Lstm>", Make<EesenLstm, 1>,
     "Kaldi's LSTM with no projection. <CellDim> is its number of outputs.", "", "<CellDim>"},
    {"<LstmParallel>", Make<EesenLstm, 1>, "The same as EESEN's <Lstm>.", "", "<CellDim>"},
    {"<BiLstm>", Make<EesenLstm, 2>,
     "Two <Lstm>, forward and backward in time. <CellDim> counts both.", "", "<CellDim>"},
    {"<BiLstmParallel>", Make<EesenLstm, 2>, "The same as <BiLstm>.", "", "<CellDim>"},
});

struct ForeignMarkers {
  std::string_view markers;
  std::string_view dialect;
};

constexpr auto kForeign = std::to_array<ForeignMarkers>({
    {"<BatchNormalization>", "ASLP's fork of Kaldi"},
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

bool IsKaldis(const ComponentKind& kind) {
  constexpr std::string_view kMarkers =
      "<AddShift> <AffineTransform> <AveragePoolingComponent> <BlockSoftmax> <BlstmProjected> "
      "<ConvolutionalComponent> <Copy> <Dropout> <FramePoolingComponent> <HiddenSoftmax> <KlHmm> "
      "<LengthNormComponent> <LinearTransform> <LstmProjected> <MaxPoolingComponent> "
      "<MultiBasisComponent> <ParallelComponent> <ParametricRelu> <Rbm> <RecurrentComponent> "
      "<Rescale> <SentenceAveragingComponent> <Sigmoid> <SimpleSentenceAveragingComponent> "
      "<Softmax> <Splice> <Tanh>";
  return !kind.IsEesen() && kMarkers.find(kind.marker) != std::string_view::npos;
}

const ComponentKind& KindOf(std::string_view marker) {
  const ComponentKind* kind = Find(marker, /*eesen=*/false);
  if (kind == nullptr) throw Error("{}", Mismatch(marker, "a component's marker"));
  return *kind;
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
