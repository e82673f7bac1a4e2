#include <cmath>
#include <map>

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/decode/alignment.h"
#include "linnet/decode/beam-search.h"
#include "linnet/decode/class-searches.h"
#include "linnet/decode/greedy.h"
#include "linnet/decode/keyword-search.h"
#include "linnet/model/model.h"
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

std::vector<float> LogsOf(const Plain& probabilities, int row) {
  std::vector<float> frame(probabilities.cols);
  for (int col = 0; col < probabilities.cols; ++col)
    frame[col] = static_cast<float>(std::log(probabilities(row, col)));
  return frame;
}

std::vector<Word> Found(Search& search, const Plain& probabilities) {
  std::vector<Word> words;
  for (int row = 0; row < probabilities.rows; ++row) {
    search.Accept(LogsOf(probabilities, row));
    std::ranges::move(search.TakeFinal(), std::back_inserter(words));
  }
  search.Finish();
  std::ranges::move(search.TakeFinal(), std::back_inserter(words));
  return words;
}

std::vector<Word> WithList(const Symbols& symbols, const std::string& list,
                           const Plain& probabilities) {
  Input input(list, "the list");
  const NgramModel none;
  const Lexicon lexicon(&input, symbols, none);
  return Found(*NewBeamSearch({symbols, lexicon, none, {}}, {}, {}), probabilities);
}

/// With the times as frames of this length.
std::string Timed(const std::vector<Word>& words, double frame_seconds = 0.01) {
  std::string text;
  for (const Word& word : words)
    text += fmt::format("{}:{:.0f}-{:.0f}:{:.2f} ", word.text, word.start / frame_seconds,
                        word.end / frame_seconds, word.confidence);
  return text;
}

constexpr const char* kArpa =
    "a comment\n\\data\\\nngram 1=5\nngram 2=3\n\n\\1-grams:\n-99 <s> -0.5\n-1 "
    "</s>\n-0.5\ta\t-0.25\n-0.75 b\n-2 ab -1\n\n"
    "\\2-grams:\n-0.125 <s> b\n-3 a a\n-0.25 a b\n\n\\end\\\n";

TEST_CASE_METHOD(WithLetters, "the best path gives words with their frames", "[decode]") {
  CHECK(Timed(Found(*NewGreedySearch(letters, {0.01}), Spelt(" .aa.ab.  b"))) ==
        "aab:2-7:0.97 b:10-11:0.97 ");
  const Symbols labels({"no", "yes"});
  // The geometric means are in the ratio of 3 to 4.
  CHECK(Timed(Found(*NewLabelSearch(labels, {}), {{0.36, 0.64}, {0.5, 0.5}})) == "yes:0-2:0.57 ");
}

TEST_CASE_METHOD(WithLetters, "an n-gram model backs off", "[decode]") {
  const WithPipes pipes;
  WriteFile("lm", kArpa);
  const NgramModel lm = NgramModel::Read("lm");
  const auto log10 = [&](const char* before, const char* word) {
    return lm.LogProb(std::vector{lm.IdOf(before)}, lm.IdOf(word)) / std::log(10);
  };
  CHECK(Distance({{log10("a", "b"), log10("a", "ab"), log10("b", "a"), log10("new", "b")}},
                 {{-0.25, -2.25, -0.5, -0.75}}) < 1e-6);
  const auto read_after = [](const std::string& edit) {
    return NgramModel::Read("sed '" + edit + "' lm |").Order();
  };
  CHECK(read_after("s/$/\\r/") == 2);
  CHECK_REFUSES(read_after("s/-0.75/-0,75/"), ":10", "'-0,75'");
  // As recipes leave them, after grep has taken n-grams out.
  CHECK(read_after("s/-3 a a/-3 a c/") == 2);
  CHECK(read_after("15d") == 2);
  CHECK_REFUSES(read_after("s/2=3/2=2/"), "found 3 2-grams", "counts 2");
  CHECK_REFUSES(read_after("1s/.*/iARPA/"), "compile-lm");
  CHECK(lm.IdOf("AB") == lm.IdOf("ab"));
  CHECK_REFUSES(read_after("$d"), "ends early");
}

