// wav2vec 2.0 (Baevski et al., 2020) and HuBERT (Hsu et al., 2021), which share their layers.
#include <algorithm>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/interop/hub/ctc-vocabulary.h"
#include "linnet/interop/hub/families.h"
#include "linnet/interop/hub/folder.h"
#include "linnet/interop/hub/layer-reader.h"
#include "linnet/interop/hub/layer-sum.h"
#include "linnet/interop/hub/wav2vec2-heads.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

/// Whether a setting is read here, or is known to change nothing in these models' outputs.
bool IsKnownToWav2Vec2(const std::string& key) {
  static const std::vector<std::string> names = Split(
      "conv_dim conv_kernel conv_stride conv_bias feat_extract_norm "
      "feat_extract_activation feat_proj_layer_norm hidden_size hidden_act intermediate_size "
      "num_hidden_layers num_attention_heads num_conv_pos_embeddings num_conv_pos_embedding_groups "
      "do_stable_layer_norm layer_norm_eps vocab_size num_feat_extract_layers "
      "classifier_proj_size use_weighted_layer_sum tie_last_hidden_states problem_type "
      "xvector_output_dim "
      // For training, and for adapters that are switched off.
      "apply_spec_augment num_negatives finetuning_task "
      "contrastive_logits_temperature diversity_loss_weight freeze_feat_extract_train "
      "no_mask_channel_overlap no_mask_time_overlap output_hidden_size adapter_kernel_size "
      "adapter_stride num_adapter_layers");
  const auto has = [&](std::string_view part) { return key.find(part) != std::string::npos; };
  return std::ranges::count(names, key) > 0 || has("codevector") || key.starts_with("mask_") ||
         key.starts_with("ctc_") || key.starts_with("tdnn_");
}

/// Whether a sum of the layers takes the last one after the encoder's final normalisation, which
/// only the large style has. transformers did so before 5.16, and does not since. The head's
/// weights suit what they were trained on, so this goes by the version that saved them.
bool SumsNormalizedLastLayer(const JsonFile& config) {
  const std::string setting = "tie_last_hidden_states";
  if (!config.All().value(setting, nlohmann::json()).is_null()) return config.Get(setting, false);
  const auto parts = Split(config.Get<std::string>("transformers_version", ""), ".");
  const auto major = parts.size() >= 2 ? ParseNumber<int>(parts[0]) : std::nullopt;
  const auto minor = parts.size() >= 2 ? ParseNumber<int>(parts[1]) : std::nullopt;
  if (!major || !minor) {
    config.Refuse("transformers_version",
                  "a version such as 4.57.0, because use_weighted_layer_sum changed its meaning in "
                  "5.16");
  }
  const bool is_older = std::pair(*major, *minor) < std::pair(5, 16);
  LINNET_LOG(
      "The sum of layers takes the last one {} its normalisation, as transformers {}.{} does. For "
      "a "
      "model that was trained {} 5.16, set \"{}\": {} in config.json.",
      is_older ? "after" : "before", *major, *minor, is_older ? "since" : "before", setting,
      !is_older);
  return is_older;
}

class Wav2Vec2Reader : LayerReader {
 public:
  Wav2Vec2Reader(const JsonFile& config, FolderWeights& weights)
      : LayerReader(config, weights, /*input_dim=*/1),
        width_(config.Get("hidden_size", 768)),
        epsilon_(config.Get("layer_norm_eps", 1e-5F)),
        norms_first_(config.Get("do_stable_layer_norm", false)) {}

  /// It ends in the last layer's output, or else in a weighted sum of all the layers'.
  NnetBuilder Read(bool sums_layers) && {
    AddFeatureEncoder();
    if (config_.Get("feat_proj_layer_norm", true))
      AddLayerNorm("feature_projection.layer_norm", epsilon_);
    AddLinear("feature_projection.projection", width_);
    AddPositions();
    if (!norms_first_) AddLayerNorm("encoder.layer_norm", epsilon_);
    const int layers = config_.Get("num_hidden_layers", 12);
    std::optional<LayerSum> sum;
    // Its terms are the input of each layer, and the output of the last.
    if (sums_layers) sum.emplace(weights_.Take("layer_weights", {int64_t{layers} + 1}));
    for (int index = 0; index < layers; ++index) {
      if (sum) sum->AddTerm(builder_);
      AddTransformerLayer(fmt::format("encoder.layers.{}.", index));
    }
    if (norms_first_ && sum && !SumsNormalizedLastLayer(config_)) {
      weights_.Ignore("encoder.layer_norm.");
    } else if (norms_first_) {
      AddLayerNorm("encoder.layer_norm", epsilon_);
    }
    if (sum) sum->AddTerm(builder_);
    return std::move(builder_);
  }

 private:
  // PyTorch's default, which the feature encoder keeps whatever the settings say.
  static constexpr float kFeatureEpsilon = 1e-5F;

