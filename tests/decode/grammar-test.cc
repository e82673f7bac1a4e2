// JSGF grammars, on frames whose probabilities are known.
#include <cmath>
#include <regex>

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/decode/grammar-search.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Symbols Alphabet() {
  std::vector<std::string> names = {"<blk>", "<space>"};
  for (char letter = 'a'; letter <= 'z'; ++letter) names.emplace_back(1, letter);
  return Symbols(names);
}

/// A search of one grammar. In each frame one symbol has the log-probability 0, and the others -10.
class Listener {
 public:
  explicit Listener(const std::string& text, Symbols symbols = Alphabet(),
                    const std::string& word_list = "")
      : symbols_(std::move(symbols)) {
    Input input(text, "test.gram");
    Input words(word_list, "words");
    grammar_ = std::make_unique<Grammar>(ReadJsgf(input), symbols_, ReadWordList(words, symbols_));
  }

  std::vector<float> Frame(const std::string& symbol) const {
    std::vector<float> frame(symbols_.Size(), -10);
    frame.at(symbols_.Find(symbol).value_or(-1)) = 0;
    return frame;
  }

  Sentence Hear(const std::vector<std::vector<float>>& frames, float tolerance = 4) const {
    const auto search = NewGrammarSearch(*grammar_, tolerance, {});
    for (const std::vector<float>& frame : frames) search->Accept(frame);
    search->Finish();
    const std::vector<Sentence> sentences = search->TakeSentences();
    return sentences.empty() ? Sentence() : sentences[0];
  }

  Sentence HearSymbols(const std::string& names, float tolerance = 4) const {
    std::vector<std::vector<float>> frames;
    for (const std::string& name : Split(names)) frames.push_back(Frame(name));
    return Hear(frames, tolerance);
  }

  /// A blank follows each letter.
  Sentence HearText(const std::string& text, float tolerance = 4) const {
    std::string names;
    for (const char letter : text)
      names += letter == ' ' ? "<space> " : letter + std::string(" <blk> ");
    return HearSymbols(names, tolerance);
  }

  /// The rule and the tags, or nothing.
  std::string Meaning(const std::string& text) const {
    const Sentence sentence = HearText(text);
    std::string meaning = sentence.rule;
    for (const auto& [name, value] : sentence.tags) meaning += fmt::format(" {}={}", name, value);
    return meaning;
  }

 private:
  Symbols symbols_;
  std::unique_ptr<Grammar> grammar_;
};

TEST_CASE("a grammar gives a whole sentence or no match", "[decode]") {
  const Listener home("public <off> = turn off [the] light; public <level> = level nine;");
  const Sentence sentence = home.HearText("turn off light");
  CHECK(TextOf(sentence.words) == "turn off light");
  CHECK(sentence.rule == "off");
  CHECK(sentence.misfit == 0);
  // "turn " takes nine frames, and "off" ends with its fifth.
  CHECK(std::abs(sentence.words.at(1).start - 0.09) < 1e-6);
  CHECK(std::abs(sentence.words.at(1).end - 0.14) < 1e-6);
  for (const char* other :
       {"do not turn off the light", "turn off the", "turn off the light now", "level ninety", ""})
    CHECK(home.HearText(other).words.empty());
  // Each of the two letters too many costs 10.
  CHECK(home.HearText("level ninety", 19).words.empty());
  CHECK(home.HearText("level ninety", 21).misfit == 20);
  CHECK(Listener("public <any> = [aa];").HearText("b", 15).rule.empty());
}

/// A random expansion of the words a and b, and the regular expression for the same sentences.
std::pair<std::string, std::string> RandomExpansion(uint64_t& draws, int depth) {
  const uint64_t kind = RandomBits(7, draws++) % (depth == 0 ? 2 : 8);
  if (kind < 2) return {kind == 0 ? "a" : "b", kind == 0 ? "a" : "b"};
  const auto [first, first_pattern] = RandomExpansion(draws, depth - 1);
  if (kind == 2) return {"[" + first + "]", "(" + first_pattern + ")?"};
  if (kind == 3) return {"(" + first + ")*", "(" + first_pattern + ")*"};
  if (kind == 4) return {"(" + first + ")+ {tag}", "(" + first_pattern + ")+"};
  const auto [second, second_pattern] = RandomExpansion(draws, depth - 1);
  const std::string between = kind == 5 ? "|" : "";
  return {fmt::format("({} {} {})", first, between, second),
          fmt::format("({}{}{})", first_pattern, between, second_pattern)};
}