TEST_CASE_METHOD(WithLetters, "the beam search finds the text that summing every path finds",
                 "[decode]") {
  WriteFile("lm", kArpa);
  const NgramModel lm = NgramModel::Read("lm");
  const Lexicon lexicon(nullptr, letters, lm);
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
          lm.Words().Contains(word) ? std::exp(0.5 * lm.LogProb(context, lm.IdOf(word))) : 0;
      context = {lm.IdOf(word)};
    }
    scores[text] += probability;
  }
  const auto best =
      std::ranges::max_element(scores, {}, [](const auto& entry) { return entry.second; });
  CHECK(TextOf(Found(*NewBeamSearch({letters, lexicon, lm, {}}, {.lm_weight = 0.5}, {}),
                     probabilities)) == best->first);
}

TEST_CASE_METHOD(WithLetters, "a word list mends a misspelling", "[decode]") {
  const auto found = WithList(letters, "<eps> 0\nabba 1\nb 2\ncab 3\n", Spelt("abbba .b."));
  CHECK(TextOf(found) == "abba b");
  CHECK(found.at(1).start == FrameTimes().At(7));
  CHECK(TextOf(WithList(letters, "ABBA\n", Spelt("ab.ba"))) == "ABBA");
  CHECK_REFUSES(WithList(letters, "cab\n", Spelt("ab")), "the list", "none of the 1");
}

TEST_CASE_METHOD(WithLetters, "a line of a word list is a spelling or else a phrase", "[decode]") {
  CHECK(TextOf(WithList(letters, "one a b\n", Spelt("ab"))) == "one");
  CHECK(Timed(WithList(letters, "ab ba\n", Spelt("ab .ba"))) == "ab:0-2:0.97 ba:4-6:0.97 ");
  CHECK(TextOf(WithList(letters, "ab ba\nb\n", Spelt("ba"))) == "b");
}

TEST_CASE("searches add no space where the script has none", "[decode]") {
  const Symbols han({"<blk>", "<space>", "一", "二"});
  CHECK(TextOf(WithList(han, "一\n二一\n", Spelt("aba .a"))) == "一二一 一");
  CHECK(Timed(Found(*NewKeywordSearch(han, {{"二"}, 0.5, {0.05}}), Spelt("abab")), 0.05) ==
        "二:1-2:0.97 二:3-4:0.97 ");
}

TEST_CASE("word pieces join, and a word may be spelt in any of its ways", "[decode]") {
  const Symbols pieces({"<blank>", "▁a", "b", "▁ab"});
  CHECK(pieces.Encode("ab abb") == std::vector{3, 3, 2});
  const Plain both_ways = Spelt(" a.b.");
  CHECK(TextOf(Found(*NewGreedySearch(pieces, {0.01}), both_ways)) == "ab ab");
  CHECK(TextOf(WithList(pieces, "ab\na\n", both_ways)) == "ab ab");
  CHECK(Found(*NewKeywordSearch(pieces, {{"ab"}, 0.5, {0.05}}), both_ways).size() == 2);
  CHECK(Found(*NewKeywordSearch(pieces, {{"a"}, 0.5, {0.05}}), both_ways).empty());
}

TEST_CASE("merged pieces cut a word as they were learned, and not into the fewest", "[decode]") {
  const Scratch scratch;
  Model::Read((TestsFolder() / "stored/0.3-merged/model.txt").native())
      .Write("copy", /*binary=*/true);
  const Symbols merged = Model::Read("copy").symbols;
  REQUIRE(Join(merged.Names(), " ") == "<blk> bc ▁a ▁ab cd ▁ a b c d");
  CHECK(merged.Encode("abcd  ab c") == std::vector{2, 1, 9, 3, 5, 8});
  CHECK(Symbols(merged.Names()).Encode("abcd") == std::vector{3, 4});
  CHECK_REFUSES(merged.Encode("abe"), "'e'");
}

