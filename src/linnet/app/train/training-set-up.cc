#include "linnet/app/train/training-set-up.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "linnet/app/train/validation-split.h"
#include "linnet/base/checksum.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/data/data-folder.h"
#include "linnet/io/model-name.h"
#include "linnet/model/edit.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/train/ranks.h"
#include "linnet/train/word-pieces.h"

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

/// What a model learns from such targets.
Task::Kind TaskKindFor(Targets targets, bool has_decoder = false) {
  if (has_decoder) return Task::Kind::kAttentionDecoder;
  if (targets == Targets::kTranscripts) return Task::Kind::kCtc;
  return targets == Targets::kFrameClasses ? Task::Kind::kFrameClasses
                                           : Task::Kind::kUtteranceLabels;
}

bool HasTracks(const DataListing& listing) { return !listing.tracks.empty(); }

Symbols CollectSymbols(const std::vector<DataListing>& listings, const SetUpOptions& options) {
  std::vector<std::string_view> texts;
  for (const DataListing& listing : listings) {
    for (const KeyedLine& line : listing.labels) texts.emplace_back(line.rest);
    for (const auto& [key, track] : listing.tracks) {
      for (const Span& span : track) texts.emplace_back(span.label);
    }
  }
  const DataListing& data = listings[0];
  if (data.targets == Targets::kTranscripts && options.units == "pieces") {
    std::vector<std::string> names = LearnWordPieces(texts, options.pieces);
    names.emplace(names.begin(), Symbols::kBlank);
    return Symbols(names);
  }
  if (data.targets == Targets::kTranscripts)
    return Symbols::Collect(texts, options.units == "characters");
  std::vector<std::string> names = Symbols::Collect(texts, /*characters=*/false).Names();
  names.erase(names.begin());
  if (HasTracks(data)) {
    std::erase(names, Symbols::kNone);
    names.emplace(names.begin(), Symbols::kNone);
  }
  Require(names.size() != 1,
          "{}: found only the class {}, expected two or more. For transcripts, put a .txt beside "
          "each recording.",
          data.folder, Quoted(Join(names, "")));
  return Symbols(names);
}

/// An empty transcript teaches silence, which is of use, unless they all are.
void CheckTranscripts(const DataListing& listing) {
  const int64_t empty = std::ranges::count(listing.labels, "", &KeyedLine::rest);
  if (listing.targets != Targets::kTranscripts || empty == 0) return;
  const KeyedLine& first = *std::ranges::find(listing.labels, "", &KeyedLine::rest);
  Require(
      empty < std::ssize(listing.labels),
      "all {} transcripts are empty, such as {}. In a list, the text follows its key and a space.",
      empty, first.position);
  if (Rank::Current().index == 0)
    LINNET_WARN(
        "{} of the {} transcripts are empty, and teach that nothing is said; the first is {}",
        empty, listing.labels.size(), first.position);
}

std::vector<DataListing> ListData(const SetUpOptions& options, const std::string& source,
                                  DataProblems& problems) {
  ListingOptions listing{.wanted = TargetsNamed(options.targets),
                         .split = "train",
                         .text = options.text,
                         .single_class = options.single_class};
  std::vector<DataListing> listings;
  listing.wanted = listings.emplace_back(source, listing, problems).targets;
  CheckTranscripts(listings[0]);
  listing.split = "valid";
  if (!options.valid_data.empty()) {
    listings.emplace_back(options.valid_data, listing, problems);
  } else if (listings[0].splits.contains("valid")) {
    listings.emplace_back(source, listing, problems);
  }
  return listings;
}

/// A network with one output and no symbols, such as an imported detector, learns the data's one
/// class with that output. Returns no symbols if the data has several classes.
Symbols SymbolOfOneOutput(const SetUpOptions& options, const std::vector<DataListing>& listings) {
  if (!HasTracks(listings[0])) return Symbols({std::string("1")});  // As targets.ark numbers it.
  const std::vector<std::string> classes = CollectSymbols(listings, options).Names();
  return classes.size() == 2 ? Symbols({classes.back()}) : Symbols();
}

