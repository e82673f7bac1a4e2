// Writes Whisper back as a folder of Hugging Face's transformers.
#include <unistd.h>

#include "linnet/base/text.h"
#include "linnet/interop/hub/families.h"
#include "linnet/interop/hub/import.h"
#include "linnet/interop/safetensors.h"
#include "linnet/nnet/contents.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using nlohmann::json;

/// Walks through an encoder or a decoder, and names its tensors and sizes.
class WhisperWalker {
 public:
  /// The components are those of the model from `first` up to `end`.
  WhisperWalker(const Model& model, int first, int end, std::string part, Safetensors& file,
                json& config)
      : model_(model),
        next_(first),
        end_(end),
        part_(std::move(part)),
        file_(file),
        config_(config) {}

  void WalkEncoder() {
    for (const std::string name : {"conv1", "conv2"}) {
      const ComponentContents layer = Next("<Convolution>");
      const Tensor filters = ValueOf(layer, "weights");
      Add(name + ".weight",
          filters.Reshape({layer.Get<int>("<KernelSize>"), -1, filters.Size(1)}).Transpose(0, 2));
      Add(name + ".bias", ValueOf(layer, "bias")[0]);
      Next("<Gelu>");
    }
    WalkLayers("max_source_positions", nullptr);
  }

  /// Returns the alignment heads.
  json WalkDecoder() {
    const Tensor table = ValueOf(Next("<Embedding>"), "table");
    Add("embed_tokens.weight", table);
    config_["vocab_size"] = table.Size(0);
    config_["d_model"] = table.Size(1);
    json heads = json::array();
    WalkLayers("max_target_positions", &heads);
    return heads;
  }

 private:
  ComponentContents Next(std::string_view marker) {
    // It does nothing outside training.
    while (next_ < end_ && model_.GetComponent(next_).GetFusion().passes_through) ++next_;
    Require(next_ < end_, "the {} ends, where Whisper's has {}", part_, marker);
    const Component& component = model_.GetComponent(next_);
    Require(component.Marker() == marker, "found {}, where Whisper has {}",
            ComponentLabel(next_, component.Marker()), marker);
    ++next_;
    return ComponentContents(component);
  }
  std::string_view NextMarker() const {
    return next_ < end_ ? model_.GetComponent(next_).Marker() : "";
  }

  static Tensor ValueOf(const ComponentContents& layer, const std::string& name) {
    return TensorFrom(layer.matrices.at(name));
  }
  void Add(const std::string& name, const Tensor& tensor) {
    file_.tensors.push_back({fmt::format("model.{}.{}", part_, name), tensor});
  }

  void AddNorm(const std::string& name) {
    const ComponentContents layer = Next("<LayerNorm>");
    Add(name + ".weight", ValueOf(layer, "scale")[0]);
    Add(name + ".bias", ValueOf(layer, "bias")[0]);
  }

  /// Cuts a layer into equal modules. A bias of the keys changes no output, and Whisper has none.
  void AddLinears(const ComponentContents& layer, const std::string& prefix,
                  const std::vector<std::string>& modules) {
    const Tensor weights = ValueOf(layer, "linearity");
    Require(weights.Size(0) % std::ssize(modules) == 0, "found {}, where Whisper has {}{}",
            ComponentLabel(next_ - 1, model_.GetComponent(next_ - 1).Marker()), prefix, modules[0]);
    const Tensor parts = weights.Reshape({std::ssize(modules), -1, weights.Size(1)});
    const Tensor biases = ValueOf(layer, "bias").Reshape({std::ssize(modules), -1});
    for (int64_t index = 0; index < std::ssize(modules); ++index) {
      Add(prefix + modules[index] + ".weight", parts[index]);
      if (modules[index] != "k_proj") Add(prefix + modules[index] + ".bias", biases[index]);
    }
  }

  void AddResidual(const std::string& norm, const std::string& last, FunctionRef<void()> middle) {
    const auto kept = Next("<Keep>").Get<std::string>("<As>");
    AddNorm(norm);
    middle();
    AddLinears(Next("<AffineTransform>"), "", {last});
    const auto added = Next("<Add>").Get<std::string>("<From>");
    Require(added == kept, "found {} from {}, where Whisper adds its block's input",
            ComponentLabel(next_ - 1, "<Add>"), Quoted(added));
  }

  void AddActivation() {
    static const std::map<std::string_view, std::string> names = {
        {"<Gelu>", "gelu"}, {"<RectifiedLinear>", "relu"}, {"<Silu>", "silu"}};
    const std::string_view marker = names.contains(NextMarker()) ? NextMarker() : "<Gelu>";
    const bool by_tanh = Next(marker).Get<std::string>("<Approximation>") == "tanh";
    config_["activation_function"] = by_tanh ? "gelu_new" : names.at(marker);
  }