TEST_CASE("symbols match text that looks the same", "[decode]") {
  const Symbols decomposed({"<blk>", "<space>", "e", "\u0301", "<unk>"});
  CHECK(decomposed.Encode("\u00e9\u00a0<unk>\u200b") == std::vector{2, 3, 1, 4});
  CHECK(Symbols({"<blk>", "\u00e9"}).Encode("e\u0301") == std::vector{1});
  CHECK_REFUSES(decomposed.Encode("\u00e8"), "'\u00e8'");
  CHECK(Symbols::Collect({"a[noise] <b"}, true).Names() ==
        std::vector<std::string>{"<blk>", "<space>", "<", "[noise]", "a", "b"});
}

TEST_CASE_METHOD(WithLetters, "a hot word wins a close call, but not as part of another word",
                 "[decode]") {
  const Lexicon open(letters);
  const NgramModel none;
  const auto heard = [&](const std::string& hot, int nbest = 1) {
    const HotWords hot_words({{hot, 1}});
    const auto search = NewBeamSearch({letters, open, none, hot_words}, {.nbest = nbest}, {});
    const std::string best = TextOf(Found(
        *search, {{0.01, 0.01, 0.97, 0.01}, {0.97, 0.01, 0.01, 0.01}, {0.01, 0.01, 0.6, 0.38}}));
    return nbest == 1 ? best : TextOf(search->Alternatives().at(1).words);
  };
  CHECK(heard("") == "aa");
  CHECK(heard("AB") == "ab");
  CHECK(heard("abb") == "aa");
  CHECK(heard("", 2) == "ab");
}

TEST_CASE_METHOD(WithLetters, "a word is final in the pause after it", "[decode]") {
  Input list("ab\nabb\na\n", "");
  const NgramModel none;
  const HotWords no_hot_words;
  const Lexicon lexicon(&list, letters, none);
  const auto greedy = NewGreedySearch(letters, {0.1});
  const auto beam = NewBeamSearch({letters, lexicon, none, no_hot_words}, {}, {0.1});
  for (Search* search : {greedy.get(), beam.get()}) {
    const Plain frames = Spelt("ab........");
    for (int row = 0; row < frames.rows; ++row) search->Accept(LogsOf(frames, row));
    CHECK(TextOf(search->TakeFinal()) == "ab");
  }
}

TEST_CASE_METHOD(WithLetters, "an alignment gives the transcript's own words their frames",
                 "[decode]") {
  CHECK(Timed(Found(*NewAlignment(letters, "“Ab,” — BB!", {false}, {}), Spelt(".aab. b.b."))) ==
        "“Ab,”:1-4:0.97 —:4-4:0.00 BB!:6-9:0.97 ");
  CHECK(Timed(Found(*NewAlignment(letters, "ab", {true}, {}), Spelt(".aab."))) ==
        "a:1-3:0.97 b:3-4:0.97 ");
  CHECK_REFUSES(Found(*NewAlignment(letters, "aa", {false}, {}), Spelt("aa")), "do not fit");
  CHECK_REFUSES(NewAlignment(letters, "7 —", {false}, {}), "no word", "'7'");
  std::string path;
  std::string transcript;
  for (int word = 0; word < 400; ++word) {
    path += "a.b. ";
    transcript += "ab ";
  }
  CHECK(Found(*NewAlignment(letters, transcript, {false}, {}), Spelt(path)).at(333).start ==
        FrameTimes().At(333 * 5));
}

TEST_CASE_METHOD(WithLetters, "text that the audio lacks pushes no word from its place",
                 "[decode]") {
  // As sure of itself as a real model, and with too short pauses for the extra words.
  const std::string path = "..a..b.. ..b..a.. ..a..b.. ..b..a....";
  const Plain frames(static_cast<int>(path.size()), 4,
                     [&](int row, int col) { return path[row] == ". ab"[col] ? 1 : 1e-7; });
  const std::string extra = "abab abab abab";
  const std::string text =
      GENERATE_COPY(extra + " ab ba ab ba", "ab ba " + extra + " ab ba", "ab ba ab ba " + extra);
  CAPTURE(text);
  std::vector<Word> words = Found(*NewAlignment(letters, text, {false}, {}), frames);
  CHECK(TextOf(words) == text);
  CHECK(std::ranges::is_sorted(words, {}, &Word::start));
  CHECK(std::erase_if(words, [](const Word& word) { return word.confidence == 0; }) == 3);
  CHECK(Timed(words) == "ab:2-6:1.00 ba:11-15:1.00 ab:20-24:1.00 ba:29-33:1.00 ");
}