/// Chooses the model's symbols and the classes that the targets are read as.
void ChooseSymbols(const SetUpOptions& options, const std::vector<DataListing>& listings,
                   Symbols& symbols, TrainingSetUp& set_up) {
  const bool has_tracks = HasTracks(listings[0]);
  if (set_up.targets != Targets::kFrameClasses || has_tracks) {
    if (symbols.Empty()) symbols = CollectSymbols(listings, options);
    Require(
        symbols.HasBlank() == (set_up.targets == Targets::kTranscripts),
        "<Symbols> must have {} for transcripts, and not for labels; --new-output replaces them",
        Symbols::kBlank);
  }
  set_up.classes = Task::ClassesOf(symbols, TaskKindFor(set_up.targets));
}

/// Throws unless the options and the data suit the model's decoder.
TokenTargets TokenTargetsFor(const SetUpOptions& options, const Model& model, Targets targets) {
  const Decoder& decoder = model.CheckedDecoder();
  Require(targets == Targets::kTranscripts && !options.new_output,
          "a <Decoder> learns transcripts, in its own tokens");
  Require(!options.language.empty() || !decoder.IsMultilingual(),
          "the model knows several languages, so --language must give the data's, such as en");
  Require(!options.translate || decoder.translate != Decoder::kNoToken,
          "found --translate, but the model only transcribes");
  const int language = decoder.LanguageToken(options.language.empty() ? "en" : options.language);
  const auto encode = [encoder = BytePieceEncoder(decoder.tokens), end = decoder.end,
                       request =
                           decoder.Request(language, options.translate,
                                           /*with_timestamps=*/false)](std::string_view line) {
    std::vector<int> tokens = request;
    // Whisper's texts start with a space.
    if (const std::string text = NormalizeText(line); !text.empty())
      std::ranges::copy(encoder.Encode(" " + text), std::back_inserter(tokens));
    tokens.push_back(end);
    return tokens;
  };
  const FrontendOptions& frontend = model.CheckedFrontend();
  return {encode, decoder.MostTokens(), frontend.LeastSamples() / frontend.ShiftSamples()};
}

std::string DescribeTargets(const TrainingSetUp& set_up, int outputs) {
  constexpr size_t kMostShown = 60;
  std::vector<std::string> names = set_up.classes.Names();
  if (names.size() > kMostShown) {
    names.resize(kMostShown);
    names.emplace_back("...");
  }
  const std::string_view units = set_up.classes.AreCharacters() ? "characters"
                                 : set_up.classes.AreWords()    ? "words"
                                                                : "word pieces";
  const std::string kind =
      set_up.targets == Targets::kTranscripts    ? fmt::format("transcripts, by CTC on {}", units)
      : set_up.targets == Targets::kFrameClasses ? "a class for each frame"
                                                 : "a label for each utterance";
  if (names.empty()) return fmt::format("Targets: {}; {} classes", kind, outputs);
  return fmt::format("Targets: {}; {} {}: {}", kind, set_up.classes.Size(),
                     set_up.targets == Targets::kTranscripts ? "symbols" : "classes",
                     Join(names, " "));
}

std::string DescribeData(const DataListing& listing, const DataFolder& data,
                         const Frontend* frontend) {
  double frames = 0;
  for (const Utterance& utterance : data.utterances) frames += utterance.frames.rows;
  const std::string start =
      fmt::format("{}; {} utterances", listing.Description(), data.utterances.size());
  if (frontend == nullptr) return fmt::format("{}, {} frames of features", start, frames);
  const FrontendOptions& settings = frontend->Settings();
  // Frames that fill a window are no audio.
  const double seconds = settings.least_seconds > 0
                             ? data.seconds
                             : frames * settings.RowSeconds() / settings.stack_frames;
  return fmt::format("{}, {:.3g} hours at {} Hz; the model hears {} Hz", start, seconds / 3600,
                     fmt::join(data.rates, " and "), settings.sample_frequency);
}

/// Gives a prototype a front end if it needs one. `checksum` is left alone for a pipe.
ModelFile ReadModelFile(const std::string& given_name, const DataListing& data,
                        std::string& checksum) {
  const auto data_rate = [&] {
    return static_cast<float>(data.SampleRate().value_or(FrontendOptions::kDefaultRate));
  };
  const std::string name = ModelPath(given_name);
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
  Require(greatest_class.first < (set_up.task.has_one_logit ? 2 : outputs),
          "the network has {} outputs, but utterance '{}' has the class {}", outputs,
          greatest_class.second, greatest_class.first);
}

