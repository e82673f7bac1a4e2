// Whisper (Radford et al., 2022): a Transformer's encoder and decoder.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "linnet/base/text.h"
#include "linnet/interop/hub/families.h"
#include "linnet/interop/hub/layer-reader.h"
#include "linnet/interop/hub/log-mel.h"
#include "linnet/interop/hub/tokenizer-file.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

bool IsKnownToWhisper(const std::string& key) {
  static const std::vector<std::string> names = Split(
      "d_model encoder_layers encoder_attention_heads encoder_ffn_dim decoder_layers "
      "decoder_attention_heads decoder_ffn_dim activation_function num_mel_bins vocab_size "
      "max_source_positions max_target_positions tie_word_embeddings "
      // These change nothing, or generation_config.json has them.
      "is_encoder_decoder num_hidden_layers init_std max_length forced_decoder_ids suppress_tokens "
      "begin_suppress_tokens apply_spec_augment median_filter_width classifier_proj_size "
      "use_weighted_layer_sum");
  return std::ranges::count(names, key) > 0 || key.starts_with("mask_");
}

/// For each layer of the decoder, the heads whose attention follows the audio.
using HeadsByLayer = std::vector<std::vector<int>>;

HeadsByLayer AlignmentHeads(const JsonFile& generation, int layers, int heads) {
  HeadsByLayer listed(layers);
  bool all_exist = true;
  HeadsByLayer pairs = generation.Get("alignment_heads", HeadsByLayer{{-1}});
  std::erase(pairs, std::vector{-1});
  for (const std::vector<int>& pair : pairs) {
    all_exist = all_exist && pair.size() == 2 && pair[0] < layers && pair[1] < heads;
    if (all_exist && std::ranges::count(listed[pair[0]], pair[1]) == 0)
      listed[pair[0]].push_back(pair[1]);
  }
  if (all_exist && !pairs.empty()) return listed;
  // A distilled model may still list its teacher's. The later layers follow the audio best.
  HeadsByLayer later(layers);
  for (int layer = layers / 2; layer < layers; ++layer) {
    later[layer].resize(heads);
    std::iota(later[layer].begin(), later[layer].end(), 0);
  }
  return later;
}

class WhisperReader : LayerReader {
 public:
  /// `part` is encoder or decoder.
  WhisperReader(const JsonFile& config, FolderWeights& weights, std::string part, int input_dim)
      : LayerReader(config, weights, input_dim),
        part_(std::move(part)),
        width_(config.Get("d_model", 384)),
        layers_(config.Get(part_ + "_layers", 4)),
        heads_(config.Get(part_ + "_attention_heads", 6)) {}

  Nnet ReadEncoder() && {
    for (const int stride : {1, 2}) {
      const std::string name = fmt::format("encoder.conv{}", stride);
      AddConvolution(weights_.Take(name + ".weight", {width_, builder_.Width(), 3}),
                     BiasOf(name, width_, /*has_bias=*/true),
                     {{"<Stride>", stride}, {"<PadLeft>", 1}, {"<PadRight>", 1}});
      builder_.Add("<Gelu>", width_);
    }
    // They are sinusoids, which are never trained.
    AddPositions(config_.Get("max_source_positions", 1500), /*learn_rate_coef=*/0);
    for (int layer = 0; layer < layers_; ++layer) {
      AddSelfAttention(layer, /*future=*/-1);
      AddFeedForward(layer);
    }
    return Finish();
  }

  Nnet ReadDecoder(const JsonFile& generation) && {
    const int tokens = config_.Get("vocab_size", 51865);
    const Tensor table = weights_.Take("decoder.embed_tokens.weight", {tokens, width_});
    builder_.Add("<Embedding>", width_, {{"<Size>", tokens}}, {{"table", table}});
    if (weights_.Has("proj_out.weight")) {
      const Tensor difference = weights_.Take("proj_out.weight", {tokens, width_}) - table;
      Require(SumOfSquares(difference.AsMatrix()) == 0,
              "found proj_out.weight, expected the decoder's embeddings in its place");
      weights_.ModuleOfTaken();  // It is no part of the next component.
    }
    AddPositions(config_.Get("max_target_positions", 448), /*learn_rate_coef=*/1);
    Require(heads_ <= width_ && layers_ < kLargestDim, "found {} layers of {} heads, for {} values",
            layers_, heads_, width_);
    const HeadsByLayer alignment_heads = AlignmentHeads(generation, layers_, heads_);
    for (int layer = 0; layer < layers_; ++layer) {
      AddSelfAttention(layer, /*future=*/0);
      AddCrossAttention(layer, alignment_heads[layer]);
      AddFeedForward(layer);
    }
    return Finish();
  }