  /// Only a decoder has `alignment_heads`.
  void WalkLayers(const std::string& positions_key, json* alignment_heads) {
    const Tensor positions = ValueOf(Next("<Positions>"), "table");
    Add("embed_positions.weight", positions);
    config_[positions_key] = positions.Size(0);
    int count = 0;
    for (; NextMarker() == "<Keep>"; ++count) {
      const std::string layer = fmt::format("layers.{}.", count);
      AddResidual(layer + "self_attn_layer_norm", layer + "self_attn.out_proj", [&] {
        AddLinears(Next("<AffineTransform>"), layer + "self_attn.", {"q_proj", "k_proj", "v_proj"});
        config_[part_ + "_attention_heads"] = Next("<Attention>").Get<int>("<Heads>");
      });
      if (alignment_heads != nullptr) {
        AddResidual(layer + "encoder_attn_layer_norm", layer + "encoder_attn.out_proj", [&] {
          AddLinears(Next("<AffineTransform>"), layer + "encoder_attn.", {"q_proj"});
          const ComponentContents cross = Next("<CrossAttention>");
          AddLinears(cross, layer + "encoder_attn.", {"k_proj", "v_proj"});
          for (const int head : cross.Get<std::vector<int>>("<AlignmentHeads>"))
            alignment_heads->push_back({count, head});
        });
      }
      AddResidual(layer + "final_layer_norm", layer + "fc2", [&] {
        const ComponentContents first = Next("<AffineTransform>");
        AddLinears(first, layer, {"fc1"});
        config_[part_ + "_ffn_dim"] = first.matrices.at("linearity").NumRows();
        AddActivation();
      });
    }
    config_[part_ + "_layers"] = count;
    AddNorm("layer_norm");
    Require(next_ == end_, "found {} after the {}'s last <LayerNorm>", NextMarker(), part_);
  }

  const Model& model_;
  int next_;
  int end_;
  std::string part_;
  Safetensors& file_;
  json& config_;
};

json GenerationOf(const Decoder& decoder) {
  json generation = {{"decoder_start_token_id", decoder.start},
                     {"bos_token_id", decoder.end},
                     {"eos_token_id", decoder.end},
                     {"pad_token_id", decoder.end},
                     {"no_timestamps_token_id", decoder.no_timestamps},
                     {"suppress_tokens", decoder.suppress},
                     {"begin_suppress_tokens", decoder.suppress_first},
                     {"is_multilingual", decoder.IsMultilingual()},
                     {"max_length", decoder.MostTokens()}};
  if (decoder.previous != Decoder::kNoToken) generation["prev_sot_token_id"] = decoder.previous;
  if (decoder.latest_first_timestamp >= 0)
    generation["max_initial_timestamp_index"] = decoder.latest_first_timestamp;
  for (const int token : decoder.languages)
    generation["lang_to_id"][decoder.tokens.NameOf(token)] = token;
  if (decoder.IsMultilingual()) generation["task_to_id"]["transcribe"] = decoder.transcribe;
  if (decoder.translate != Decoder::kNoToken)
    generation["task_to_id"]["translate"] = decoder.translate;
  return generation;
}

json TokenizerOf(const Decoder& decoder) {
  const BytePieces& tokens = decoder.tokens;
  const BytePieceEncoder encoder(tokens);
  json vocabulary = json::object();
  json merges = json::array();
  json added = json::array();
  for (int token = 0; token < tokens.Size(); ++token) {
    const std::string& name = tokens.NameOf(token);
    if (token <= decoder.end) vocabulary[name] = token;
    if (token >= decoder.end) {
      const bool is_special = tokens.IsSpecial(token) && token < decoder.FirstTimestamp();
      added.push_back({{"id", token},
                       {"content", name},
                       {"special", is_special},
                       {"normalized", !is_special},
                       {"single_word", false},
                       {"lstrip", false},
                       {"rstrip", false}});
    } else if (const std::vector<std::string> parts = encoder.Parts(name, token);
               parts.size() == 2) {
      merges.push_back(Join(parts, " "));
    }
  }
  const json byte_level = {{"type", "ByteLevel"},
                           {"add_prefix_space", false},
                           {"trim_offsets", true},
                           {"use_regex", true}};
  return {{"version", "1.0"},
          {"added_tokens", added},
          {"pre_tokenizer", byte_level},
          {"decoder", byte_level},
          {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}}};
}

json TokenizerSettingsOf(const Decoder& decoder) {
  json settings = {{"tokenizer_class", "WhisperTokenizer"},
                   {"processor_class", "WhisperProcessor"},
                   {"add_prefix_space", false}};
  for (const char* role : {"bos_token", "eos_token", "pad_token", "unk_token"})
    settings[role] = decoder.tokens.NameOf(decoder.end);
  for (int token = decoder.end + 1; token < decoder.FirstTimestamp(); ++token)
    settings["additional_special_tokens"].push_back(decoder.tokens.NameOf(token));
  return settings;
}

