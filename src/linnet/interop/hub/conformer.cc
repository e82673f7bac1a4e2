#include "linnet/interop/hub/conformer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/interop/hub/layer-reader.h"
#include "linnet/interop/hub/log-mel.h"
#include "linnet/interop/hub/tokenizer-file.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

bool IsKnownToConformer(const std::string& key) {
  static const std::vector<std::string> names = Split(
      "hidden_size num_hidden_layers num_attention_heads num_key_value_heads intermediate_size "
      "hidden_act attention_bias convolution_bias conv_kernel_size scale_input num_mel_bins "
      "subsampling_factor subsampling_conv_channels subsampling_conv_kernel_size "
      "subsampling_conv_stride subsampler_hidden_act max_position_embeddings");
  return std::ranges::count(names, key) > 0;
}

bool IsKnownToStreamingConformer(const std::string& key) {
  return IsKnownToConformer(key) || key == "sliding_window" ||
         key.ends_with("_num_lookahead_tokens");
}

class ConformerReader : LayerReader {
 public:
  ConformerReader(const JsonFile& config, FolderWeights& weights, int bands, int chunk_size)
      : LayerReader(config, weights, bands),
        chunk_size_(chunk_size),
        bands_(bands),
        width_(config.Get("hidden_size", 1024)),
        heads_(config.Get("num_attention_heads", 8)),
        has_biases_(config.Get("attention_bias", true)) {
    config.RefuseUnknown(Streams() ? IsKnownToStreamingConformer : IsKnownToConformer);
    if (config.Get("num_key_value_heads", heads_) != heads_ || heads_ == 0)
      config.Refuse("num_key_value_heads", "as many as num_attention_heads, which is 1 or more");
  }

  NnetBuilder Read() && {
    AddSubsampling();
    for (int layer = 0; layer < config_.Get("num_hidden_layers", 24); ++layer) {
      const std::string name = fmt::format("encoder.layers.{}.", layer);
      AddFeedForward(name, "feed_forward1");
      AddAttention(name);
      AddConvolutionModule(name);
      AddFeedForward(name, "feed_forward2");
      AddLayerNorm(name + "norm_out");
    }
    return std::move(builder_);
  }

 private:
  bool Streams() const { return chunk_size_ > 0; }

  /// The streaming kind names its modules, and the other numbers them with their activations.
  std::string SubsamplingName(int stage, bool is_pointwise) const {
    if (!Streams())
      return fmt::format("layers.{}", stage == 0 || is_pointwise ? 3 * stage : 3 * stage - 1);
    if (stage == 0) return "conv_in";
    return fmt::format("layers.{}.{}_conv", stage - 1, is_pointwise ? "pointwise" : "depthwise");
  }

  /// Square, and with the same stride in time and along the bands.
  void AddImageConvolution(const std::string& module, int channels, int taps, int stride,
                           int groups) {
    const std::string name = "encoder.subsampling." + module;
    const int inputs = builder_.Width() / bands_ / groups;
    // From (outputs, inputs, frames, bands) to (frames, bands, inputs, outputs).
    const Tensor filters = weights_.Take(name + ".weight", {channels, inputs, taps, taps})
                               .Transpose(0, 2)
                               .Transpose(1, 3)
                               .Transpose(2, 3);
    // The streaming kind is causal, and pads its bands as it pads its frames.
    const int before = Streams() ? taps - 1 : (taps - 1) / 2;
    const int after = Streams() ? stride - 1 : before;
    const int out_bands = (bands_ + before + after - taps) / stride + 1;
    builder_.Add("<Convolution>", int64_t{out_bands} * channels,
                 {{"<KernelSize>", taps},
                  {"<Stride>", stride},
                  {"<PadLeft>", before},
                  {"<PadRight>", after},
                  {"<Bands>", bands_},
                  {"<BandKernelSize>", taps},
                  {"<BandStride>", stride},
                  {"<PadLow>", before},
                  {"<PadHigh>", after},
                  {"<Groups>", groups}},
                 {{"weights", filters}, {"bias", BiasOf(name, channels, /*has_bias=*/true)}});
    bands_ = out_bands;
  }

