#include "linnet/app/transcribe-job.h"

#include <filesystem>

#include "linnet/app/batched-forward.h"
#include "linnet/app/word-printer.h"
#include "linnet/base/text.h"
#include "linnet/decode/keyword-search.h"
#include "linnet/decode/model-stream.h"
#include "linnet/feat/audio-reader.h"
#include "linnet/io/table-reader.h"

namespace linnet {
namespace {

// Shorter recordings are run several at a time, and longer ones as streams.
constexpr int64_t kMostBatchedSamples = 1 << 19;

WordPrinter::Format FormatOf(const TranscribeJob& job) {
  using enum WordPrinter::Format;
  return job.format == "ctm"    ? kCtm
         : job.format == "json" ? kJson
         : job.keywords.empty() ? kText
                                : kKeywords;
}

class Transcriber {
 public:
  Transcriber(const TranscribeJob& job, const Model& model)
      : job_(job),
        model_(model),
        frontend_(model.CheckedFrontend()),
        printer_(FormatOf(job), model.OutputRowSeconds(), model.FirstOutputSeconds()),
        lm_(job.lm.empty() ? NgramModel() : NgramModel(job.lm)) {
    if (!job.words.empty() || !job.lm.empty())
      lexicon_ = std::make_unique<Lexicon>(job.words, model.symbols, lm_);
    NewSearch();  // So that a bad keyword is refused before any audio is read.
  }

  /// Prints the recording's words, now or in a later call.
  void Add(const std::string& key, AudioReader& reader, bool live) {
    std::vector<float> samples;
    for (const Audio* block = nullptr; !live && std::ssize(samples) < kMostBatchedSamples;) {
      if (block = reader.Next(); block == nullptr) {
        batches_.Add(key, frontend_.Features(Resample(std::move(samples), reader.Rate(),
                                                      frontend_.Settings().sample_frequency)));
        return;
      }
      std::ranges::copy(block->Pick(job_.channel), std::back_inserter(samples));
    }
    Flush();
    Stream(key, samples, reader);
  }

  void Flush() { batches_.Flush(); }

  void operator()(const std::string& key, MatrixView outputs) const {
    const auto search = NewSearch();
    search->AcceptOutputs(model_.nnet, outputs);
    printer_.Start(key);
    Finish(*search);
  }

 private:
  std::unique_ptr<Search> NewSearch() const {
    if (!job_.keywords.empty())
      return NewKeywordSearch(
          model_.symbols, {Split(job_.keywords, ","), job_.threshold, model_.OutputRowSeconds()});
    return lexicon_ ? NewBeamSearch(model_.symbols, *lexicon_, lm_, job_.beam)
                    : NewDefaultSearch(model_.symbols);
  }

  void Finish(Search& search) const {
    search.Finish();
    printer_.PrintFrom(search);
    printer_.End();
  }

  void Stream(const std::string& key, std::span<const float> start, AudioReader& reader) const {
    constexpr size_t kChunk = 1 << 14;
    ModelStream stream(model_, /*with_text=*/false);
    const auto search = NewSearch();
    printer_.Start(key);
    const auto accept = [&](std::span<const float> samples) {
      for (; !samples.empty(); samples = samples.subspan(std::min(kChunk, samples.size())))
        search->AcceptOutputs(
            model_.nnet,
            stream.AcceptAudio(samples.first(std::min(kChunk, samples.size())), reader.Rate()));
      printer_.PrintFrom(*search);
    };
    accept(start);
    while (const Audio* block = reader.Next()) accept(block->Pick(job_.channel));
    search->AcceptOutputs(model_.nnet, stream.Finish());
    Finish(*search);
  }

  const TranscribeJob& job_;
  const Model& model_;
  Frontend frontend_;
  mutable WordPrinter printer_;
  NgramModel lm_;
  std::unique_ptr<Lexicon> lexicon_;
  BatchedForward batches_{model_.nnet, *this};
};

std::string KeyFor(const std::string& source) {
  return source == "-" ? "stdin" : Join(Split(std::filesystem::path(source).stem().native()), "_");
}

}  // namespace

void TranscribeJob::Register(Options& options) {
  options.Add("sample-frequency", &raw_rate, "Rate of raw samples; 0 is the model's",
              Options::kNotNegative);
  options.Add("channel", &channel, "Channel to use, from 0; -1 mixes them",
              {-1, Options::kAny.high});
  options.AddChoice("format", &format, {"text", "ctm", "json"},
                    "A line for each recording, or for each word with its time and confidence");
  options.Add("words", &words, "Word list: search among these words only");
  options.Add("lm", &lm, "N-gram model in ARPA's format; without --words, it also gives the words");
  options.Add("beam-size", &beam.beam_size, "Prefixes that such a search keeps",
              Options::kAtLeastOne);
  options.Add("lm-weight", &beam.lm_weight, "Factor on the n-gram model's log-probabilities",
              {0, 1000});
  options.Add("word-bonus", &beam.word_bonus, "Added to the log-probability for each word",
              {-1000, 1000});
  options.Add("keywords", &keywords,
              "Print only these, separated by commas, as 'key keyword time score'");
  options.Add("threshold", &threshold, "Least score of a keyword", {1e-6, 1});
}

void TranscribeJob::Run(const std::string& model_file, std::span<const std::string> sources) const {
  Require(keywords.empty() || (words.empty() && lm.empty()),
          "found --keywords with --words or --lm, expected one kind of search");
  Model model = Model::Read(model_file);
  model.nnet.KeepOnlyForInference();
  const auto rate = static_cast<int>(AtPosition(model_file, [&] {
    model.CheckedFrontend();
    Require(
        model.CheckedSymbols().HasBlank() || (keywords.empty() && words.empty() && lm.empty()),
        "found labels of whole utterances, but such a search needs a model trained on transcripts");
    return model.CheckedFrontend().sample_frequency;
  }));
  Transcriber transcriber(*this, model);
  for (const std::string& source : sources) {
    if (TableName::IsSpecifier(source)) {
      TableCursor table(TableName::ForReading(source));
      const auto add = [&](AudioReader& reader) {
        transcriber.Add(table.Key(), reader, /*live=*/false);
      };
      while (table.Next([&](ValueSource& value) { ReadInBlocks(value, add); })) {
        if (!table.MoreHasArrived()) transcriber.Flush();
      }
      continue;
    }
    Input input(source);
    AtPosition(input.Name(), [&] {
      AudioReader reader(input, source != "-" ? 0 : raw_rate > 0 ? raw_rate : rate);
      transcriber.Add(KeyFor(source), reader, /*live=*/input.WholeFilePath().empty());
      input.Finish();
    });
  }
  transcriber.Flush();
}

}  // namespace linnet