/// Leaves out the utterances that the network's strides leave with too few rows for their labels.
void DropTooShort(TrainingSetUp& set_up) {
  const FrameMap map = set_up.model.nnet.GetFrameMap();
  Require(set_up.task.has_frames || set_up.task.kind == Task::Kind::kUtteranceLabels,
          "the network gives one row for an utterance, which suits labels, but not {}",
          set_up.task.IsCtc() ? "transcripts" : "a class for each frame");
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

void RequireOptionsSuitData(const SetUpOptions& options, const DataListing& listing,
                            const Model& model, const TrainingSetUp& set_up) {
  Require(set_up.from_audio || options.pad_seconds == 0, "--pad-seconds needs audio, not features");
  Require(
      options.pad_seconds == 0 || set_up.targets != Targets::kFrameClasses || HasTracks(listing),
      "--pad-seconds cannot pad the classes of targets.ark");
  Require(model.decoder || (options.language.empty() && !options.translate),
          "--language and --translate are for a model with a <Decoder>, such as Whisper");
  Require(!model.decoder || set_up.from_audio, "a <Decoder> learns from audio, not from features");
}

/// Reads the folders into the set-up, and returns the greatest class.
std::pair<int, std::string> ReadData(const SetUpOptions& options,
                                     const std::vector<DataListing>& listings, const Model& model,
                                     UtteranceStore& store, DataProblems& problems,
                                     TrainingSetUp& set_up) {
  std::unique_ptr<Frontend> frontend;
  if (model.frontend && (!listings[0].audio.empty() || !listings[0].Has("feats.scp"))) {
    frontend = std::make_unique<Frontend>(*model.frontend);
    set_up.stack_frames = model.frontend->stack_frames;
  }
  set_up.from_audio = frontend != nullptr;
  RequireOptionsSuitData(options, listings[0], model, set_up);
  const TokenTargets tokens =
      model.decoder ? TokenTargetsFor(options, model, set_up.targets) : TokenTargets();
  std::pair<int, std::string> greatest = {-1, ""};
  for (size_t index = 0; index < listings.size(); ++index) {
    problems.Try([&] {
      DataFolder data(listings[index],
                      {frontend.get(), options.channel, set_up.stack_frames, set_up.classes,
                       options.pad_seconds, options.keeps_samples && index == 0,
                       model.decoder ? &tokens : nullptr},
                      store, problems);
      const std::string_view part = index == 0 ? "training" : "validation";
      set_up.data_identity[fmt::format("the list of {} utterances", part)] =
          std::to_string(data.keys_digest);
      set_up.data_identity[fmt::format("the {} audio or features", part)] =
          std::to_string(data.inputs_digest);
      set_up.data_identity[fmt::format("the {} transcripts or targets", part)] =
          std::to_string(data.targets_digest);
      set_up.description.push_back((index == 0 ? "Data: " : "Validation: ") +
                                   DescribeData(listings[index], data, frontend.get()));
      (index == 0 ? set_up.train : set_up.valid) = std::move(data.utterances);
      if (!model.decoder) greatest = std::max(greatest, data.greatest_class);
    });
  }
  problems.Report(/*warns=*/Rank::Current().index == 0);
  Require(!set_up.train.empty(), "{}: there are no utterances to train on", listings[0].folder);
  return greatest;
}

}  // namespace

void SetUpOptions::Register(Options& options) {
  options.AddChoice("targets", &targets, {"auto", "text", "frames", "labels"},
                    "Transcripts by CTC, a class for each frame, or a label for each utterance; "
                    "auto finds out from the data");
  options.AddChoice("units", &units, {"characters", "words", "pieces"},
                    "What transcripts are cut into, unless the model has <Symbols>");
  options.Add("pieces", &pieces,
              "About how many word pieces SentencePiece learns, for --units=pieces", {2, 100000});
  text.Register(options);
  options.Add("language", &language, "For Whisper: the code of the data's language, such as en");
  options.Add("translate", &translate, "For Whisper: the texts are translations into English");
  options.Add("single-class", &single_class,
              "Give every label of label tracks or RTTM this name, such as speech");
  options.Add("pad-seconds", &pad_seconds, "Silence to add at each end of every utterance",
              {0, 60});
  options.Add("channel", &channel, "Channel to use, from 0; -1 mixes them",
              {-1, Options::kAny.high});
  options.Add(
      "normalize", &normalize,
      "Start a prototype's network with layers that standardise the features (global CMVN)");
  options.Add("new-output", &new_output,
              "Replace a model's last layer and its symbols with new ones for this data");
  options.Add("valid-data", &valid_data, "Data folder to validate on");
  options.Add("valid-fraction", &valid_fraction,
              "Share of the utterances to hold out, where no validation set is given",
              Options::kFraction);
  options.AddChoice("valid-by", &valid_by, {"utterance", "speaker"}, "What is held out whole");
  options.Add("seed", &seed, "Seed of every random choice");
}

