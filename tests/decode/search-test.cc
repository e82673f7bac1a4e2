#include <cmath>
#include <map>

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/decode/beam-search.h"
#include "linnet/decode/greedy.h"
#include "linnet/decode/keyword-search.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithLetters : Scratch {
  Symbols letters{{"<blk>", "<space>", "a", "b"}};
};

/// For each character a frame, where its symbol has the probability 0.97. A dot is a blank.
Plain Spelt(std::string_view path) {
  return {static_cast<int>(path.size()), 4,
          [&](int row, int col) { return path[row] == ". ab"[col] ? 0.97 : 0.01; }};
}

std::vector<Word> Found(Search& search, const Plain& probabilities) {
  std::vector<Word> words;
  for (int row = 0; row < probabilities.rows; ++row) {
    std::vector<float> frame;
    for (int col = 0; col < probabilities.cols; ++col)
      frame.push_back(static_cast<float>(std::log(probabilities(row, col))));
    search.Accept(frame);
    std::ranges::move(search.TakeSettled(), std::back_inserter(words));
  }
  search.Finish();
  std::ranges::move(search.TakeSettled(), std::back_inserter(words));
  return words;
}

std::string Timed(const std::vector<Word>& words) {
  std::string text;
  for (const Word& word : words)
    text += fmt::format("{}:{}-{}:{:.2f} ", word.text, word.first_frame, word.end_frame,
                        word.confidence);
  return text;
}

std::string TextOf(const std::vector<Word>& words) {
  std::string text;
  for (const Word& word : words) text += word.text + " ";
  return Words(text);
}

constexpr const char* kArpa =
    "a comment\n\\data\\\nngram 1=5\nngram 2=3\n\n\\1-grams:\n-99 <s> -0.5\n-1 "
    "</s>\n-0.5\ta\t-0.25\n-0.75 b\n-2 ab -1\n\n"
    "\\2-grams:\n-0.125 <s> b\n-3 a a\n-0.25 a b\n\n\\end\\\n";

TEST_CASE_METHOD(WithLetters, "the best path gives words with their frames", "[decode]") {
  CHECK(Timed(Found(*NewDefaultSearch(letters), Spelt(" .aa.ab.  b"))) ==
        "aab:2-7:0.97 b:10-11:0.97 ");
  const Symbols labels({"no", "yes"});
  // The geometric means are in the ratio of 3 to 4.
  CHECK(Timed(Found(*NewDefaultSearch(labels), {{0.36, 0.64}, {0.5, 0.5}})) == "yes:0-2:0.57 ");
}

TEST_CASE_METHOD(WithLetters, "an n-gram model backs off", "[decode]") {
  WriteFile("lm", kArpa);
  const NgramModel lm("lm");
  const auto log10 = [&](const char* before, const char* word) {
    return lm.LogProb(std::vector{lm.IdOf(before)}, lm.IdOf(word)) / std::log(10);
  };
  CHECK(Distance({{log10("a", "b"), log10("a", "ab"), log10("b", "a"), log10("new", "b")}},
                 {{-0.25, -2.25, -0.5, -0.75}}) < 1e-6);
  const auto read_after = [](const std::string& edit) {
    return NgramModel("sed '" + edit + "' lm |").Order();
  };
  CHECK(read_after("s/$/\\r/") == 2);
  CHECK_REFUSES(read_after("s/-0.75/-0,75/"), ":10", "'-0,75'");
  CHECK_REFUSES(read_after("s/-3 a a/-3 a c/"), ":15", "'c'", "1-grams");
  CHECK_REFUSES(read_after("15d"), "found 2 2-grams", "counts 3");
  CHECK_REFUSES(read_after("$d"), "ends early");
}

TEST_CASE_METHOD(WithLetters, "the beam search finds the text that summing every path finds",
                 "[decode]") {
  WriteFile("lm", kArpa);
  const NgramModel lm("lm");
  const Lexicon lexicon("", letters, lm);
  constexpr int kFrames = 3;
  Random random(GENERATE(range(0, 20)));
  const Plain probabilities(kFrames, 4, [&](int, int) { return std::exp(random.Uniform(-5, 0)); });
  std::map<std::string, double> scores;
  for (int code = 0; code < 1 << 2 * kFrames; ++code) {
    std::vector<int> path;
    double probability = 1;
    for (int row = 0; row < kFrames; ++row)
      probability *= probabilities(row, path.emplace_back(code >> 2 * row & 3));
    const std::string text = Words(letters.Decode(CollapsePath(path)));
    std::vector context = {lm.IdOf("<s>")};
    for (const std::string& word : Split(text + " </s>")) {
      probability *=
          lm.Words().contains(word) ? std::exp(0.5 * lm.LogProb(context, lm.IdOf(word))) : 0;
      context = {lm.IdOf(word)};
    }
    scores[text] += probability;
  }
  const auto best =
      std::ranges::max_element(scores, {}, [](const auto& entry) { return entry.second; });
  CHECK(TextOf(Found(*NewBeamSearch(letters, lexicon, lm, {.lm_weight = 0.5}), probabilities)) ==
        best->first);
}

TEST_CASE_METHOD(WithLetters, "a word list mends a misspelling", "[decode]") {
  WriteFile("words", "<eps> 0\nabba 1\nb 2\ncab 3\n");
  const NgramModel none;
  const Lexicon lexicon("words", letters, none);
  const auto found = Found(*NewBeamSearch(letters, lexicon, none, {}), Spelt("abbba .b."));
  CHECK(TextOf(found) == "abba b");
  CHECK(found.at(1).first_frame == 7);
  WriteFile("words", "ABBA\n");
  CHECK_REFUSES(Lexicon("words", letters, none), "words:1", "none of the 1");
}

TEST_CASE_METHOD(WithLetters, "a keyword is found once each time, and not inside another word",
                 "[decode]") {
  const auto search = NewKeywordSearch(letters, {{"ab"}, 0.5, 0.05});
  CHECK(Timed(Found(*search, Spelt("ab ....bab ....aba ....a.b."))) ==
        "ab:0-2:0.97 ab:23-26:0.96 ");
}

}  // namespace
}  // namespace linnet::test