 private:
  std::string NameIn(int layer, std::string_view module) const {
    return fmt::format("{}.layers.{}.{}", part_, layer, module);
  }

  void AddPositions(int count, float learn_rate_coef) {
    builder_.Add("<Positions>", width_, {{"<Size>", count}, {"<LearnRateCoef>", learn_rate_coef}},
                 {{"table", weights_.Take(part_ + ".embed_positions.weight", {count, width_})}});
  }

  /// Of some of an attention's projections, one after another. That of the keys has no bias.
  std::map<std::string, Tensor> Projections(const std::string& name, std::string_view letters) {
    std::vector<Tensor> matrices;
    std::vector<Tensor> biases;
    for (const char letter : letters) {
      const std::string module = fmt::format("{}.{}_proj", name, letter);
      matrices.push_back(weights_.Take(module + ".weight", {width_, width_}));
      biases.push_back(BiasOf(module, width_, /*has_bias=*/letter != 'k'));
    }
    return {{"linearity", Cat(matrices)}, {"bias", Cat(biases)}};
  }

  void AddSelfAttention(int layer, int future) {
    const std::string name = NameIn(layer, "self_attn");
    StartResidual();
    AddLayerNorm(name + "_layer_norm");
    builder_.Add("<AffineTransform>", int64_t{3} * width_, {}, Projections(name, "qkv"));
    builder_.Add("<Attention>", width_, {{"<Heads>", heads_}, {"<Future>", future}});
    AddLinear(name + ".out_proj", width_);
    EndResidual();
  }

  void AddCrossAttention(int layer, const std::vector<int>& alignment_heads) {
    const std::string name = NameIn(layer, "encoder_attn");
    StartResidual();
    AddLayerNorm(name + "_layer_norm");
    AddLinear(name + ".q_proj", width_);
    builder_.Add("<CrossAttention>", width_,
                 {{"<From>", std::string(Wiring::kEncoder)},
                  {"<FromDim>", width_},
                  {"<Heads>", heads_},
                  {"<AlignmentHeads>", alignment_heads}},
                 Projections(name, "kv"));
    AddLinear(name + ".out_proj", width_);
    EndResidual();
  }

  void AddFeedForward(int layer) {
    StartResidual();
    AddLayerNorm(NameIn(layer, "final_layer_norm"));
    AddLinear(NameIn(layer, "fc1"), config_.Get(part_ + "_ffn_dim", 1536));
    AddActivation("activation_function", "gelu");
    AddLinear(NameIn(layer, "fc2"), width_);
    EndResidual();
  }

  Nnet Finish() {
    AddLayerNorm(part_ + ".layer_norm");
    return std::move(builder_.nnet);
  }

  std::string part_;
  int width_;
  int layers_;
  int heads_;
};

WhisperFeatures ReadWhisperFeatures(const std::filesystem::path& folder) {
  const JsonFile settings = FeatureSettings(folder);
  if (settings.Get("dither", 0.0) != 0) settings.Refuse("dither", "0");
  if (settings.Get("padding_value", 0.0) != 0) settings.Refuse("padding_value", "0");
  const WhisperFeatures usual;
  return {settings.Get("feature_size", usual.bands), settings.Get("sampling_rate", usual.rate),
          settings.Get("n_fft", usual.fft_size), settings.Get("hop_length", usual.hop),
          settings.Get("chunk_length", usual.seconds)};
}