TrainingSetUp SetUpOptions::Prepare(const std::string& model_file, const std::string& data_folder,
                                    UtteranceStore& store) const {
  TrainingSetUp set_up;
  DataProblems problems;
  const std::vector<DataListing> listings = ListData(*this, data_folder, problems);
  set_up.targets = listings[0].targets;
  std::string& model_checksum = set_up.model_identity["the model or prototype"];
  ModelFile file = ReadModelFile(model_file, listings[0], model_checksum);
  Require(!file.model.transducer, "{}: found a transducer, which Linnet runs but does not train",
          model_file);
  const bool fresh = file.prototype.has_value();
  Require(!fresh || !new_output, "{} is a prototype, and --new-output is for a trained model",
          model_file);
  Symbols& symbols = file.model.symbols;
  if (new_output) {
    symbols = {};
    file.model.hybrid.reset();
  }
  Require(
      !file.model.hybrid || (set_up.targets == Targets::kFrameClasses && !HasTracks(listings[0])),
      "{} is a hybrid model, which learns from the pdfs in targets.ark; for other targets give "
      "--new-output",
      model_file);
  if (symbols.Empty()) symbols = Symbols(stopped_choices.symbols);
  // Where nothing could be listed, that is the cause of all else.
  if (listings[0].clips.empty() && !listings[0].Has("feats.scp")) problems.Report(/*warns=*/false);
  const bool has_decoder = file.model.decoder.has_value();
  const bool keeps_one_output = !fresh && !new_output && file.model.nnet.OutputDim() == 1;
  if (!has_decoder) {
    WithContext("the symbols for " + model_file, [&] {
      if (symbols.Empty() && keeps_one_output && set_up.targets == Targets::kFrameClasses)
        symbols = SymbolOfOneOutput(*this, listings);
      ChooseSymbols(*this, listings, symbols, set_up);
    });
  }
  set_up.choices.symbols = symbols.Names();
  set_up.model_identity["the set of symbols"] =
      std::to_string(ChecksumOf(Join(symbols.Names(), " ")));

  const auto greatest_class = ReadData(*this, listings, file.model, store, problems, set_up);
  SplitForValidation(*this, listings, set_up);
  for (const Utterance& utterance : set_up.train) set_up.stats.Add(store.Frames(utterance));

  const int outputs =
      symbols.Empty() ? std::min(greatest_class.first, kLargestDim) + 1 : symbols.Size();
  set_up.description.insert(set_up.description.begin() + 1,
                            has_decoder ? "Targets: transcripts, as the decoder's tokens"
                                        : DescribeTargets(set_up, outputs));
  set_up.model =
      std::move(file).Finish({static_cast<uint64_t>(seed),
                              set_up.train.front().frames.cols * set_up.stack_frames, outputs},
                             Device::Cpu());
  Nnet& nnet = set_up.model.nnet;
  if (model_checksum.empty()) model_checksum = ChecksumOfNetwork(nnet);
  AtPosition(model_file, [&] {
    if (new_output) ReplaceOutputLayer(nnet, outputs, seed);
    set_up.task = Task::Of(set_up.model, TaskKindFor(set_up.targets, has_decoder));
    CheckFit(set_up, greatest_class);
    DropTooShort(set_up);
  });
  if (fresh && normalize) {
    Nnet normalized = NormalizationLayers(
        set_up.stats, {.variance_floor = kVarianceFloor, .repeats = set_up.stack_frames});
    normalized.Append(std::move(nnet));
    nnet = std::move(normalized);
  }
  return set_up;
}

}  // namespace linnet
