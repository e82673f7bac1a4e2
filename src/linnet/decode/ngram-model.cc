#include "linnet/decode/ngram-model.h"

#include <array>
#include <cmath>
#include <numbers>

#include "linnet/base/error.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {
namespace {

constexpr double kLeastLog10 = -99;      // ARPA's stand-in for a probability of 0.
constexpr double kUnknownLogProb = -16;  // About one in ten million.

uint64_t KeyOf(int from, int word) {
  return static_cast<uint64_t>(from) << 32 | static_cast<uint32_t>(word);
}

float NaturalLog(const std::string& field) {
  const auto value = ParseNumber<double>(field);
  if (!value || !(*value < 100)) throw Error("{}", Mismatch(field, "a logarithm, such as -1.25"));
  return static_cast<float>(std::max(*value, kLeastLog10) * std::numbers::ln10);
}

void RefuseBinaryModel(Input& input) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"mmap lm ", "KenLM's binary model"},
       {"Trie Language Model", "CMU Sphinx's binary model"},
       {"SRILM_BINARY", "SRILM's binary model"},
       {"blmt", "IRSTLM's binary model"},
       {"Qblmt", "IRSTLM's binary model"},
       {"\xd6\xfd\xb2\x7e", "an OpenFst graph, such as Kaldi's G.fst"}});
  for (const auto& [signature, name] : kSignatures) {
    Require(!input.StartsWith(signature),
            "{}: found {}, expected the ARPA text that it was made from", input.Name(), name);
  }
}

}  // namespace

NgramModel::NgramModel(Input& input) {
  Require(!input.StartsWith("\x1f\x8b"),
          "{0}: found a gzip file, expected ARPA text; give it as 'gzip -dc {0} |'", input.Name());
  RefuseBinaryModel(input);
  const auto next = [&](std::string_view expected) {
    std::optional<KeyedLine> line = ReadKeyedLine(input);
    if (!line) throw Error("{}: the data ends early: expected {}", input.Position(), expected);
    return std::move(*line);
  };
  KeyedLine line;
  while (line.key != "\\data\\") {
    line = next("\\data\\, as an ARPA file has");
    Require(line.key != "iARPA" && line.key != "qARPA",
            "{}: found IRSTLM's {}, expected ARPA; 'compile-lm --text=yes' converts it",
            line.position, line.key);
  }
  std::vector<int> counts;
  for (line = next("ngram 1=COUNT"); line.key == "ngram"; line = next("\\1-grams:")) {
    const std::vector<int> numbers =
        AtPosition(line.position, [&] { return ParseInts(line.rest, "= \t"); });
    Require(numbers.size() == 2 && numbers[0] == std::ssize(counts) + 1,
            "{}: expected ngram {}=COUNT", line.position, counts.size() + 1);
    counts.push_back(numbers[1]);
  }
  int64_t skipped = 0;
  std::string first_skipped;
  for (const int count : counts) {
    const std::string heading = fmt::format("\\{}-grams:", ++order_);
    if (line.key != heading) throw Error("{}: {}", line.position, Mismatch(line.key, heading));
    int found = 0;
    for (line = next("\\end\\"); !line.key.starts_with('\\'); line = next("\\end\\"), ++found) {
      const bool is_read = AtPosition(
          line.position, [&] { return ReadEntry(Split(line.key + " " + line.rest), order_); });
      if (!is_read && skipped++ == 0) first_skipped = line.position;
    }
    // Recipes filter n-grams out with grep, and leave the counts as they were.
    Require(found <= count, "{}: found {} {}-grams, but the header counts {}", line.position, found,
            order_, count);
  }
  if (skipped > 0)
    LINNET_WARN("Leaving out {} n-grams with words that are not among the 1-grams, as at {}",
                skipped, first_skipped);
  if (line.key != "\\end\\" || order_ == 0)
    throw Error("{}: {}", line.position,
                Mismatch(line.key, order_ == 0 ? "ngram 1=COUNT" : "\\end\\"));
  input.Finish();
}

bool NgramModel::ReadEntry(const std::vector<std::string>& fields, int order) {
  Require(std::ssize(fields) == order + 1 || std::ssize(fields) == order + 2,
          "found {} fields, expected a probability, {} words and perhaps a back-off weight",
          fields.size(), order);
  if (order == 1) {
    const int id = ids_.emplace(fields[1], ids_.size()).first->second;
    const std::string normal = NormalizeText(fields[1]);
    for (const std::string& form : {normal, LowerCase(normal)}) {
      if (form != fields[1]) other_forms_.emplace(form, id);
    }
  }
  int from = 0;
  for (int index = 1;; ++index) {
    const auto id = ids_.find(fields[index]);
    if (id == ids_.end()) return false;
    if (index == order) {
      Require(continuations_.emplace(KeyOf(from, id->second), entries_.size()).second,
              "this n-gram comes twice");
      break;
    }
    from = Find(from, id->second);
    if (from < 0) return true;  // Pruning has taken its context, so it cannot be reached.
  }
  entries_.push_back(
      {NaturalLog(fields[0]), std::ssize(fields) > order + 1 ? NaturalLog(fields.back()) : 0});
  return true;
}

int NgramModel::Find(int from, int word) const {
  const auto found = continuations_.find(KeyOf(from, word));
  return found != continuations_.end() ? found->second : -1;
}

int NgramModel::OwnId(std::string_view word) const {
  for (const std::string& form : {std::string(word), LowerCase(word)}) {
    for (const auto* known : {&ids_, &other_forms_}) {
      if (const auto id = known->find(form); id != known->end()) return id->second;
    }
  }
  return kUnknown;
}

int NgramModel::IdOf(std::string_view word) const {
  const int id = OwnId(word);
  return id != kUnknown ? id : OwnId("<unk>");
}

double NgramModel::LogProb(std::span<const int> context, int word) const {
  if (order_ == 0) return 0;
  if (word == kUnknown) return kUnknownLogProb;
  // It ends, because every word that has an id is a 1-gram.
  for (double back_off = 0;; context = context.subspan(1)) {
    int from = 0;
    for (const int earlier : context) from = Find(from, earlier);
    if (const int entry = Find(from, word); entry >= 0) return back_off + entries_[entry].log_prob;
    if (from >= 0) back_off += entries_[from].back_off;
  }
}

}  // namespace linnet