TEST_CASE("a grammar accepts what the same regular expression does", "[decode]") {
  uint64_t draws = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const auto [first, first_pattern] = RandomExpansion(draws, 3);
    const auto [second, second_pattern] = RandomExpansion(draws, 2);
    const std::string text = fmt::format("public <s> = {} | <t> b <t>; <t> = {};", first, second);
    const Listener listener(text, Symbols({"<blk>", "<space>", "a", "b"}));
    const std::regex pattern(fmt::format("{0}|({1})b({1})", first_pattern, second_pattern));
    // The bits under the highest one are the words.
    for (int number = 2; number < 32; ++number) {
      std::vector<std::string> words;
      for (int rest = number; rest > 1; rest /= 2) words.emplace_back(rest % 2 == 0 ? "a" : "b");
      const std::string said = Join(words, " ");
      CAPTURE(text, said);
      CHECK(TextOf(listener.HearText(said).words) ==
            (std::regex_match(Join(words, ""), pattern) ? said : ""));
    }
  }
}

TEST_CASE("rules may call themselves, and huge languages cost nothing", "[decode]") {
  const Listener nested("public <n> = a <n> b | c | <VOID> d <NULL>;");
  CHECK(nested.Meaning("a a c b b") == "n");
  CHECK(nested.Meaning("a a c b").empty());
  CHECK(nested.Meaning("d").empty());
  // The last rule's sentences have 2^60 words.
  std::string doubling = "public <top> = <r3> | <r60>; <r0> = a | b;";
  for (int rule = 1; rule <= 60; ++rule)
    doubling += fmt::format("<r{0}> = <r{1}> <r{1}>;", rule, rule - 1);
  CHECK(Listener(doubling).Meaning("a b b a a a b a") == "top");
  CHECK(Listener(doubling).Meaning("a b b a a a b").empty());
}

TEST_CASE("weights choose between sentences, and refuse none", "[decode]") {
  const Listener listener("public <s> = /1000000/ a | /1.0f/ b | /0/ c;");
  std::vector<float> doubtful = listener.Frame("b");
  doubtful[2] = -1;
  CHECK(TextOf(listener.Hear({doubtful}).words) == "a");
  CHECK(std::abs(listener.Hear({doubtful}).words.at(0).confidence - std::exp(-1)) < 1e-6);
  CHECK(TextOf(listener.HearText("b").words) == "b");
  CHECK(listener.HearText("c").words.empty());
}

TEST_CASE("tags give names and values", "[decode]") {
  const Listener listener(R"(
    <tens> = twenty {2} (one {1} | <NULL> {0});
    public <timer> = <tens> {minutes} minutes {unit = min} | "half an hour" {minutes=30};
    public <buy> = buy ((milk | green tea) {item})+ {all};
    public <bare> = yes {=a\}b};)");
  CHECK(listener.Meaning("twenty one minutes") == "timer minutes=21 unit=min");
  CHECK(listener.Meaning("twenty minutes") == "timer minutes=20 unit=min");
  CHECK(listener.Meaning("half an hour") == "timer minutes=30");
  CHECK(listener.Meaning("buy green tea milk") == "buy all=green tea milk item=green tea,milk");
  CHECK(listener.Meaning("yes") == "bare value=a}b");
}

TEST_CASE("the recipe's rules for English numbers give their digits", "[decode]") {
  const Listener listener(
      "import <numbers.number>; public <n> = <number> {is};\n" +
      Input((TestsFolder() / "../egs/commands/numbers.gram").string()).ReadUpTo());
  const std::map<std::string, int> numbers = {
      {"zero", 0},
      {"nineteen", 19},
      {"ninety", 90},
      {"a hundred and five", 105},
      {"two hundred", 200},
      {"one thousand", 1000},
      {"twelve thousand and seven", 12007},
      {"three thousand forty one", 3041},
      {"six hundred ten thousand nine hundred two", 610902}};
  for (const auto& [words, number] : numbers)
    CHECK(listener.Meaning(words) == fmt::format("n is={}", number));
}

