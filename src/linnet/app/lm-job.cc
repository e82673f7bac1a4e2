#include "linnet/app/lm-job.h"

#include <filesystem>

#include "linnet/app/arguments.h"
#include "linnet/app/lm-text.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/decode/full/ngram-writers.h"
#include "linnet/decode/full/perplexity.h"

namespace linnet {
namespace {

int64_t WordsIn(const Sentences& sentences) {
  return std::ssize(sentences.tokens) - 2 * sentences.count;
}

std::string NgramCountsOf(const NgramModel& lm) {
  std::vector<std::string> counts;
  for (const NgramLevel& level : lm.Tables().levels)
    counts.push_back(fmt::format("{} {}-grams", level.Size(), counts.size() + 1));
  return Join(counts, ", ");
}

std::string PerplexityLine(const NgramModel& lm, const Sentences& sentences) {
  const Perplexity perplexity(lm, sentences);
  return fmt::format(
      "perplexity {:.2f} [ {} sentences, {} words ], {:.2f} without the {} unknown\n",
      perplexity.of_all, sentences.count, WordsIn(sentences), perplexity.of_known,
      perplexity.unknown_words);
}

/// `nnet-lm words.lm text` would convert the model, and write it over the text.
void RefuseSwappedArguments(const std::string& target) {
  std::error_code error;
  if (target == "-" || !std::filesystem::is_regular_file(target, error)) return;
  Input old(target);
  Require(old.Peek() == Input::kEnd || NgramModel::Recognizes(old),
          "found a language model to convert, but {} is none and would be replaced. The text comes "
          "first.",
          Quoted(target));
}

}  // namespace

void LmJob::Register(Options& options) {
  options.Add("order", &smoothing_.order, "Words in the longest n-grams", Options::kAtLeastOne);
  options.Add("prune", &prune_,
              "Leave out n-grams that come at most so often: a count for each order, such as "
              "0,0,1; the last holds for higher orders too");
  text_.Register(options);
  options.AddChoice("split", &split_, {"train", "valid", "test", "all"},
                    "Part to build from, of a corpus that has splits");
  options.AddChoice("format", &format_, {"auto", "arpa", "compact"},
                    "Form to write; auto is ARPA for a name that ends in .arpa");
  options.Add("perplexity", &held_out_,
              "Text or corpus to print the model's perplexity on; LM-OUT may then be left out");
}

void LmJob::Run(const Options& given, const std::string& source,
                const std::optional<std::string>& target) {
  smoothing_.prune = WithContext("--prune", [&] { return ParseInts(prune_, ","); });
  WithContext("--prune", [&] { smoothing_.Check(); });
  const bool writes_arpa = target && WritesArpa(*target);
  Require(!Measures() || target != "-",
          "found --perplexity with a model for standard output, expected a file's name");

  // What can fail quickly comes before the long work.
  std::optional<Sentences> held_out;
  if (Measures()) {
    LmText text(held_out_, "auto");
    RefuseReplacing(text.File(), target.value_or(""));
    held_out = text.Read(text_);
  }
  std::optional<Output> output;
  if (target) output.emplace(*target);

  const NgramModel lm = ReadOrBuild(given, source, target.value_or(""));
  if (output) {
    (writes_arpa ? WriteArpa : WriteCompactLm)(lm.Tables(), *output);
    output->Close();
    LINNET_LOG("Wrote {}", NgramCountsOf(lm));
  }
  if (held_out) PrintToStandardOutput(PerplexityLine(lm, *held_out));
}

bool LmJob::WritesArpa(const std::string& target) const {
  const std::string name = ToLower(target);
  Require(!name.ends_with(".gz") || name.starts_with('|'),
          "found the name {0}, but nothing is compressed here; give --format=arpa and "
          "'| gzip >{0}'",
          target);
  return format_ == "auto" ? name.ends_with(".arpa") : format_ == "arpa";
}

NgramModel LmJob::ReadOrBuild(const Options& given, const std::string& source,
                              const std::string& target) const {
  LmText text(source, split_);
  RefuseReplacing(text.File(), target);
  Input* const input = text.PlainLines();
  if (input != nullptr && (ToLower(source).ends_with(".arpa") || NgramModel::Recognizes(*input))) {
    const auto refuse = [&](const char* option) {
      Require(!given.WasGiven(option), "{}: found a language model, but --{} needs a text",
              input->Name(), option);
    };
    for (const char* option : {"order", "prune", "split"}) refuse(option);
    if (!Measures()) {
      for (const char* option : {"case", "drop-punctuation"}) refuse(option);
    }
    NgramModel lm(*input);
    RefuseSwappedArguments(target);
    return lm;
  }
  const Sentences sentences = text.Read(text_);
  LINNET_LOG("Read {} sentences, with {} words", sentences.count, WordsIn(sentences));
  NgramModel lm(EstimateKneserNey(sentences, smoothing_));
  if (lm.Order() < smoothing_.order)
    LINNET_LOG("The order is {}, because there are no longer n-grams to keep", lm.Order());
  return lm;
}

}  // namespace linnet