  void AddSubsampling() {
    const int channels = config_.Get("subsampling_conv_channels", 256);
    const int taps = config_.Get("subsampling_conv_kernel_size", 3);
    const int stride = config_.Get("subsampling_conv_stride", 2);
    if (stride == 0) config_.Refuse("subsampling_conv_stride", "1 or more");
    if (Streams() && stride > taps)
      config_.Refuse("subsampling_conv_stride", "at most subsampling_conv_kernel_size");
    const auto factor = static_cast<unsigned>(config_.Get("subsampling_factor", 8));
    AddImageConvolution(SubsamplingName(0, /*is_pointwise=*/false), channels, taps, stride,
                        /*groups=*/1);
    AddActivation("subsampler_hidden_act", "relu");
    for (int stage = 1; stage + 1 < static_cast<int>(std::bit_width(factor)); ++stage) {
      AddImageConvolution(SubsamplingName(stage, /*is_pointwise=*/false), channels, taps, stride,
                          /*groups=*/channels);
      AddImageConvolution(SubsamplingName(stage, /*is_pointwise=*/true), channels, /*taps=*/1,
                          /*stride=*/1, /*groups=*/1);
      AddActivation("subsampler_hidden_act", "relu");
    }
    // PyTorch has each channel's bands together, and Linnet each band's channels.
    const Tensor matrix =
        weights_.Take("encoder.subsampling.linear.weight", {width_, builder_.Width()})
            .Reshape({width_, channels, bands_})
            .Transpose(1, 2)
            .Reshape({width_, builder_.Width()});
    const double scale = config_.Get("scale_input", true) ? std::sqrt(width_) : 1;
    builder_.AddLinear(matrix * scale,
                       BiasOf("encoder.subsampling.linear", width_, /*has_bias=*/true) * scale);
  }

  void AddFeedForward(const std::string& layer, const std::string& module) {
    StartResidual();
    AddLayerNorm(layer + "norm_" + module);
    AddLinear(layer + module + ".linear1", config_.Get("intermediate_size", 4096), has_biases_);
    AddActivation("hidden_act", "silu");
    AddLinear(layer + module + ".linear2", width_, has_biases_);
    EndResidual(0.5F);
  }

  void AddAttention(const std::string& layer) {
    const std::string name = layer + "self_attn.";
    const auto bias = [&](const char* which) {
      return weights_.Take(name + which, {heads_, width_ / heads_}).Reshape({-1});
    };
    StartResidual();
    AddLayerNorm(layer + "norm_self_att");
    AddJoinedLinear({name + "q_proj", name + "k_proj", name + "v_proj"}, width_, has_biases_);
    // The window counts the frame itself.
    const int past = Streams() ? config_.Get("sliding_window", 71) - 1 : -1;
    builder_.Add("<RelativeAttention>", width_,
                 {{"<Heads>", heads_}, {"<ChunkSize>", chunk_size_}, {"<Past>", past}},
                 {{"projection", weights_.Take(name + "relative_k_proj.weight", {width_, width_})},
                  {"content_bias", bias("bias_u")},
                  {"position_bias", bias("bias_v")}});
    AddLinear(name + "o_proj", width_, has_biases_);
    EndResidual();
  }

  void AddBatchNorm(const std::string& name) {
    std::map<std::string, Tensor> norm = NormValues(name);
    for (const char* statistic : {"running_mean", "running_var"})
      norm[statistic] = weights_.Take(name + "." + statistic, {width_});
    weights_.Ignore(name + ".num_batches_tracked");
    builder_.Add("<BatchNorm>", width_, {{"<Epsilon>", kUsualEpsilon}}, norm);
  }

