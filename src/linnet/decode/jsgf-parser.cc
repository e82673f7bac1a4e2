#include "linnet/decode/jsgf-parser.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"

namespace linnet {
namespace {

struct JsgfToken {
  enum class Kind : uint8_t { kEnd, kSign, kWord, kQuoted, kRuleName, kTag, kWeight };

  Kind kind = Kind::kEnd;
  std::string text;  // Without its brackets or quotes.
  std::string position;
};

class JsgfLexer {
 public:
  explicit JsgfLexer(Input& input) : input_(input) {}

  JsgfToken Next() {
    SkipSpaceAndComments();
    JsgfToken token{.position = Position()};
    AtPosition(token.position, [&] { Read(token); });
    return token;
  }

 private:
  static bool IsSign(int byte) {
    return std::string_view(";=|*+()[]>}").find(static_cast<char>(byte)) != std::string_view::npos;
  }
  static bool EndsWord(int byte) {
    return byte == Input::kEnd || IsSpace(byte) || IsSign(byte) || byte == '<' || byte == '{' ||
           byte == '"' || byte == '/';
  }

  /// Input counts the lines of files only, and a grammar often comes as text.
  int Get() {
    const int byte = input_.Get();
    if (byte == '\n') ++line_;
    return byte;
  }
  std::string Position() const { return fmt::format("{}:{}", input_.Name(), line_); }

  void SkipSpaceAndComments() {
    while (true) {
      if (IsSpace(input_.Peek())) {
        Get();
      } else if (input_.StartsWith("//")) {
        while (!input_.AtNewline() && input_.Peek() != Input::kEnd) Get();
      } else if (input_.StartsWith("/*")) {
        SkipBlockComment();
      } else if (!input_.TrySkip(kByteOrderMark)) {  // Joined files may each have one.
        return;
      }
    }
  }

  void SkipBlockComment() {
    const std::string start = Position();
    input_.Skip(2);
    while (!input_.TrySkip("*/")) {
      if (Get() == Input::kEnd)
        throw Error("{}: found the end of the file, expected */ to close this comment", start);
    }
  }

  void Read(JsgfToken& token) {
    using enum JsgfToken::Kind;
    const auto enclosed = [&](JsgfToken::Kind kind, char closing) {
      token.kind = kind;
      token.text = ReadUntil(closing, /*may_span_lines=*/kind == kTag);
    };
    const int first = input_.Peek();
    if (first == Input::kEnd) return;
    if (first == '<') {
      enclosed(kRuleName, '>');
    } else if (first == '{') {
      enclosed(kTag, '}');
      // A tag that lacks its } would swallow the next rule.
      Require(token.text.find(';') == std::string::npos,
              "found the tag {} with a semicolon, expected a name or name=value, and then }}. "
              "Scripts in tags are not run.",
              Quoted(token.text));
    } else if (first == '"') {
      enclosed(kQuoted, '"');
    } else if (first == '/') {
      enclosed(kWeight, '/');
    } else if (IsSign(first)) {
      token.kind = kSign;
      token.text = static_cast<char>(Get());
    } else {
      token.kind = kWord;
      while (!EndsWord(input_.Peek())) token.text += static_cast<char>(Get());
      RequireText(token.text);
    }
    token.text = NormalizeText(token.text);
  }

  std::string ReadUntil(char closing, bool may_span_lines) {
    const auto opening = static_cast<char>(Get());
    std::string text;
    for (int byte = Get(); byte != closing; byte = Get()) {
      if (byte == '\\' && (input_.Peek() == closing || input_.Peek() == '\\')) byte = Get();
      Require(byte != Input::kEnd && (byte != '\n' || may_span_lines),
              "found {}, expected {} to close it", Quoted(opening + text), closing);
      text += IsSpace(byte) ? ' ' : static_cast<char>(byte);
    }
    RequireText(text);
    return text;
  }

  Input& input_;
  int64_t line_ = 1;
};

class JsgfParser {
 public:
  explicit JsgfParser(Input& input) : lexer_(input), token_(lexer_.Next()) {}

  std::vector<ParsedGrammar> ParseAll() {
    std::vector<ParsedGrammar> grammars(1);
    while (token_.kind != Token::kEnd) {
      if (IsWord("#JSGF")) {
        ParseHeader();
      } else if (IsWord("grammar")) {
        const ParsedGrammar& latest = grammars.back();
        if (!latest.name.empty() || !latest.rules.empty() || !latest.imports.empty())
          grammars.emplace_back();
        Take();
        grammars.back().name = Expect(Token::kWord, "the grammar's name").text;
        ExpectSign(';');
      } else if (IsWord("import")) {
        Take();
        const JsgfToken name = Expect(Token::kRuleName, "<grammar.rule> or <grammar.*>");
        grammars.back().imports.push_back({name.text, name.position});
        ExpectSign(';');
      } else {
        grammars.back().rules.push_back(ParseRule());
      }
    }
    return grammars;
  }

 private:
  using Token = JsgfToken::Kind;
  using enum Expansion::Kind;

  // The trees are walked by recursion.
  static constexpr int kDeepest = 100;

  JsgfToken Take() { return std::exchange(token_, lexer_.Next()); }
  bool IsWord(std::string_view word) const {
    return token_.kind == Token::kWord && token_.text == word;
  }
  bool IsSign(char sign) const { return token_.kind == Token::kSign && token_.text[0] == sign; }

