// N-gram models: estimating them, their two forms, and the spelling of their words.
#include <cmath>
#include <cstring>

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/decode/compact-lm.h"
#include "linnet/decode/full/kneser-ney.h"
#include "linnet/decode/full/ngram-writers.h"
#include "linnet/decode/full/perplexity.h"
#include "linnet/decode/speller.h"
#include "linnet/io/field-reader.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Sentences SentencesOf(const std::string& text) {
  Input input(text, "text");
  SentenceCollector collector;
  for (FieldReader lines(input); lines.Next();) collector.AddLine(lines.Fields());
  return collector.Finish([](std::string_view field) { return std::string(field); });
}

NgramModel Estimated(const std::string& text, const KneserNeyOptions& options) {
  return NgramModel(EstimateKneserNey(SentencesOf(text), options));
}

NgramModel LmFrom(const std::string& bytes) {
  Input input(bytes, "lm");
  return NgramModel(input);
}

std::string ArpaOf(const NgramModel& lm) {
  Output output;
  WriteArpa(lm.Tables(), output);
  return output.Text();
}

std::string CompactOf(const NgramModel& lm) {
  Output output;
  WriteCompactLm(lm.Tables(), output);
  return output.Text();
}

/// Of the n-gram's last word after the others.
double ProbabilityOf(const NgramModel& lm, const std::string& ngram) {
  std::vector<int> ids;
  for (const std::string& word : Split(ngram)) ids.push_back(lm.IdOf(word));
  return std::exp(lm.LogProb(std::span(ids).first(ids.size() - 1), ids.back()));
}

/// A few words are common and many are rare, and half of them follow from the word before.
std::string RandomSentences(int count, int vocabulary, uint64_t seed) {
  Random random(seed);
  std::string text;
  for (int line = 0; line < count; ++line) {
    int word = 0;
    for (int left = 1 + random.Below(12); left > 0; --left) {
      const int fresh = random.Below(1 + random.Below(1 + random.Below(vocabulary)));
      word = random.Below(2) == 0 ? fresh : word / 2;
      text += fmt::format("w{}{}", word, left > 1 ? ' ' : '\n');
    }
  }
  return text;
}

TEST_CASE("Kneser-Ney gives the probabilities that a hand calculation does", "[decode]") {
  // The words before a, b and </s> are of 1, 2 and 1 kinds. With no count of 3, the discounts are
  // 0.5 and 1, and free 2 of 4, to share among those three and <unk>. The 2-grams come 1, 2, 2 and
  // 3 times, so Y is 1 / 5 and their discounts are 0.2, 1.7 and 3.
  const NgramModel lm = Estimated("a b\na b\nb\n", {.order = 2});
  const double a = 0.5 / 4 + 0.125;
  const double b = 1.0 / 4 + 0.125;
  const auto p = [&](const char* ngram) { return ProbabilityOf(lm, ngram); };
  CHECK(Distance({{p("a"), p("b"), p("new"), p("<s> a"), p("a b"), p("a a"), p("b </s>")}},
                 {{a, b, 0.125, (0.3 + 1.9 * a) / 3, (0.3 + 1.7 * b) / 2, 1.7 * a / 2, a}}) < 1e-6);
}

TEST_CASE("an estimated model's probabilities sum to one in every context", "[decode]") {
  const std::string text =
      GENERATE(as<std::string>(), "a", "a a a a a a a", "a <unk>\n<s> b </s> <s> a b </s>",
               RandomSentences(150, 40, /*seed=*/1));
  const KneserNeyOptions options = GENERATE(values<KneserNeyOptions>(
      {{1}, {2}, {3}, {8}, {1, {1}}, {3, {0, 1}}, {4, {0, 0, 1, 2}}, {3, {3}}, {3, {0, 9999}}}));
  CAPTURE(text.substr(0, 30), options.order, options.prune);
  const NgramModel lm = Estimated(text, options);
  const Sentences sentences = SentencesOf(text + "\nw7 a w1 w30 new w0");
  std::vector<int> context;
  double worst = 0;
  for (const int token : sentences.tokens) {
    if (sentences.words[token] == "<s>") context.clear();
    context.push_back(lm.IdOf(sentences.words[token]));
    if (std::ssize(context) == lm.Order()) context.erase(context.begin());
    double sum = 0;
    for (int word = 0; word < lm.Words().Size(); ++word) sum += std::exp(lm.LogProb(context, word));
    worst = std::max(worst, std::abs(sum - 1));
  }
  CHECK(worst < 1e-5);
}

