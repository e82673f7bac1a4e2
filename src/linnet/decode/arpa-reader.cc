#include "linnet/decode/arpa-reader.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/decode/ngram-sorter.h"
#include "linnet/io/field-reader.h"

namespace linnet {
namespace {

constexpr std::string_view kArpaStart = "\\data\\";
constexpr std::string_view kArpaEnd = "\\end\\";

/// NaN if it is none.
float ParseLog10(std::string_view field) {
  const auto value = ParseNumber<double>(field);
  return value && *value < 100 ? static_cast<float>(std::max<double>(*value, kLeastLog10)) : NAN;
}

class ArpaReader {
 public:
  explicit ArpaReader(Input& input) : input_(input), lines_(input) {}

  NgramTables Read() {
    SkipComments();
    const std::vector<int> counts = ReadCounts();
    for (const int count : counts) {
      ExpectKey(fmt::format("\\{}-grams:", ++order_));
      if (order_ == 1) {
        ReadWords(count);
      } else {
        ReadLongerNgrams(count, /*is_highest=*/order_ == std::ssize(counts));
      }
    }
    if (skipped_ > 0)
      LINNET_WARN("Leaving out {} n-grams with words that are not among the 1-grams, as at {}",
                  skipped_, first_skipped_);
    if (counts.empty()) Refuse(Mismatch(Key(), "ngram 1=COUNT"));
    ExpectKey(kArpaEnd);
    tables_.AddOtherForms();
    return std::move(tables_);
  }

 private:
  struct Weights {
    float log_prob;
    float back_off;

    bool AreNumbers() const { return !std::isnan(log_prob) && !std::isnan(back_off); }
  };

  [[noreturn]] void Refuse(std::string_view message) const {
    throw Error("{}: {}", lines_.Position(), message);
  }

  std::string_view Key() const { return lines_.Fields()[0]; }

  void ExpectKey(std::string_view key) const {
    if (Key() != key) Refuse(Mismatch(Key(), key));
  }

  void NextLine(std::string_view expected) {
    if (!lines_.Next())
      throw Error("{}: the data ends early: expected {}", input_.Position(), expected);
  }

  void SkipComments() {
    do {
      NextLine("\\data\\, as an ARPA file has");
      if (Key() == "iARPA" || Key() == "qARPA") {
        Refuse(fmt::format("found IRSTLM's {}, expected ARPA; 'compile-lm --text=yes' converts it",
                           Key()));
      }
    } while (Key() != kArpaStart);
  }

  std::vector<int> ReadCounts() {
    std::vector<int> counts;
    for (NextLine("ngram 1=COUNT"); Key() == "ngram"; NextLine("\\1-grams:")) {
      const std::string_view rest = Trim({Key().end(), lines_.Fields().back().end()});
      const std::vector<int> numbers =
          AtPosition(lines_.Position(), [&] { return ParseInts(rest, "= \t"); });
      if (numbers.size() != 2 || numbers[0] != std::ssize(counts) + 1)
        Refuse(fmt::format("expected ngram {}=COUNT", counts.size() + 1));
      counts.push_back(numbers[1]);
    }
    return counts;
  }

  /// Calls `take` at each line of a section.
  template <typename Take>
  void ForEachNgram(int count, const Take& take) {
    int64_t found = 0;
    for (NextLine(kArpaEnd); !Key().starts_with('\\'); NextLine(kArpaEnd), ++found) {
      const int64_t fields = std::ssize(lines_.Fields());
      if (fields != order_ + 1 && fields != order_ + 2) {
        Refuse(fmt::format(
            "found {} fields, expected a probability, {} words and perhaps a back-off weight",
            fields, order_));
      }
      take();
    }
    // Recipes filter n-grams out with grep, and leave the counts as they were.
    if (found > count)
      Refuse(fmt::format("found {} {}-grams, but the header counts {}", found, order_, count));
  }

  Weights ReadWeights() const {
    const std::span<const std::string_view> fields = lines_.Fields();
    return {ParseLog10(fields[0]), std::ssize(fields) > order_ + 1 ? ParseLog10(fields.back()) : 0};
  }

  [[noreturn]] void RefuseWeights(const Weights& weights) const {
    const std::string_view field = std::isnan(weights.log_prob) ? Key() : lines_.Fields().back();
    Refuse(Mismatch(field, "a logarithm, such as -1.25"));
  }

  void ReadWords(int count) {
    std::vector<float> log_probs;
    std::vector<float> back_offs;
    ForEachNgram(count, [&] {
      if (tables_.words.Add(lines_.Fields()[1]) < std::ssize(log_probs))
        Refuse("this n-gram comes twice");
      const Weights weights = ReadWeights();
      if (!weights.AreNumbers()) RefuseWeights(weights);
      log_probs.push_back(weights.log_prob);
      back_offs.push_back(weights.back_off);
    });
    tables_.levels.push_back({.log_probs = SharedArray(std::move(log_probs)),
                              .back_offs = SharedArray(std::move(back_offs))});
  }

  /// False if one of the line's words is not among the 1-grams.
  bool FindWords(std::vector<int>& ids) {
    for (int place = 0; place < order_; ++place)
      ids[place] = tables_.words.Find(lines_.Fields()[place + 1]);
    if (std::ranges::find(ids, WordTable::kAbsent) == ids.end()) return true;
    if (skipped_++ == 0) first_skipped_ = lines_.Position();
    return false;
  }

  void ReadLongerNgrams(int count, bool is_highest) {
    // The header may claim more than the file could hold.
    const int64_t most_lines = input_.KnownSize() / (2 * order_ + 2);
    NgramSorter sorter(tables_, std::clamp<int64_t>(count, 0, most_lines), !is_highest);
    std::vector<int> ids(order_);
    ForEachNgram(count, [&] {
      tables_.words.Prefetch(lines_.Fields().subspan(1, order_));
      const Weights weights = ReadWeights();
      if (!FindWords(ids)) return;
      if (weights.AreNumbers()) {
        sorter.Add(ids, weights.log_prob, weights.back_off, lines_.Line());
        return;
      }
      // Where pruning has taken its context, nothing would use its numbers.
      const std::span<const int> context = std::span(ids).first(order_ - 1);
      if (tables_.Find(context) != NgramTables::kAbsent) RefuseWeights(weights);
    });
    if (const std::optional<int64_t> line = sorter.Finish())
      throw Error("{}: this n-gram comes twice", lines_.PositionOf(*line));
  }

  Input& input_;
  FieldReader lines_;
  NgramTables tables_;
  int order_ = 0;  // Of the section being read.
  int64_t skipped_ = 0;
  std::string first_skipped_;
};

}  // namespace

bool StartsLikeArpa(Input& input) {
  constexpr size_t kLongestComment = size_t{32} << 10;
  input.Peek(kLongestComment);
  for (const std::string& line : Split(input.Buffered().substr(0, kLongestComment), "\r\n")) {
    const size_t start = line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    if (Trim(std::string_view(line).substr(start)).starts_with(kArpaStart)) return true;
  }
  return false;
}

NgramTables ReadArpa(Input& input) { return ArpaReader(input).Read(); }

}  // namespace linnet