TEST_CASE("segments have hysteresis, least lengths and padding", "[decode]") {
  const std::vector<double> speech = {0, 0, 0,   0.9, 0.4, 0.1, 0.9, 0,   0,
                                      0, 0, 0.9, 0,   0,   0,   0.4, 0.4, 0.4};
  const Plain frames(static_cast<int>(speech.size()), 1,
                     [&](int row, int) { return speech[row] + 1e-9; });
  const SegmentOptions options{.min_duration = 0.2F, .min_pause = 0.3F, .padding = 0.1F};
  CHECK(Timed(Found(*NewSegmentSearch({{"speech", 0}}, options, {0.1}), frames), 0.1) ==
        "speech:2-8:0.58 ");
}

TEST_CASE("a class's peaks are found once each, and near 1 they do not tie", "[decode]") {
  Plain frames(40, 2, [](int, int col) { return col == 0 ? 1 - 1e-4 : 1e-4; });
  for (const auto& [row, rest] : {std::pair{3, 0.3}, {4, 1e-9}, {5, 0.3}, {7, 0.1}, {30, 1e-11}}) {
    frames(row, 0) = rest;
    frames(row, 1) = 1 - rest;
  }
  const auto found = Found(*NewPeakSearch({{"yes", 1}}, 0.5, {0.1}), frames);
  REQUIRE(Timed(found, 0.1) == "yes:4-5:1.00 yes:30-31:1.00 ");
  CHECK(found[0].confidence < found[1].confidence);
}

TEST_CASE_METHOD(WithLetters, "a keyword is found once each time, and not inside another word",
                 "[decode]") {
  const auto search = NewKeywordSearch(letters, {{"ab"}, 0.5, {0.05}});
  CHECK(Timed(Found(*search, Spelt("ab ....bab ....aba ....a.b.")), 0.05) ==
        "ab:0-2:0.97 ab:23-26:0.96 ");
  CHECK(
      Timed(Found(*NewKeywordSearch(letters, {{"ab"}, 0.5, {0.05}}), Spelt("ab ba ab ab.b ab...a")),
            0.05) == "ab:0-2:0.97 ab:6-8:0.97 ");
}

TEST_CASE_METHOD(WithLetters, "a long pause parts words in every search", "[decode]") {
  const Plain frames = Spelt("ab" + std::string(GENERATE(70, 200), '.') + "ba");
  CHECK(TextOf(Found(*NewGreedySearch(letters, {}), frames)) == "ab ba");
  CHECK(TextOf(WithList(letters, "ab\nba\n", frames)) == "ab ba");
  const Lexicon open(letters);
  const NgramModel none;
  const BeamOptions options{.nbest = GENERATE(1, 2)};
  const Plain clear(frames.rows, 4,
                    [&](int row, int col) { return frames(row, col) > 0.5 ? 1 : 1e-6; });
  CHECK(TextOf(Found(*NewBeamSearch({letters, open, none, {}}, options, {}), clear)) == "ab ba");

  const Symbols han({"<blk>", "<space>", "一", "二"});
  CHECK(Timed(Found(*NewGreedySearch(han, {}), Spelt("ab"))) == "一:0-1:0.97 二:1-2:0.97 ");
  CHECK(TextOf(Found(*NewGreedySearch(han, {}), frames)) == "一二二一");
}