TEST_CASE("an estimated model has the size and the perplexity of KenLM's", "[decode]") {
  // From lmplz --discount_fallback and query, of KenLM 0.3.0.
  const auto [options, longest_ngrams, of_all, of_known] =
      GENERATE(table<KneserNeyOptions, int, double, double>({
          {{2}, 7307, 75.12, 66.39},
          {{3}, 9762, 77.37, 68.50},
          {{5}, 8626, 77.70, 68.80},
          {{3, {0, 1}}, 850, 83.85, 74.67},
          {{3, {1, 1, 2}}, 358, 78.92, 60.24},
      }));
  CAPTURE(options.order, options.prune);
  const NgramModel lm = Estimated(RandomSentences(2000, 3000, /*seed=*/1), options);
  const Perplexity perplexity(lm, SentencesOf(RandomSentences(200, 3000, /*seed=*/2)));
  CHECK(lm.Tables().levels.back().Size() == longest_ngrams);
  CHECK(std::abs(perplexity.of_all / of_all - 1) < 1e-3);
  CHECK(std::abs(perplexity.of_known / of_known - 1) < 1e-3);
}

TEST_CASE("both forms hold a model exactly, whatever the order of ARPA's lines", "[decode]") {
  const NgramModel lm = Estimated(RandomSentences(200, 60, /*seed=*/3), {GENERATE(1, 2, 5)});
  const std::string arpa = ArpaOf(lm);
  CHECK(ArpaOf(LmFrom(CompactOf(lm))) == arpa);
  CHECK(CompactOf(LmFrom(arpa)) == CompactOf(lm));

  Random random(1);
  std::string shuffled;
  std::vector<std::string> section;
  for (const std::string& line : Split(arpa, "\n")) {
    if (line.starts_with('-')) {
      section.push_back(line);
      continue;
    }
    random.Shuffle(section);
    shuffled += Join(section, "\n") + "\n" + line + "\n";
    section.clear();
  }
  const auto sorted_lines = [](const std::string& text) {
    std::vector<std::string> lines = Split(text, "\n");
    std::ranges::sort(lines);
    return lines;
  };
  REQUIRE(Split(shuffled, "\n") != Split(arpa, "\n"));
  CHECK(sorted_lines(ArpaOf(LmFrom(shuffled))) == sorted_lines(arpa));
}

TEST_CASE("an ARPA file may lack contexts, but not repeat an n-gram", "[decode]") {
  const auto with_trigrams = [](const std::string& lines) {
    return LmFrom(
        "\\data\\\nngram 1=2\nngram 2=2000000000\nngram 3=9\n\\1-grams:\n-1 a -2\n-3 b\n"
        "\\2-grams:\n-4 b a\n-5 a a -6\n\\3-grams:\n" +
        lines + "\\end\\\n");
  };
  const NgramModel lm = with_trigrams("-7 a b a\n-7 a b a\nx b b b\n-8 a a b\n-inf b a a\n");
  const auto log10 = [&](const char* ngram) { return std::log10(ProbabilityOf(lm, ngram)); };
  CHECK(Distance({{log10("a b a"), log10("a a b"), log10("a a a"), log10("b a b"), log10("b a a")}},
                 {{-4, -8, -11, -5, -99}}) < 1e-6);
  CHECK_REFUSES(with_trigrams("-1 a a b\n\n-1 a b a\n-1 b a a\n-1 a a a\n-2 a a b\n-2 b a a\n"),
                "lm:17: ", "comes twice");
  CHECK_REFUSES(with_trigrams("nan a a b\n"), "lm:12: ", "'nan'");
  CHECK_REFUSES(with_trigrams("-1 a a\n"), "lm:12: ", "found 3 fields");
  CHECK_REFUSES(with_trigrams("-1 a a \xe9\n"), "lm:12: ", "UTF-8");
}

TEST_CASE("the compact form knows words in another case and normal form", "[decode]") {
  const NgramModel lm = LmFrom(CompactOf(Estimated("CAFE\u0301 Tea tea", {})));
  CHECK(lm.OwnId("caf\u00e9") == lm.Words().Find("CAFE\u0301"));
  CHECK(lm.OwnId("Tea") == lm.Words().Find("Tea"));
  CHECK(lm.OwnId("TEA") == lm.Words().Find("tea"));
  CHECK_FALSE(lm.Knows("cafe"));
}