  void AddConvolutionModule(const std::string& layer) {
    const std::string name = layer + "conv.";
    const bool has_bias = config_.Get("convolution_bias", true);
    const auto add_pointwise = [&](const std::string& module, int64_t outputs) {
      builder_.AddLinear(
          weights_.Take(name + module + ".weight", {outputs, width_, 1}).Reshape({outputs, width_}),
          has_bias ? BiasOf(name + module, outputs, has_bias) : Tensor());
    };
    const int taps = config_.Get("conv_kernel_size", 9);
    if (taps % 2 == 0 && !Streams()) config_.Refuse("conv_kernel_size", "an odd number");
    const int future = Streams() ? 0 : taps / 2;
    StartResidual();
    AddLayerNorm(layer + "norm_conv");
    add_pointwise("pointwise_conv1", int64_t{2} * width_);
    builder_.Add("<Glu>", width_);
    AddConvolution(
        weights_.Take(name + "depthwise_conv.weight", {width_, 1, taps}),
        BiasOf(name + "depthwise_conv", width_, has_bias),
        {{"<Groups>", width_}, {"<PadLeft>", taps - 1 - future}, {"<PadRight>", future}});
    if (Streams()) {
      AddLayerNorm(name + "norm");
    } else {
      AddBatchNorm(name + "norm");
    }
    AddActivation("hidden_act", "silu");
    add_pointwise("pointwise_conv2", width_);
    EndResidual();
  }

  int chunk_size_;
  int bands_;  // Of the latest layer.
  int width_;
  int heads_;
  bool has_biases_;
};

}  // namespace

NnetBuilder ReadConformer(const JsonFile& config, FolderWeights& weights, int bands,
                          int chunk_size) {
  return ConformerReader(config, weights, bands, chunk_size).Read();
}

FrontendOptions ReadConformerFrontend(const std::filesystem::path& folder, bool streams) {
  const JsonFile settings = FeatureSettings(folder);
  const std::string extractor =
      streams ? "NemotronAsrStreamingFeatureExtractor" : "ParakeetFeatureExtractor";
  if (settings.Get("feature_extractor_type", extractor) != extractor)
    settings.Refuse("feature_extractor_type", extractor);
  FrontendOptions options =
      CentredLogMel(settings.Get("sampling_rate", 16000), settings.Get("win_length", 400),
                    settings.Get("n_fft", 512), settings.Get("hop_length", 160),
                    settings.Get("feature_size", 80));
  // This window starts at 0, so it is no matter that pre-emphasis starts again in each frame.
  options.window_type = "hanning";
  const bool has_none = settings.All().value("preemphasis", nlohmann::json(1)).is_null();
  options.preemphasis_coefficient = has_none ? 0 : settings.Get("preemphasis", 0.97F);
  options.pad_after_preemphasis = true;
  options.log_offset = 0x1p-24F;
  options.log_floor = 0;
  if (!streams) {
    options.subtract_mean = options.divide_by_deviation = options.sample_deviation = true;
    options.variance_epsilon = 1e-5F;
  }
  options.Check();
  return options;
}

Symbols ReadConformerPieces(const std::filesystem::path& folder, int size, int blank) {
  TokenizerFile file(folder, "Metaspace");
  const bool is_in_order = !file.merged.empty() && !file.MergeOutOfOrder();
  const auto cutting = is_in_order ? Symbols::Cutting::kByMerges : Symbols::Cutting::kFewestPieces;
  for (const int64_t token : file.special) {
    std::string& name = file.names[token];
    name = fmt::format("{}{}>", Symbols::kSilent, Join(Split(name, "<>"), ""));
  }
  file.names[blank] = Symbols::kBlank;
  std::vector<std::string> names;
  for (int token = 0; token < size; ++token) {
    Require(!file.names[token].empty(), "tokenizer.json has no token for output {} of {}", token,
            size);
    names.push_back(file.names[token]);
  }
  return WithContext("tokenizer.json",
                     [&] { return Symbols(names, Symbols::Spacing::kByNames, cutting); });
}

}  // namespace linnet
