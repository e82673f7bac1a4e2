#include "linnet/app/training-set-up.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/checksum.h"
#include "linnet/base/text.h"
#include "linnet/data/data-folder.h"
#include "linnet/nnet/edit.h"
#include "linnet/nnet/stored-form.h"
#include "linnet/train/ranks.h"

namespace linnet {
namespace {

constexpr int kDefaultMelBins = 40;
// Keeps a column that hardly varies in training from being blown up in use.
constexpr float kVarianceFloor = 1e-4F;

std::optional<Targets> TargetsNamed(std::string_view name) {
  if (name == "auto") return std::nullopt;
  return name == "text"     ? Targets::kTranscripts
         : name == "frames" ? Targets::kFrameClasses
                            : Targets::kUtteranceLabels;
}

Symbols CollectSymbols(const std::vector<DataListing>& listings, bool characters) {
  std::vector<std::string_view> texts;
  for (const DataListing& listing : listings) {
    for (const KeyedLine& line : listing.labels) texts.emplace_back(line.rest);
  }
  if (listings[0].targets == Targets::kTranscripts) return Symbols::Collect(texts, characters);
  const std::vector<std::string> names = Symbols::Collect(texts, /*characters=*/false).Names();
  return Symbols({names.begin() + 1, names.end()});
}

/// Gives a prototype a front end if it needs one. `checksum` is left alone for a pipe.
ModelFile ReadModelFile(const std::string& name, const DataListing& data, std::string& checksum) {
  const auto data_rate = [&] {
    return static_cast<float>(data.SampleRate().value_or(FrontendOptions::kDefaultRate));
  };
  Input input(name);
  if (!input.WholeFilePath().empty()) checksum = std::to_string(ChecksumOf(Input(name).ReadUpTo()));
  ModelFile file(input, ModelFile::Kind::kEither, data_rate);
  std::optional<FrontendOptions>& frontend = file.model.frontend;
  if (!frontend && !data.Has("feats.scp")) {
    Require(file.prototype.has_value(), "{} has no <Frontend> block, so it needs {}", name,
            data.PathOf("feats.scp"));
    frontend = {.sample_frequency = data_rate(), .num_mel_bins = kDefaultMelBins};
    frontend->Check();
  }
  return file;
}

std::string ChecksumOfNetwork(const Nnet& nnet) {
  Output bytes;
  Writer writer(bytes, /*binary=*/true);
  WriteNnet(writer, nnet);
  return std::to_string(ChecksumOf(bytes.Text()));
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

void CheckFit(const TrainingSetUp& set_up, const std::pair<int, std::string>& greatest_class) {
  const Model& model = set_up.model;
  const int inputs = model.nnet.InputDim();
  const int outputs = model.nnet.OutputDim();
  Require(!model.nnet.Empty(), "the network has no components");
  for (const auto* part : {&set_up.train, &set_up.valid}) {
    const int dim = part->empty() ? inputs : part->front().frames.cols * set_up.stack_frames;
    Require(dim == inputs, "the network takes {} inputs, but the features have {}", inputs, dim);
  }
  Require(!model.frontend || model.frontend->Dim() == inputs,
          "<Frontend> does not give the {} values a frame that the features have", inputs);
  Require(model.symbols.Empty() || model.symbols.Size() == outputs,
          "the network has {} outputs, but there are {} symbols; in a prototype, write <OutputDim> "
          "auto, and for a model give --new-output",
          outputs, model.symbols.Size());
  Require(greatest_class.first < outputs,
          "the network has {} outputs, but utterance '{}' has the class {}", outputs,
          greatest_class.second, greatest_class.first);
}

/// Leaves out the utterances that the network's strides leave with too few rows for their labels.
void DropTooShort(TrainingSetUp& set_up) {
  const FrameMap map = set_up.model.nnet.GetFrameMap();
  Require(!map.pooled || set_up.targets == Targets::kUtteranceLabels,
          "the network gives one row for an utterance, which suits labels, but not {}",
          set_up.targets == Targets::kTranscripts ? "transcripts" : "a class for each frame");
  DataProblems problems;
  const auto too_short = [&](const Utterance& utterance) {
    const int inputs = (utterance.frames.rows - 1) / set_up.stack_frames + 1;
    if (map.Rows(inputs) >= utterance.fewest_rows) return false;
    problems.Skip(
        "after the network's strides and windows, they have too few rows for their targets",
        Quoted(utterance.key));
    return true;
  };
  const size_t all = set_up.train.size();
  const size_t dropped = std::erase_if(set_up.train, too_short);
  std::erase_if(set_up.valid, too_short);
  problems.Report(/*warns=*/Rank::Current().index == 0);
  Require(2 * dropped <= all,
          "{} of the {} utterances are too short for this network, which needs {} frames for its "
          "first row and {} for each further one",
          dropped, all, map.shortest, map.stride);
}

/// Reads the folders into the set-up, and returns the greatest class.
std::pair<int, std::string> ReadData(const SetUpOptions& options,
                                     const std::vector<DataListing>& listings, const Model& model,
                                     UtteranceStore& store, DataProblems& problems,
                                     TrainingSetUp& set_up) {
  std::unique_ptr<Frontend> frontend;
  if (model.frontend && !listings[0].audio.empty()) {
    frontend = std::make_unique<Frontend>(*model.frontend);
    set_up.stack_frames = model.frontend->stack_frames;
  }
  std::pair<int, std::string> greatest = {-1, ""};
  for (size_t index = 0; index < listings.size(); ++index) {
    problems.Try([&] {
      DataFolder data(listings[index],
                      {frontend.get(), options.channel, set_up.stack_frames, model.symbols}, store,
                      problems);
      const std::string_view part = index == 0 ? "training" : "validation";
      set_up.identity[fmt::format("the list of {} utterances", part)] =
          std::to_string(data.keys_digest);
      set_up.identity[fmt::format("the {} audio or features", part)] =
          std::to_string(data.inputs_digest);
      set_up.identity[fmt::format("the {} transcripts or targets", part)] =
          std::to_string(data.targets_digest);
      (index == 0 ? set_up.train : set_up.valid) = std::move(data.utterances);
      greatest = std::max(greatest, data.greatest_class);
    });
  }
  problems.Report(/*warns=*/Rank::Current().index == 0);
  Require(!set_up.train.empty(), "{}: there are no utterances to train on", listings[0].folder);
  return greatest;
}

}  // namespace

void SetUpOptions::Register(Options& options) {
  options.AddChoice(
      "targets", &targets, {"auto", "text", "frames", "labels"},
      "Train on text by CTC, on targets.ark, or on utt2label; auto takes the last two first");
  options.AddChoice("units", &units, {"characters", "words"},
                    "What transcripts are cut into, unless the model has <Symbols>");
  options.Add("channel", &channel, "Channel to use, from 0; -1 mixes them",
              {-1, Options::kAny.high});
  options.Add("normalize", &normalize,
              "Start a prototype's network with layers that standardise the features");
  options.Add("new-output", &new_output,
              "Replace a model's last layer and its symbols with new ones for this data");
  options.Add("valid-data", &valid_data, "Data folder to validate on");
  options.Add("valid-fraction", &valid_fraction,
              "Share of the utterances to hold out, without --valid-data", Options::kFraction);
  options.Add("seed", &seed, "Seed of every random choice");
}

TrainingSetUp SetUpOptions::Prepare(const std::string& model_file, const std::string& data_folder,
                                    UtteranceStore& store) const {
  TrainingSetUp set_up;
  DataProblems problems;
  std::vector<DataListing> listings;
  set_up.targets = listings.emplace_back(data_folder, TargetsNamed(targets), problems).targets;
  if (!valid_data.empty()) listings.emplace_back(valid_data, set_up.targets, problems);
  std::string& model_checksum = set_up.identity["the model or prototype"];
  ModelFile file = ReadModelFile(model_file, listings[0], model_checksum);
  const bool fresh = file.prototype.has_value();
  Require(!fresh || !new_output, "{} is a prototype, and --new-output is for a trained model",
          model_file);
  Symbols& symbols = file.model.symbols;
  if (new_output) symbols = {};
  if (set_up.targets != Targets::kFrameClasses) {
    if (symbols.Empty()) symbols = CollectSymbols(listings, units == "characters");
    Require(symbols.HasBlank() == (set_up.targets == Targets::kTranscripts),
            "{}: <Symbols> must have {} for transcripts, and not for labels; --new-output "
            "replaces them",
            model_file, Symbols::kBlank);
  }
  set_up.identity["the set of symbols"] = std::to_string(ChecksumOf(Join(symbols.Names(), " ")));

  const auto greatest_class = ReadData(*this, listings, file.model, store, problems, set_up);
  if (valid_data.empty()) HoldOut(valid_fraction, seed, set_up);
  for (const Utterance& utterance : set_up.train) set_up.stats.Add(store.Frames(utterance));

  const int outputs =
      symbols.Empty() ? std::min(greatest_class.first, kLargestDim) + 1 : symbols.Size();
  set_up.model =
      std::move(file).Finish({static_cast<uint64_t>(seed),
                              set_up.train.front().frames.cols * set_up.stack_frames, outputs},
                             Device::Cpu());
  Nnet& nnet = set_up.model.nnet;
  if (model_checksum.empty()) model_checksum = ChecksumOfNetwork(nnet);
  AtPosition(model_file, [&] {
    if (new_output) ReplaceOutputLayer(nnet, outputs, seed);
    CheckFit(set_up, greatest_class);
    DropTooShort(set_up);
  });
  if (fresh && normalize) {
    Nnet normalized = NormalizationLayers(
        set_up.stats, {.variance_floor = kVarianceFloor, .repeats = set_up.stack_frames});
    normalized.Append(std::move(nnet));
    nnet = std::move(normalized);
  }
  nnet.MoveTo(Device::Default());
  return set_up;
}

}  // namespace linnet