  [[noreturn]] void Refuse(std::string_view expected) const {
    if (token_.kind == Token::kEnd)
      throw Error("{}: found the end of the file, expected {}", token_.position, expected);
    std::string shown = token_.text;
    if (token_.kind == Token::kRuleName) shown = "<" + shown + ">";
    if (token_.kind == Token::kTag) shown = "{" + shown + "}";
    if (token_.kind == Token::kWeight) shown = "/" + shown + "/";
    throw Error("{}: {}", token_.position, Mismatch(shown, expected));
  }

  JsgfToken Expect(Token kind, std::string_view expected) {
    if (token_.kind != kind) Refuse(expected);
    return Take();
  }

  void ExpectSign(char sign) {
    if (sign == ';' && IsSign('=')) Refuse("; to end the rule before this one");
    if (!IsSign(sign)) Refuse(std::string(1, sign));
    Take();
  }

  /// Its encoding and locale are passed over: the text must be UTF-8 whatever they say.
  void ParseHeader() {
    const std::string position = Take().position;
    if (!IsWord("V1.0") && !IsWord("v1.0")) Refuse("V1.0, the only version of JSGF");
    for (int field = 0; field < 3 && token_.kind == Token::kWord; ++field) Take();
    if (!IsSign(';')) throw Error("{}: found no ; at the end of the header", position);
    Take();
  }

  GrammarRule ParseRule() {
    const bool is_xml = token_.kind == Token::kRuleName &&
                        (token_.text.starts_with("?xml") || token_.text.starts_with("grammar "));
    if (is_xml || IsWord("#ABNF"))
      throw Error("{}: found a grammar in SRGS, expected JSGF", token_.position);
    GrammarRule rule{.position = token_.position, .gives_sentences = IsWord("public")};
    if (rule.gives_sentences) Take();
    if (token_.text.empty() || token_.text.find_first_of(". ") != std::string::npos ||
        token_.text == "NULL" || token_.text == "VOID" || token_.kind != Token::kRuleName)
      Refuse("a rule such as: public <name> = some words;");
    rule.name = Take().text;
    ExpectSign('=');
    rule.expansion = ParseAlternatives(0);
    ExpectSign(';');
    return rule;
  }

  double ParseWeight() {
    // As in Java, a float may end in f.
    const std::string& text = token_.text;
    const auto weight = ParseNumber<double>(text.substr(0, text.find_last_not_of("fF") + 1));
    if (!weight || !std::isfinite(*weight) || *weight < 0) Refuse("a weight of 0 or more");
    Take();
    return *weight;
  }

  Expansion ParseAlternatives(int depth) {
    Expansion choice{.kind = kAlternatives, .position = token_.position};
    const bool has_weights = token_.kind == Token::kWeight;
    while (true) {
      if (has_weights != (token_.kind == Token::kWeight))
        Refuse("a weight on all the alternatives or on none");
      const double weight = has_weights ? ParseWeight() : 1;
      choice.parts.push_back(ParseSequence(depth));
      choice.parts.back().weight = weight;
      if (!IsSign('|')) break;
      Take();
    }
    Require(
        std::ranges::any_of(choice.parts, [](const Expansion& part) { return part.weight > 0; }),
        "{}: found only weights of 0, expected one above that", choice.position);
    return choice;
  }

  bool StartsItem() const {
    return token_.kind == Token::kWord || token_.kind == Token::kQuoted ||
           token_.kind == Token::kRuleName || IsSign('(') || IsSign('[');
  }

  Expansion ParseSequence(int depth) {
    if (!StartsItem()) Refuse("a word, a <rule>, ( or [");
    Expansion sequence;
    while (StartsItem()) sequence.parts.push_back(ParseSuffixes(ParseItem(depth), depth));
    return sequence;
  }

  void RequireShallow(int depth) const {
    Require(depth <= kDeepest, "{}: found brackets, repeats and tags over {} deep", token_.position,
            kDeepest);
  }

  static Expansion Around(Expansion::Kind kind, Expansion part) {
    Expansion whole{.kind = kind};
    whole.parts.push_back(std::move(part));
    return whole;
  }

  static Expansion Optional(Expansion part) {
    Expansion choice = Around(kAlternatives, std::move(part));
    choice.parts.emplace_back();
    return choice;
  }

  Expansion ParseItem(int depth) {
    if (IsSign('(') || IsSign('[')) {
      RequireShallow(depth + 1);
      const bool is_optional = Take().text == "[";
      Expansion inside = ParseAlternatives(depth + 1);
      ExpectSign(is_optional ? ']' : ')');
      if (is_optional) return Optional(std::move(inside));
      return inside;
    }
    const JsgfToken token = Take();
    if (token.kind != Token::kRuleName) {
      Expansion words;
      for (std::string& word : Split(token.text))
        words.parts.push_back({.kind = kWord, .text = std::move(word), .position = token.position});
      if (words.parts.size() == 1) return std::move(words.parts[0]);
      return words;
    }
    if (token.text == "NULL") return {.kind = kSequence};
    if (token.text == "VOID") return {.kind = kAlternatives};
    return {.kind = kReference, .text = token.text, .position = token.position};
  }

  Expansion ParseSuffixes(Expansion item, int depth) {
    while (IsSign('*') || IsSign('+') || token_.kind == Token::kTag) {
      RequireShallow(++depth);
      const bool may_be_absent = IsSign('*');
      const JsgfToken suffix = Take();
      item = Around(suffix.kind == Token::kTag ? kTagged : kRepeat, std::move(item));
      item.text = suffix.text;
      if (may_be_absent) item = Optional(std::move(item));
    }
    return item;
  }

  JsgfLexer lexer_;
  JsgfToken token_;
};

}  // namespace

std::vector<ParsedGrammar> ParseJsgf(Input& input) { return JsgfParser(input).ParseAll(); }

}  // namespace linnet