TEST_CASE("a grammar works with every kind of symbols", "[decode]") {
  const std::string grammar = "public <s> = Lights on | o n;";
  const Listener pieces(
      grammar, Symbols({"▁Light", "▁l", "ight", "s", "▁on", "▁o", "▁", "n", ".", "▁on,", "<blk>"}));
  CHECK(TextOf(pieces.HearSymbols("▁Light s <blk> ▁on .").words) == "Lights on");
  CHECK(TextOf(pieces.HearSymbols("▁l ight ight s ▁on,").words) == "Lights on");
  CHECK(TextOf(pieces.HearSymbols("▁o ▁ n").words) == "o n");
  CHECK(pieces.HearSymbols("▁o n").words.empty());
  CHECK(TextOf(Listener("public <s> = o n | on;").HearText("on").words) == "on");
  CHECK(TextOf(Listener("public <s> = on | o n;").HearText(" o n ").words) == "o n");
  CHECK(Listener("public <s> = all;").HearSymbols("a l l").words.empty());
  const Listener words("public <s> = yes yes;", Symbols({"<blk>", "YES", "NO"}));
  CHECK(words.HearSymbols("YES <blk> YES").rule == "s");
  const Listener phones("public <s> = one;", Symbols({"<blk>", "W", "AH", "N", "HH"}),
                        "one W AH N\none HH W AH N\n");
  CHECK(TextOf(phones.HearSymbols("HH W AH N").words) == "one");
  const Listener han("public <s> = 打开 灯;",
                     Symbols({"<blk>", "打", "开", "灯", "。"}, Symbols::Spacing::kJoined));
  CHECK(TextOf(han.HearSymbols("打 开 灯 。").words) == "打开灯");
}

TEST_CASE_METHOD(Scratch, "a grammar imports the files beside it", "[decode]") {
  WriteFile("in/main.gram",
            "\xef\xbb\xbf#JSGF V1.0 UTF-8 en;\r\n/** A. */ grammar main; // B.\r\n"
            "import <com.acme.parts.*>;\r\npublic <s> = <x> <parts.x> <other.x>;\r\n");
  WriteFile("in/com/acme/parts.gram", "grammar com.acme.parts; public <x> = <y>; <y> = a;");
  WriteFile("in/other.jsgf", "grammar other; public <x> = b;");
  Input input("in/main.gram");
  const std::vector<GrammarRule> rules = ReadJsgf(input);
  REQUIRE(rules.size() == 4);
  CHECK(std::ranges::count(rules, true, &GrammarRule::gives_sentences) == 1);
  std::vector<int> referred;
  for (const Expansion& part : rules[0].expansion.parts.at(0).parts) referred.push_back(part.rule);
  CHECK(referred == std::vector{1, 1, 3});
}

TEST_CASE("a faulty grammar is refused with its line", "[decode]") {
  const auto load = [](const std::string& text) { Listener("#JSGF V1.0;\n" + text); };
  CHECK_REFUSES(load("public <a> = x\n<b> = y;"), "test.gram:3", "; to end the rule");
  CHECK_REFUSES(load("<room> = x;\npublic <a> = <rom>;"), "test.gram:3", "Did you mean room?");
  CHECK_REFUSES(load("public <a> = x;\n<a> = y;"), "test.gram:3", "first is at test.gram:2");
  CHECK_REFUSES(load("public <a> = [x] <b> | x;\n<b> = <a> y;"), "test.gram:2", "left recursion");
  CHECK_REFUSES(load("public <a> = /2/ x | y;"), "test.gram:2", "all the alternatives");
  CHECK_REFUSES(load("public <a> = /-1/ x | /1/ y;"), "test.gram:2", "/-1/");
  CHECK_REFUSES(load("public <a> = x | | y;"), "test.gram:2", "a word");
  CHECK_REFUSES(load("public <a> = (x;"), "test.gram:2", "expected )");
  CHECK_REFUSES(load("public <a> = x {tag;\n"), "test.gram:2", "expected }");
  CHECK_REFUSES(load("public <a> = x {tag;\n<b> = y {z};"), "test.gram:2", "semicolon");
  CHECK_REFUSES(load("/* public <a> = x;\n"), "test.gram:2", "*/");
  CHECK_REFUSES(load("public <a> =\n19;"), "test.gram:3", "'19'", "in words");
  CHECK_REFUSES(load("public <a> = caf\xe9;"), "test.gram:2", "UTF-8");
  CHECK_REFUSES(load("import <numbers.*>; public <a> = x;"), "test.gram:2", "'numbers'");
  CHECK_REFUSES(load("<a> = x;"), "no public rule");
  CHECK_REFUSES(load("public <a> = " + std::string(100000, '(')), "100 deep");
  CHECK_REFUSES(Listener("#ABNF 1.0;"), "SRGS");
  CHECK_REFUSES(Listener("<?xml version=\"1.0\"?>"), "SRGS");
  CHECK_REFUSES(Listener("#JSGF V2.0;"), "V1.0");
}

}  // namespace
}  // namespace linnet::test
