// Parakeet with a transducer, with or without durations, and Nemotron, which streams.
#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/interop/hub/conformer.h"
#include "linnet/interop/hub/families.h"
#include "linnet/interop/hub/layer-reader.h"

namespace linnet {
namespace {

bool IsKnownToTransducer(const std::string& key) {
  static const std::vector<std::string> names = Split(
      "encoder_config vocab_size decoder_hidden_size num_decoder_layers hidden_act "
      "max_symbols_per_step is_encoder_decoder");
  return std::ranges::count(names, key) > 0;
}

bool IsKnownToTdt(const std::string& key) { return IsKnownToTransducer(key) || key == "durations"; }

class TransducerReader : LayerReader {
 public:
  TransducerReader(const JsonFile& config, FolderWeights& weights)
      : LayerReader(config, weights, 1), width_(config.Get("decoder_hidden_size", 640)) {}

  Nnet FinishEncoder(NnetBuilder encoder) {
    builder_ = std::move(encoder);
    AddLinear("encoder_projector", width_);
    return std::move(builder_.nnet);
  }

  Nnet ReadPredictor(int symbols) {
    builder_ = NewBuilder(1);
    builder_.Add("<Embedding>", width_, {{"<Size>", symbols}},
                 {{"table", weights_.Take("decoder.embedding.weight", {symbols, width_})}});
    for (int layer = 0; layer < config_.Get("num_decoder_layers", 2); ++layer) AddLstm(layer);
    AddLinear("decoder.decoder_projector", width_);
    return std::move(builder_.nnet);
  }

  Nnet ReadJoiner(int64_t outputs) {
    builder_ = NewBuilder(width_);
    AddActivation("hidden_act", "relu");
    AddLinear("joint.head", outputs);
    return std::move(builder_.nnet);
  }

 private:
  void AddLstm(int layer) {
    const int64_t gates = int64_t{4} * width_;
    std::map<std::string, Tensor> values;
    for (const std::string_view part : {"weight_ih", "weight_hh", "bias_ih", "bias_hh"}) {
      const Sizes shape = part.starts_with("weight") ? Sizes{gates, width_} : Sizes{gates};
      values[std::string(part)] =
          weights_.Take(fmt::format("decoder.lstm.{}_l{}", part, layer), shape);
    }
    builder_.Add("<Lstm>", width_, {}, values);
  }

  int width_;
};

std::vector<int> ReadDurations(const JsonFile& config) {
  const std::vector<int> durations = config.Get("durations", std::vector{0, 1, 2, 3, 4});
  bool counts_up = !durations.empty();
  for (int index = 0; const int duration : durations) counts_up = counts_up && duration == index++;
  if (!counts_up) {
    config.Refuse("durations",
                  "0, 1, 2 and so on; transformers decodes other lists differently from how it "
                  "trains them");
  }
  return durations;
}

int ReadMostPerRow(const JsonFile& config, bool has_durations) {
  // With durations, transformers applies the setting only to the whole recording. A stream needs a
  // limit for each row, so it gets one that only a loop reaches.
  constexpr int kMostWithDurations = 40;
  const int most = config.Get("max_symbols_per_step", 10);
  if (most == 0) config.Refuse("max_symbols_per_step", "1 or more");
  return has_durations ? std::max(most, kMostWithDurations) : most;
}

/// Those that a streaming encoder was trained with, the usual one first.
std::vector<int> ReadChunkSizes(const std::filesystem::path& folder, const JsonFile& encoder) {
  constexpr const char* kUsual = "default_num_lookahead_tokens";
  constexpr const char* kSupported = "supported_num_lookahead_tokens";
  // In transformers, the processor's settings override the encoder's.
  const JsonFile processor(folder / "processor_config.json", /*required=*/false);
  const std::vector<int> of_encoder = {encoder.Get(kUsual, 13)};
  const std::vector<int> of_processor = processor.Get(kSupported, of_encoder);
  if (of_processor.empty()) processor.Refuse(kSupported, "at least one");
  std::vector<int> look_aheads =
      processor.All().contains(kSupported) ? of_processor : encoder.Get(kSupported, of_encoder);
  const int usual = processor.Get(kUsual, of_processor.front());
  std::erase(look_aheads, usual);
  look_aheads.insert(look_aheads.begin(), usual);
  std::vector<int> sizes;
  sizes.reserve(look_aheads.size());
  for (const int rows : look_aheads) sizes.push_back(std::min(rows, kLargestDim) + 1);
  return sizes;
}

/// Throws for settings that would make transformers' search another than the plain greedy one.
void CheckTransducerGeneration(const std::filesystem::path& folder, int symbols, int blank) {
  const JsonFile settings(folder / "generation_config.json", /*required=*/false);
  settings.RefuseUnknown([](const std::string& key) {
    return key == "suppress_tokens" || key == "max_length" || key == "max_new_tokens";
  });
  if (settings.Get("decoder_start_token_id", blank) != blank)
    settings.Refuse("decoder_start_token_id", fmt::format("the blank, {}", blank));
  for (const int token : settings.Get("suppress_tokens", std::vector{symbols})) {
    if (token < symbols) settings.Refuse("suppress_tokens", "only the outputs of durations");
  }
}

}  // namespace

Model ImportTransducer(const std::filesystem::path& folder, const JsonFile& config,
                       TransducerFamily family) {
  const bool streams = family == TransducerFamily::kNemotron;
  const bool has_durations = family == TransducerFamily::kParakeetTdt;
  config.RefuseUnknown(has_durations ? IsKnownToTdt : IsKnownToTransducer);
  const JsonFile encoder = config.Part("encoder_config");
  const int size = config.Get("vocab_size", streams ? 1025 : 8193);
  const int blank = config.Get("blank_token_id", streams ? 1024 : 8192);
  if (blank >= size) config.Refuse("blank_token_id", "less than vocab_size");
  CheckTransducerGeneration(folder, size, blank);

  Model model;
  Transducer& transducer = model.transducer.emplace();
  transducer.most_per_row = ReadMostPerRow(config, has_durations);
  if (has_durations) transducer.durations = ReadDurations(config);
  if (streams) transducer.chunk_sizes = ReadChunkSizes(folder, encoder);
  const FrontendOptions& frontend = model.frontend.emplace(
      AtPosition(folder.native(), [&] { return ReadConformerFrontend(folder, streams); }));
  FolderWeights weights(folder);
  AtPosition(folder.native(), [&] {
    TransducerReader reader(config, weights);
    const int chunk_size = streams ? transducer.chunk_sizes.front() : 0;
    model.nnet = reader.FinishEncoder(ReadConformer(encoder, weights, frontend.Dim(), chunk_size));
    transducer.predictor = reader.ReadPredictor(size);
    transducer.joiner = reader.ReadJoiner(size + std::ssize(transducer.durations));
    weights.RequireAllTaken();
    transducer.Check();
    model.symbols = ReadConformerPieces(folder, size, blank);
  });
  return model;
}

}  // namespace linnet