  void AddFeatureEncoder() {
    const auto channels = config_.Get("conv_dim", std::vector(7, 512));
    const auto taps = config_.Get("conv_kernel", std::vector{10, 3, 3, 3, 3, 2, 2});
    const auto strides = config_.Get("conv_stride", std::vector{5, 2, 2, 2, 2, 2, 2});
    if (taps.size() != channels.size() || strides.size() != channels.size())
      config_.Refuse("conv_dim", "as many sizes as conv_kernel and conv_stride have");
    const auto norm = config_.Get<std::string>("feat_extract_norm", "group");
    if (norm != "group" && norm != "layer") config_.Refuse("feat_extract_norm", "group or layer");
    for (size_t index = 0; index < channels.size(); ++index) {
      const std::string name = fmt::format("feature_extractor.conv_layers.{}.", index);
      const int outputs = channels[index];
      const Tensor filters =
          weights_.Take(name + "conv.weight", {outputs, builder_.Width(), taps[index]});
      const Tensor bias = config_.Get("conv_bias", false)
                              ? weights_.Take(name + "conv.bias", {outputs})
                              : Tensor::Zeros({outputs}, DType::kFloat32, Device::Cpu());
      AddConvolution(filters, bias, {{"<Stride>", strides[index]}});
      if (norm == "layer") {
        AddLayerNorm(name + "layer_norm", kFeatureEpsilon);
      } else if (index == 0) {
        builder_.Add("<GroupNorm>", outputs,
                     {{"<Groups>", outputs}, {"<Epsilon>", kFeatureEpsilon}},
                     NormValues(name + "layer_norm"));
      }
      AddActivation("feat_extract_activation", "gelu");
    }
  }

  /// A wide convolution, which is stored as a length and a direction for each tap (weight norm).
  void AddPositions() {
    const int taps = config_.Get("num_conv_pos_embeddings", 128);
    const int groups = config_.Get("num_conv_pos_embedding_groups", 16);
    if (groups == 0) config_.Refuse("num_conv_pos_embedding_groups", "1 or more");
    const std::string name = "encoder.pos_conv_embed.conv.";
    const bool is_older = weights_.Has(name + "weight_g");
    const Tensor lengths = weights_.Take(
        name + (is_older ? "weight_g" : "parametrizations.weight.original0"), {1, 1, taps});
    const Tensor directions =
        weights_
            .Take(name + (is_older ? "weight_v" : "parametrizations.weight.original1"),
                  {width_, width_ / groups, taps})
            .To(DType::kFloat64);
    const Tensor norms = (directions * directions).Sum(0, true).Sum(1, true).Sqrt();
    StartResidual();
    AddConvolution(directions * (lengths / norms), weights_.Take(name + "bias", {width_}),
                   {{"<Groups>", groups}, {"<PadLeft>", taps / 2}, {"<PadRight>", (taps - 1) / 2}});
    AddActivation("feat_extract_activation", "gelu");
    EndResidual();
  }

  void AddTransformerLayer(const std::string& name) {
    const auto residual = [&](const std::string& norm, auto add_layers) {
      StartResidual();
      if (norms_first_) AddLayerNorm(name + norm, epsilon_);
      add_layers();
      EndResidual();
      if (!norms_first_) AddLayerNorm(name + norm, epsilon_);
    };
    residual("layer_norm", [&] {
      const std::string attention = name + "attention.";
      AddJoinedLinear({attention + "q_proj", attention + "k_proj", attention + "v_proj"}, width_);
      builder_.Add("<Attention>", width_, {{"<Heads>", config_.Get("num_attention_heads", 12)}});
      AddLinear(attention + "out_proj", width_);
    });
    residual("final_layer_norm", [&] {
      AddLinear(name + "feed_forward.intermediate_dense", config_.Get("intermediate_size", 3072));
      AddActivation("hidden_act", "gelu");
      AddLinear(name + "feed_forward.output_dense", width_);
    });
  }

  int width_;
  float epsilon_;
  bool norms_first_;
};

FrontendOptions ReadSampleFrontend(const std::filesystem::path& folder) {
  const JsonFile settings = FeatureSettings(folder);
  if (settings.Get("feature_size", 1) != 1) settings.Refuse("feature_size", "1, for samples");
  FrontendOptions options{.type = "samples"};
  options.Complete([](std::string_view /*flag*/) { return false; });
  options.sample_frequency = settings.Get("sampling_rate", FrontendOptions::kDefaultRate);
  options.subtract_mean = options.divide_by_deviation = settings.Get("do_normalize", true);
  options.Check();
  return options;
}

}  // namespace

Model ImportWav2Vec2(const std::filesystem::path& folder, const JsonFile& config) {
  config.RefuseUnknown(IsKnownToWav2Vec2);
  const FrontendOptions frontend = ReadSampleFrontend(folder);
  const std::optional<Wav2Vec2Head> head = Wav2Vec2HeadOf(config);
  // The other classes ignore this setting.
  const bool sums_layers = head && config.Get("use_weighted_layer_sum", false);

  FolderWeights weights(folder);
  weights.DropPrefix(config.Get<std::string>("model_type", "") + ".");
  // These serve only in pre-training, or to mask frames in training.
  for (const char* prefix : {"masked_spec_embed", "quantizer.", "project_q.", "project_hid."})
    weights.Ignore(prefix);
  Model model;
  AtPosition(folder.native(), [&] {
    NnetBuilder builder = Wav2Vec2Reader(config, weights).Read(sums_layers);
    if (head) {
      model = AddWav2Vec2Head(*head, config, weights, std::move(builder));
    } else {
      if (weights.Has("lm_head.weight")) {
        const int size = config.Get("vocab_size", 32);
        builder.AddLinear(weights.Take("lm_head.weight", {size, builder.Width()}),
                          weights.Take("lm_head.bias", {size}));
        builder.Add("<LogSoftmax>", size);
        model.symbols = ReadCtcVocabulary(folder, size, config.Get("pad_token_id", 0));
      }
      model.nnet = std::move(builder.nnet);
    }
    weights.RequireAllTaken();
  });
  model.frontend = frontend;
  return model;
}

}  // namespace linnet