json FeatureSettingsOf(const FrontendOptions& frontend) {
  return {{"feature_extractor_type", "WhisperFeatureExtractor"},
          {"processor_class", "WhisperProcessor"},
          {"feature_size", frontend.Dim()},
          {"sampling_rate", std::lround(frontend.sample_frequency)},
          {"n_fft", frontend.FftSize()},
          {"hop_length", frontend.ShiftSamples()},
          {"chunk_length", std::lround(frontend.least_seconds)}};
}

/// The options that decide a component's outputs, as text.
class DecisiveOptions final : public Fields {
 public:
  explicit DecisiveOptions(const Component& component) {
    writer_.WriteToken(component.Marker());
    // The walk has checked the residual branches, whose names are free.
    const Wiring::Kind wiring = component.GetWiring().kind;
    is_residual_ = wiring == Wiring::Kind::kKeep || wiring == Wiring::Kind::kJoin;
    component.Inspect(*this);
  }
  const std::string& Text() const { return output_.Text(); }

 private:
  void Visit(const Setting& option) override {
    if (!option.IsWritten() || option.name.ends_with("LearnRateCoef>") ||
        option.name == "<MaxNorm>" || option.name == "<AlignmentHeads>")
      return;
    if (is_residual_ && (option.name == "<As>" || option.name == "<From>")) return;
    writer_.WriteToken(option.name);
    TaggedValues::WriteValue(writer_, option.target);
  }

  bool is_residual_ = false;
  Output output_;
  Writer writer_{output_, /*binary=*/false};
};

std::string TextOf(const FrontendOptions& frontend) {
  Output output;
  Writer writer(output, /*binary=*/false);
  frontend.Write(writer);
  return output.Text();
}

/// A folder has no place for most options, so an edit of one would be lost.
void RequireSameArchitecture(const Model& model, const Model& exported) {
  Require(TextOf(model.CheckedFrontend()) == TextOf(exported.CheckedFrontend()),
          "its <Frontend> is not Whisper's");
  for (int index = 0, other = 0; index < model.NumComponents(); ++index) {
    const Component& component = model.GetComponent(index);
    if (component.GetFusion().passes_through) continue;
    const DecisiveOptions own(component);
    const DecisiveOptions whispers(exported.GetComponent(other++));
    Require(own.Text() == whispers.Text(), "found component {} {}where Whisper has {}", index + 1,
            own.Text(), Trim(whispers.Text()));
  }
}

void WriteWhisperFiles(const Model& model, const std::filesystem::path& folder) {
  const Decoder& decoder = model.CheckedDecoder();
  json config = {{"model_type", "whisper"},
                 {"architectures", {"WhisperForConditionalGeneration"}},
                 {"dtype", "float32"},
                 {"num_mel_bins", model.nnet.InputDim()},
                 {"begin_suppress_tokens", nullptr}};
  json generation = GenerationOf(decoder);
  for (const char* key : {"decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id"})
    config[key] = generation[key];
  Safetensors weights{.metadata = {{"format", "pt"}}};
  const int split = model.nnet.NumComponents();
  WhisperWalker(model, 0, split, "encoder", weights, config).WalkEncoder();
  generation["alignment_heads"] =
      WhisperWalker(model, split, model.NumComponents(), "decoder", weights, config).WalkDecoder();
  weights.Write(folder / "model.safetensors");
  const auto write = [&](std::string_view name, const json& values) {
    Output output((folder / name).native());
    output.Write(values.dump(2) + "\n");
    output.Close();
  };
  write("config.json", config);
  write("generation_config.json", generation);
  write("preprocessor_config.json", FeatureSettingsOf(model.CheckedFrontend()));
  write("tokenizer.json", TokenizerOf(decoder));
  write("tokenizer_config.json", TokenizerSettingsOf(decoder));
}

}  // namespace

void ExportHuggingFace(const Model& model, const std::filesystem::path& folder) try {
  namespace fs = std::filesystem;
  fs::path target = fs::weakly_canonical(fs::absolute(folder));
  if (!target.has_filename()) target = target.parent_path();
  Require(!fs::exists(target) || (fs::is_directory(target) && fs::is_empty(target)),
          "{} exists, expected a new or empty folder", folder.native());
  const fs::path draft = fmt::format("{}.{}.tmp", target.native(), getpid());
  Require(fs::create_directory(draft), "{} is in the way", draft.native());
  try {
    WithContext("only Whisper's own architecture can be exported", [&] {
      WriteWhisperFiles(model, draft);
      RequireSameArchitecture(model, ImportHuggingFace(draft));
    });
    fs::rename(draft, target);
  } catch (...) {
    fs::remove_all(draft);
    throw;
  }
} catch (const std::filesystem::filesystem_error& error) {
  throw Error("cannot write {}: {}", folder.native(), error.code().message());
}

}  // namespace linnet