BytePieces ReadWhisperTokens(const std::filesystem::path& folder, int size, int first_timestamp) {
  TokenizerFile file(folder, "ByteLevel");
  std::vector<std::string> names(size);
  for (int token = 0; token < size; ++token) {
    // Older tokenizers leave the timestamps out.
    Require(file.names.contains(token) || token >= first_timestamp,
            "tokenizer.json has no token {} of {}", token, size);
    names[token] = file.names.contains(token)
                       ? file.names[token]
                       : fmt::format("<|{:.2f}|>", 0.02 * (token - first_timestamp));
    if (file.special.contains(token) && !names[token].starts_with("<|"))
      names[token] = "<|" + names[token] + "|>";
  }
  if (const std::optional<std::string> name = file.MergeOutOfOrder()) {
    throw Error(
        "tokenizer.json: found a merge that gives {}, expected them in the order of their tokens",
        Quoted(*name));
  }
  return BytePieces(std::move(names));
}

void ReadGeneration(const JsonFile& generation, Decoder& decoder) {
  const auto token = [&](const JsonFile& file, const std::string& key) {
    if (file.Get(key, Decoder::kNoToken) == Decoder::kNoToken) file.Refuse(key, "a token's number");
    return file.Get(key, 0);
  };
  const auto tokens = [&](const std::string& key) {
    std::vector<int> list = generation.Get(key, std::vector{Decoder::kNoToken});
    std::erase(list, Decoder::kNoToken);
    return list;
  };
  decoder.start = token(generation, "decoder_start_token_id");
  decoder.end = token(generation, "eos_token_id");
  decoder.no_timestamps = token(generation, "no_timestamps_token_id");
  decoder.previous = generation.Get("prev_sot_token_id", Decoder::kNoToken);
  decoder.latest_first_timestamp = generation.Get("max_initial_timestamp_index", -1);
  decoder.suppress = tokens("suppress_tokens");
  decoder.suppress_first = tokens("begin_suppress_tokens");
  if (!generation.Get("is_multilingual", generation.All().contains("lang_to_id"))) return;
  const JsonFile tasks = generation.Part("task_to_id");
  decoder.transcribe = token(tasks, "transcribe");
  decoder.translate = tasks.Get("translate", Decoder::kNoToken);
  const JsonFile languages = generation.Part("lang_to_id");
  for (const auto& item : languages.All().items())
    decoder.languages.push_back(token(languages, item.key()));
  std::ranges::sort(decoder.languages);
}

}  // namespace

FrontendOptions WhisperFeatures::ToFrontend() const {
  FrontendOptions options = CentredLogMel(rate, fft_size, fft_size, hop, bands);
  options.pad_mode = "reflect";
  options.least_seconds = static_cast<float>(seconds);
  options.log_floor = 1e-10F;
  options.dynamic_range = 80;
  // (log10(x) + 4) / 4
  options.log_scale = std::numbers::log10e_v<float> / 4;
  options.log_shift = 1;
  options.Check();
  return options;
}

Model ImportWhisper(const std::filesystem::path& folder, const JsonFile& config) {
  config.RefuseUnknown(IsKnownToWhisper);
  const JsonFile generation(folder / "generation_config.json", /*required=*/true);
  const WhisperFeatures features = ReadWhisperFeatures(folder);
  Decoder decoder;
  ReadGeneration(generation, decoder);
  FolderWeights weights(folder);
  weights.DropPrefix("model.");
  Model model;
  AtPosition(folder.native(), [&] {
    if (!config.Get("tie_word_embeddings", true)) config.Refuse("tie_word_embeddings", "true");
    model.frontend = features.ToFrontend();
    model.nnet = WhisperReader(config, weights, "encoder", features.bands).ReadEncoder();
    decoder.nnet = WhisperReader(config, weights, "decoder", 1).ReadDecoder(generation);
    weights.RequireAllTaken();
    decoder.tokens =
        ReadWhisperTokens(folder, decoder.Embedding().NumRows(), decoder.FirstTimestamp());
    decoder.Check();
    model.decoder = std::move(decoder);
    model.CheckedDecoder();
  });
  return model;
}

}  // namespace linnet