TEST_CASE("a compact file that is cut or changed anywhere is refused", "[decode]") {
  const std::string whole = CompactOf(Estimated("a B c\nB c", {}));
  for (size_t place = 0; place < whole.size(); ++place) {
    CAPTURE(place);
    const bool has_magic = place >= CompactLmHeader::kMagic.size();
    CHECK_REFUSES(LmFrom(whole.substr(0, place)), "lm", has_magic ? "cut short" : "expected");
    std::string changed = whole;
    changed[place] ^= static_cast<char>(1 << place % 8);
    CHECK_REFUSES(LmFrom(changed), "lm", "found", "expected");
  }
  CHECK_REFUSES(LmFrom(whole + whole), "damaged");
  std::string newer = whole;
  newer[offsetof(CompactLmHeader, version)] = 2;
  CHECK_REFUSES(LmFrom(newer), "found version 2, expected 1");
}

TEST_CASE("a wrong compact file with a right checksum is refused or harmless", "[decode]") {
  const std::string whole = CompactOf(Estimated("a B c\nB c", {}));
  const int value = GENERATE(-1, 0, 7, 0x7fffffff);
  int refusals = 0;
  for (size_t place = sizeof(CompactLmHeader); place < whole.size(); place += sizeof(value)) {
    CAPTURE(value, place);
    std::string changed = whole;
    std::memcpy(&changed[place], &value, sizeof(value));
    const auto header = CompactLmHeader::Of(std::span(changed).subspan(sizeof(CompactLmHeader)));
    std::memcpy(changed.data(), &header, sizeof(header));
    try {
      const NgramModel lm = LmFrom(changed);
      const Perplexity perplexity(lm, SentencesOf("a b c a a\nb c\nc b a"));
      CHECK_FALSE(std::isnan(perplexity.of_all));
      ArpaOf(lm);
    } catch (const Error& error) {
      refusals += Mentions(error.what(), {"expected"}) ? 1 : 0;
    }
  }
  CHECK(refusals >= 12);  // At the least, for the sizes of the arrays that are not empty.
}

TEST_CASE("a word table tells apart words that differ in one byte or in length", "[decode]") {
  std::vector<std::string> words;
  for (size_t size = 0; size < 20; ++size) {
    words.emplace_back(size, 'a');
    for (size_t place = 0; place < size; ++place) words.emplace_back(size, 'a')[place] = '\xe1';
  }
  WordTable table;
  for (const std::string& word : words) table.Add(word);
  REQUIRE(table.Size() == std::ssize(words));
  const WordTable copy(table.Lines());
  for (int id = 0; id < table.Size(); ++id)
    CHECK((table[id] == words[id] && copy.Find(words[id]) == id));
}

TEST_CASE("the speller of vocabularies agrees with the symbols' own spelling", "[decode]") {
  const Symbols symbols(Split(GENERATE(
      "<blk> <space> a b \u00e9 <x> \u4e2d", "<blk> <space> A B AB \u00c9",
      "<blk> \u2581 \u2581a \u2581ab a ab ba \u2581\u00e9 <x> \u4e2d", "<blk> a ab BA \u4e2d")));
  const std::vector<std::string> letters = Split("a a b b A B \u00e9 \u00c9 <x> \u4e2d");
  const auto text_of = [](const Symbols::Spellings& spellings) {
    std::string text = spellings.text;
    for (const auto [from, to, symbol] : spellings.arcs)
      text += fmt::format(" {}-{}:{}", from, to, symbol);
    return text;
  };
  Speller speller(symbols);
  Symbols::Spellings spellings;
  Random random(1);
  int spelt = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string word;
    for (int left = 1 + random.Below(4); left > 0; --left) word += letters[random.Below(10)];
    CAPTURE(word);
    if (speller.Spell(word, spellings)) {
      CHECK(text_of(spellings) == text_of(symbols.Spell(symbols.InKnownCase(word))));
      ++spelt;
    } else {
      CHECK_REFUSES(symbols.InKnownCase(word), "not among the model's symbols");
    }
  }
  CHECK(spelt > 20);
}

}  // namespace
}  // namespace linnet::test
