#include "linnet/interop/hub/wav2vec2-heads.h"

#include "linnet/interop/hub/class-names.h"
#include "linnet/interop/hub/layer-reader.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

class Wav2Vec2HeadReader : LayerReader {
 public:
  Wav2Vec2HeadReader(const JsonFile& config, FolderWeights& weights, NnetBuilder encoder)
      : LayerReader(config, weights, encoder.Width()) {
    builder_ = std::move(encoder);
  }

  Model Read(Wav2Vec2Head head) && {
    Model model;
    if (head == Wav2Vec2Head::kXVector) {
      AddXVector();
    } else {
      if (head == Wav2Vec2Head::kUtteranceClasses) AddMeanOfProjections();
      AddLinear("classifier", CountClasses(config_));
      // A lone output for the utterance is a score, such as an age. It would win every search.
      const bool is_score = head == Wav2Vec2Head::kUtteranceClasses && builder_.Width() == 1;
      if (!is_score) model.symbols = ReadClassNames(config_);
    }
    model.nnet = std::move(builder_.nnet);
    return model;
  }

 private:
  void AddSameWidth(std::string_view marker, const NnetBuilder::Options& options = {}) {
    builder_.Add(marker, builder_.Width(), options);
  }

  void AddMeanOfProjections() {
    AddLinear("projector", config_.Get("classifier_proj_size", 256));
    AddSameWidth("<SequencePooling>");
  }

  /// Snyder et al., 2018.
  void AddXVector() {
    const auto widths = config_.Get("tdnn_dim", std::vector{512, 512, 512, 512, 1500});
    const auto taps = config_.Get("tdnn_kernel", std::vector{5, 3, 3, 1, 1});
    const auto dilations = config_.Get("tdnn_dilation", std::vector{1, 2, 3, 1, 1});
    if (widths.empty() || taps.size() != widths.size() || dilations.size() != widths.size())
      config_.Refuse("tdnn_dim", "one size or more, as many as tdnn_kernel and tdnn_dilation have");
    AddLinear("projector", widths[0]);
    for (size_t index = 0; index < widths.size(); ++index) {
      AddTimeDelayLayer(fmt::format("tdnn.{}.kernel", index), widths[index], taps[index],
                        dilations[index]);
    }
    AddMeanAndSampleDeviation();
    AddLinear("feature_extractor", config_.Get("xvector_output_dim", 512));
    // These follow the embedding, and only tell the speakers of the training data apart.
    for (const char* prefix : {"classifier.", "objective."}) weights_.Ignore(prefix);
  }

  /// It is stored as a linear layer over the frames of its window, set side by side.
  void AddTimeDelayLayer(const std::string& name, int64_t outputs, int64_t taps, int dilation) {
    const int64_t inputs = builder_.Width();
    const Tensor matrix = weights_.Take(name + ".weight", {outputs, taps * inputs});
    AddConvolution(matrix.Reshape({outputs, taps, inputs}).Transpose(1, 2),
                   weights_.Take(name + ".bias", {outputs}), {{"<Dilation>", dilation}});
    AddSameWidth("<RectifiedLinear>");
  }

  /// PyTorch's deviation divides by one less than the number of frames, and <SequencePooling>'s by
  /// that number.
  void AddMeanAndSampleDeviation() {
    // PyTorch adds nothing to the variance, and <SequencePooling> needs something.
    constexpr float kTinyVariance = 1e-16F;
    const int width = builder_.Width();
    const std::string frames = "frames";
    const std::string correction = "correction";
    const std::string deviation = "deviation";
    AddSameWidth("<Keep>", {{"<As>", frames}});
    AddBesselsCorrection();
    AddSameWidth("<Keep>", {{"<As>", correction}});
    builder_.Add("<Take>", width, {{"<From>", frames}}, {}, width);
    AddSameWidth("<SequencePooling>",
                 {{"<Statistics>", std::string("deviation")}, {"<Epsilon>", kTinyVariance}});
    AddSameWidth("<Multiply>", {{"<From>", correction}});
    AddSameWidth("<Keep>", {{"<As>", deviation}});
    builder_.Add("<Take>", width, {{"<From>", frames}}, {}, width);
    AddSameWidth("<SequencePooling>");
    builder_.Add("<Append>", 2 * width, {{"<From>", deviation}}, {}, width);
  }

  /// Gives the square root of n / (n - 1) in each column, for an utterance of n frames. Ones that
  /// are delayed by a frame start with a zero, so their mean is (n - 1) / n.
  void AddBesselsCorrection() {
    const int width = builder_.Width();
    AddSameWidth("<Clip>", {{"<Min>", 1.0F}, {"<Max>", 1.0F}});
    const Tensor ones = Tensor::Ones({width, 1, 1}, DType::kFloat32, Device::Cpu());
    const Tensor zeros = Tensor::Zeros({width, 1, 1}, DType::kFloat32, Device::Cpu());
    const Tensor delays = Cat({ones, zeros}, /*axis=*/2);
    AddConvolution(delays, zeros.Reshape({width}),
                   {{"<Groups>", width},
                    {"<PadLeft>", 1},
                    {"<LearnRateCoef>", 0.0F},
                    {"<BiasLearnRateCoef>", 0.0F}});
    AddSameWidth("<SequencePooling>");
    // This changes only the mean of a single frame, whose deviation is then 0 and not NaN.
    AddSameWidth("<Clip>", {{"<Min>", 0.5F}});
    AddSameWidth("<Power>", {{"<Exponent>", -0.5F}});
  }
};

}  // namespace

std::optional<Wav2Vec2Head> Wav2Vec2HeadOf(const JsonFile& config) {
  for (const std::string& name : config.Get("architectures", std::vector<std::string>{""})) {
    for (const std::string family : {"Wav2Vec2", "Hubert"}) {
      if (name == family + "ForSequenceClassification") return Wav2Vec2Head::kUtteranceClasses;
      if (name == family + "ForAudioFrameClassification") return Wav2Vec2Head::kFrameClasses;
      if (name == family + "ForXVector") return Wav2Vec2Head::kXVector;
    }
  }
  return std::nullopt;
}

Model AddWav2Vec2Head(Wav2Vec2Head head, const JsonFile& config, FolderWeights& weights,
                      NnetBuilder encoder) {
  return Wav2Vec2HeadReader(config, weights, std::move(encoder)).Read(head);
}

}  // namespace linnet
