#include "linnet/app/training-set-up.h"

#include <algorithm>
#include <cmath>

#include "linnet/app/data-folder.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {
namespace {

constexpr int kDefaultMelBins = 40;
// Keeps a column that hardly varies in training from being blown up in use.
constexpr float kVarianceFloor = 1e-4F;

Symbols CollectSymbols(const std::vector<DataFolder>& folders, bool characters) {
  std::vector<std::string> transcripts;
  for (const DataFolder& folder : folders) {
    for (KeyedLine& line : ReadKeyedLines(folder.PathOf(DataFolder::kText)))
      transcripts.push_back(std::move(line.rest));
  }
  return Symbols::Collect(transcripts, characters);
}

/// Reads the model's file, and settles whether audio or stored features go into it.
ModelFile ReadModelFile(const std::string& name, const DataFolder& data, TrainingSetUp& set_up) {
  const bool has_audio = data.Has(DataFolder::kAudio);
  const auto data_rate = [&] {
    return has_audio ? static_cast<float>(data.FirstSampleRate()) : FrontendOptions::kDefaultRate;
  };
  Input input(name);
  ModelFile file(input, ModelFile::Kind::kEither, data_rate);
  std::optional<FrontendOptions>& frontend = file.model.frontend;
  if (!frontend && !data.Has(DataFolder::kFeatures)) {
    Require(file.prototype.has_value(), "{} has no <Frontend> block, so it needs {}", name,
            data.PathOf(DataFolder::kFeatures));
    frontend = {.sample_frequency = data_rate(), .num_mel_bins = kDefaultMelBins};
    frontend->Complete(/*use_energy_was_given=*/false);
  }
  set_up.from_audio = frontend && has_audio;
  if (frontend && has_audio) set_up.stack_frames = frontend->stack_frames;
  return file;
}

std::vector<Utterance> ReadUtterances(const DataFolder& data, const Model& model,
                                      const TrainingSetUp& set_up) {
  const auto frontend =
      set_up.from_audio && model.frontend ? std::make_unique<Frontend>(*model.frontend) : nullptr;
  std::vector<Utterance> utterances = data.ReadInputs(frontend.get());
  if (set_up.frame_labels) {
    data.AddFrameTargets(set_up.stack_frames, utterances);
  } else {
    data.AddTranscripts(model.symbols, set_up.stack_frames, utterances);
  }
  return utterances;
}

void HoldOut(double fraction, uint64_t seed, TrainingSetUp& set_up) {
  std::vector<Utterance>& train = set_up.train;
  const auto count = std::min<int64_t>(std::llround(fraction * static_cast<double>(train.size())),
                                       std::ssize(train) - 1);
  Random(seed).Shuffle(train);
  set_up.valid.assign(std::make_move_iterator(train.end() - count),
                      std::make_move_iterator(train.end()));
  train.erase(train.end() - count, train.end());
}

/// The greatest frame target, and an utterance that has it.
std::pair<int, std::string> GreatestLabel(const TrainingSetUp& set_up) {
  std::pair<int, std::string> greatest = {-1, ""};
  for (const auto* part : {&set_up.train, &set_up.valid}) {
    for (const Utterance& utterance : *part) {
      const int label = std::ranges::max(utterance.labels);
      if (label > greatest.first) greatest = {label, utterance.key};
    }
  }
  return greatest;
}

void CheckFit(const TrainingSetUp& set_up) {
  const Model& model = set_up.model;
  const int inputs = model.nnet.InputDim();
  const int outputs = model.nnet.OutputDim();
  Require(!model.nnet.Empty(), "the network has no components");
  for (const auto* part : {&set_up.train, &set_up.valid}) {
    const int dim = part->empty() ? inputs : part->front().frames.NumCols() * set_up.stack_frames;
    Require(dim == inputs, "the network takes {} inputs, but the features have {}", inputs, dim);
  }
  Require(!model.frontend || model.frontend->Dim() == inputs,
          "<Frontend> does not give the {} values a frame that the features have", inputs);
  Require(model.symbols.Empty() || model.symbols.Size() == outputs,
          "the network has {} outputs, but there are {} symbols; in a prototype, write <OutputDim> "
          "auto",
          outputs, model.symbols.Size());
  if (!set_up.frame_labels) return;
  const auto [label, key] = GreatestLabel(set_up);
  Require(label < outputs, "the network has {} outputs, but utterance '{}' has the class {}",
          outputs, key, label);
}

}  // namespace

void SetUpOptions::Register(Options& options) {
  options.AddChoice(
      "objective", &objective, {"auto", "ctc", "xent"},
      "CTC on text, or cross-entropy on targets.ark; auto takes targets.ark if it is there");
  options.AddChoice("units", &units, {"characters", "words"},
                    "What transcripts are cut into, unless the model has <Symbols>");
  options.Add("normalize", &normalize,
              "Start a prototype's network with layers that standardise the features");
  options.Add("valid-data", &valid_data, "Data folder to validate on");
  options.Add("valid-fraction", &valid_fraction,
              "Share of the utterances to hold out, without --valid-data", Options::kFraction);
  options.Add("seed", &seed, "Seed of every random choice");
}

TrainingSetUp SetUpOptions::Prepare(const std::string& model_file,
                                    const std::string& data_folder) const {
  std::vector<DataFolder> folders = {DataFolder(data_folder)};
  if (!valid_data.empty()) folders.emplace_back(valid_data);
  TrainingSetUp set_up;
  set_up.frame_labels =
      objective == "xent" || (objective == "auto" && folders[0].Has(DataFolder::kTargets));
  ModelFile file = ReadModelFile(model_file, folders[0], set_up);
  Symbols& symbols = file.model.symbols;
  if (!set_up.frame_labels) {
    if (symbols.Empty()) symbols = CollectSymbols(folders, units == "characters");
    Require(symbols.HasBlank(), "{}: for CTC, <Symbols> must start with {}", model_file,
            Symbols::kBlank);
  }

  set_up.train = ReadUtterances(folders[0], file.model, set_up);
  if (valid_data.empty()) {
    HoldOut(valid_fraction, seed, set_up);
  } else {
    set_up.valid = ReadUtterances(folders[1], file.model, set_up);
  }
  for (const Utterance& utterance : set_up.train) set_up.stats.Add(utterance.frames);

  const bool fresh = file.prototype.has_value();
  const PrototypeContext context{
      .seed = static_cast<uint64_t>(seed),
      .input_dim = set_up.train.front().frames.NumCols() * set_up.stack_frames,
      .auto_output_dim =
          symbols.Empty() ? std::min(GreatestLabel(set_up).first, kLargestDim) + 1 : 0};
  set_up.model = std::move(file).Finish(context, Device::Cpu());
  AtPosition(model_file, [&] { CheckFit(set_up); });
  if (fresh && normalize) {
    Nnet nnet = NormalizationLayers(
        set_up.stats, {.variance_floor = kVarianceFloor, .repeats = set_up.stack_frames});
    nnet.Append(std::move(set_up.model.nnet));
    set_up.model.nnet = std::move(nnet);
  }
  set_up.model.nnet.MoveTo(Device::Default());
  return set_up;
}

}  // namespace linnet