TEST_CASE("hot phrases may overlap, and an unfinished one earns nothing", "[decode]") {
  Input file("new\nnew york\nor food\t2\nwater or shelter\nyork times\t10\n", "the file");
  const HotWords hot_words(ReadHotPhrases(file, 1));
  const auto bonus = [&](std::string_view text) {
    int state = hot_words.Start();
    const double so_far = hot_words.Read(text, state);
    return so_far + hot_words.Finish(state);
  };
  CHECK(bonus("water or food") == 2 * 6);
  CHECK(bonus("water or") == 0);
  CHECK(bonus("new yor") == 3);
  CHECK(bonus("renew york") == 0);
  CHECK(bonus("new york times") == 7 + 10 * 9);
  CHECK(bonus("new new") == 2 * 3);
  Input bad("new york\tmuch\n", "the file");
  CHECK_REFUSES(ReadHotPhrases(bad, 1), "the file", "'much'", "a bonus");
}

TEST_CASE_METHOD(WithLetters, "a list of phrases gives whole phrases", "[decode]") {
  const auto sure = [](const std::string& path) {
    const Plain frames = Spelt(path);
    return Plain(frames.rows, 4,
                 [&](int row, int col) { return frames(row, col) > 0.5 ? 1 : 1e-15; });
  };
  const std::string pause(300, '.');
  const std::string list = "ab ba aba\n";
  CHECK(TextOf(WithList(letters, list, sure("ab ba" + pause))).empty());
  CHECK(TextOf(WithList(letters, list, sure("ab ba " + pause + "aba"))) == "ab ba aba");
  CHECK(TextOf(WithList(letters, list, sure("ab" + pause + "ab ba aba" + pause + "ab"))) ==
        "ab ba aba");
}

TEST_CASE_METHOD(WithLetters, "a line that could be a phrase is one, unless the list is a lexicon",
                 "[decode]") {
  CHECK(TextOf(WithList(letters, "bab a\nbab b\n", Spelt("bab a"))) == "bab a");
  CHECK(TextOf(WithList(letters, "bab\ta\nb\n", Spelt("a"))) == "bab");
  CHECK(TextOf(WithList(letters, "ab a b\nba b a\nbab a\n", Spelt("ab a"))) == "ab bab");
  CHECK_REFUSES(WithList(letters, "baa B AA1\nabba AE1 B AH0\n", Spelt("a")), "the list",
                "pronunciation");
  Input binary(std::string("mmap lm http\n\0\0", 15), "lm.bin");
  CHECK_REFUSES(NgramModel(binary).Order(), "lm.bin", "KenLM", "ARPA");
}

TEST_CASE_METHOD(WithLetters,
                 "an alignment passes over other speech, and places what it cannot spell",
                 "[decode]") {
  const auto aligned = [&](const std::string& text, const std::string& path) {
    return Timed(Found(*NewAlignment(letters, text, {}, {}), Spelt(path)));
  };
  CHECK(aligned("ab 17 bá", ".ab .a.a.b.b ba") == "ab:1-3:0.97 17:5-13:0.00 bá:13-15:0.97 ");
  std::string other_speech;
  for (int count = 0; count < 100; ++count) other_speech += "a.";
  CHECK(aligned("bab 7", "bab " + other_speech) == "bab:0-3:0.97 7:3-73:0.00 ");
  CHECK(aligned("7 bab", other_speech + " bab") == "7:131-201:0.00 bab:201-204:0.97 ");
  CHECK(aligned("a bab", ".a b.b.b.b.b.b b.b..a bab b.b a") == "a:20-21:0.97 bab:22-25:0.97 ");
  CHECK(aligned("babababa abababab", "babababa a.a.a.a.a.a.a.a.a.a.a.a. abababab") ==
        "babababa:0-8:0.97 abababab:34-42:0.97 ");
}

TEST_CASE("a long segment is cut at a dip if there is one, and loses nothing", "[decode]") {
  const Plain frames(25, 1, [](int row, int /*col*/) { return row == 18 ? 0.1 : 1; });
  const SegmentOptions options{
      .min_duration = 0.8F, .min_pause = 0.5F, .padding = 0.1F, .max_duration = 1};
  CHECK(Timed(Found(*NewSegmentSearch({{"speech", 0}}, options, {0.1}), frames), 0.1) ==
        "speech:0-10:1.00 speech:10-19:1.00 speech:19-25:1.00 ");
}

}  // namespace
}  // namespace linnet::test
