#include "linnet/app/transcribe/transcribe-job.h"

#include <filesystem>

#include "linnet/app/model-trial.h"
#include "linnet/app/score/score-job.h"
#include "linnet/app/transcribe/transcriber.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/decode/alignment.h"
#include "linnet/score/weight-tuner.h"

namespace linnet {
namespace {

Model ReadForInference(const std::string& file, bool needs_symbols) {
  Model model = ReadTriedModelForInference(file);
  AtPosition(file, [&] {
    model.CheckedFrontend();
    if (model.hybrid) model.CheckedHybrid();
    if (model.transducer) model.CheckedTransducer();
    if (needs_symbols && !model.GivesText() && !model.hybrid) model.CheckedSymbols();
  });
  return model;
}

int RateOf(const Model& model) {
  return static_cast<int>(model.CheckedFrontend().sample_frequency);
}

/// A script is read by itself, so the speakers beside it would go unused without a word.
void WarnOfUnusedSpeakers(std::span<const std::string> sources) {
  for (const std::string& source : sources) {
    if (!source.starts_with("scp:")) continue;
    const std::filesystem::path folder = std::filesystem::path(source.substr(4)).parent_path();
    std::error_code error;
    if (std::filesystem::exists(folder / "utt2spk", error))
      LINNET_WARN("{} is normalised by utterance. To use its utt2spk, give the folder instead.",
                  source);
  }
}

std::string WholeText(const std::string& file) {
  std::string text;
  for (Input input(file); const auto line = ReadKeyedLine(input);)
    text += fmt::format("{} {} ", line->key, line->rest);
  Require(!text.empty(), "{} is empty, expected a transcript", file);
  return text;
}

}  // namespace

void TranscribeJob::Register(Options& options) {
  audio.Register(options);
  options.AddChoice("format", &format, WordPrinter::Formats(),
                    "A line for each recording, subtitles, or a line for each word or segment");
  options.Add("partials", &partials,
              "For live audio in JSON: also print the words that are not yet final");
  subtitles.Register(options);
  search.Register(options);
  options.Add("look-ahead", &look_ahead,
              "For a transducer that streams in chunks: the seconds that it waits for; -1 is the "
              "model's own",
              {-1, 3600});
  options.AddChoice("cmvn", &cmvn, {"speaker", "utterance", "live"},
                    "What a hybrid model's features are normalised by; speaker needs a folder with "
                    "utt2spk, and is otherwise utterance");
  options.Add("tune", &tune,
              "Reference transcripts or corpus: print the word errors at many values of "
              "--lm-weight and --word-bonus, and the best");
  text.Register(options);
}

void TranscribeJob::Run(const Options& given, const std::string& model_file,
                        std::span<const std::string> sources) {
  const bool asks_for_segments = format == "rttm" || format == "audacity" || format == "segments";
  const bool asks_for_frames =
      asks_for_segments || !search.segments.empty() || !search.keywords.empty();
  Model model = ReadForInference(model_file, /*needs_symbols=*/!asks_for_frames);
  SetLookAhead(model, look_ahead);
  search.Complete(given);
  Require(!tune.empty() || !given.WasGiven("drop-punctuation"), "--drop-punctuation is for --tune");
  Require(!audio.TakesAllChannels() || (tune.empty() && search.beam.nbest == 1),
          "--channel=all gives one transcript, so it takes neither --tune nor --nbest");
  Require(search.grammar.empty() || (tune.empty() && !audio.TakesAllChannels()),
          "--grammar takes neither --tune nor --channel=all");
  Require(!search.grammar.empty() || model.decoder || !given.WasGiven("endpoint-seconds"),
          "--endpoint-seconds is for --grammar, and for Whisper");
  Require(!partials || format == "json", "--partials needs --format=json");
  Require(search.beam.nbest == 1 || !WordPrinter::TakesOneRecording(format),
          "--format={} has no place for the alternatives of --nbest", format);
  if (asks_for_segments && Task::Of(model).MayClassifyFrames() && search.keywords.empty() &&
      search.segments.empty())
    search.segments = "all";
  Require(model.hybrid || !given.WasGiven("cmvn"), "--cmvn is for a hybrid model");
  Require(!model.hybrid || tune.empty(), "--tune is for --lm, which a hybrid model does not take");
  const SearchPlan plan(model, search);
  if (plan.HasOwnCmvn() && cmvn == "speaker") WarnOfUnusedSpeakers(sources);
  if (tune.empty()) {
    Transcriber transcriber(plan, {format, subtitles, text, partials});
    transcriber.ChooseCmvn(cmvn);
    AudioSources(audio, RateOf(model), transcriber).Read(sources);
    return;
  }
  Require(!model.decoder && !model.transducer,
          "--tune weighs a language model, which a <Decoder> does not take");
  WeightTuner tuner(plan, ReadReference(tune, {.split = audio.split}).labels,
                    [this](std::string_view given_text) { return text.Apply(given_text); });
  Transcriber transcriber(
      plan, {}, [&](const std::string& key, double /*offset*/) { return tuner.NewRecorder(key); });
  AudioSources(audio, RateOf(model), transcriber).Read(sources);
  PrintToStandardOutput(tuner.Report());
}

void AlignJob::Register(Options& options) {
  audio.Register(options);
  std::vector<std::string> formats = WordPrinter::Formats();
  std::erase(formats, "text");
  options.AddChoice("format", &format, formats, "Subtitles, or a line for each word or symbol");
  subtitles.Register(options);
  options.AddChoice("level", &level, {"words", "symbols"}, "What to give the times of");
  options.Add("window-seconds", &window_seconds, "As for nnet-transcribe", {-1, 3600});
}

void AlignJob::Run(const std::string& model_file, std::span<const std::string> sources) const {
  Require(!audio.TakesAllChannels(), "found --channel=all, expected the one that speaks the text");
  const Model model = ReadForInference(model_file, /*needs_symbols=*/true);
  Require(!model.decoder && !model.transducer,
          "{}: found a <Decoder>, expected a model trained by CTC, such as parakeet-ctc-0.6b",
          model_file);
  Require(!model.hybrid, "{}: found a hybrid model, expected one trained by CTC", model_file);
  Require(Task::Of(model).IsCtc(),
          "{}: found classes or labels, expected a model trained on transcripts", model_file);
  const SearchPlan plan(model, {.window_seconds = window_seconds});
  const auto alignment_of = [&](const std::string& key, const std::string& transcript) {
    return NewAlignment(model.symbols, transcript, {level == "symbols", key},
                        FrameTimes::Of(model));
  };
  if (sources.size() == 2) {
    Require(!DataListing::IsCorpus(sources[0]) && !TableName::IsSpecifier(sources[0]),
            "found {} and a transcript, expected one audio file with it, or a corpus alone",
            Quoted(sources[0]));
    const std::string transcript = WholeText(sources[1]);
    AtPosition(sources[1], [&] { alignment_of("", transcript); });
    Transcriber transcriber(
        plan, {format, subtitles},
        [&](const std::string& key, double /*offset*/) { return alignment_of(key, transcript); });
    AudioSources(audio, RateOf(model), transcriber).Read(sources.first(1));
    return;
  }
  DataProblems problems;
  const DataListing listing(sources[0], {.wanted = Targets::kTranscripts, .split = audio.split},
                            problems);
  problems.Report(/*warns=*/true);
  Transcriber transcriber(
      plan, {format, subtitles}, [&](const std::string& key, double /*offset*/) {
        const KeyedLine* line = FindLine(listing.labels, key);
        Require(line != nullptr, "found no transcript of '{}' in {}", key, listing.targets_name);
        return WithContext(line->position, [&] { return alignment_of(key, line->rest); });
      });
  AudioSources(audio, RateOf(model), transcriber).Read(listing);
}

}  // namespace linnet
