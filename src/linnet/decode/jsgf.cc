#include "linnet/decode/jsgf.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "linnet/base/text.h"
#include "linnet/decode/jsgf-parser.h"

namespace linnet {
namespace {

/// "com.acme.numbers" gives "com.acme" and "numbers". Without a dot, the first is empty.
std::pair<std::string, std::string> SplitAtLastDot(const std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos) return {"", name};
  return {name.substr(0, dot), name.substr(dot + 1)};
}

/// Gathers the grammars that the first one needs, and finds the rule that each reference means.
class JsgfLinker {
 public:
  explicit JsgfLinker(Input& input) : path_(input.WholeFilePath()) { Add(ParseJsgf(input)); }

  std::vector<GrammarRule> Link() {
    // An import adds to the list on the way.
    for (size_t index = 0; index < scopes_.size(); ++index) {  // NOLINT(modernize-loop-convert)
      Scope& scope = scopes_[index];
      for (const ParsedGrammar::Import& import : scope.imports)
        AtPosition(import.position, [&] { Import(import.name, scope); });
      for (const auto& [name, rule] : scope.own) Resolve(rules_[rule].expansion, scope);
    }
    for (size_t rule = scopes_[0].own.size(); rule < rules_.size(); ++rule)
      rules_[rule].gives_sentences = false;
    return {std::make_move_iterator(rules_.begin()), std::make_move_iterator(rules_.end())};
  }

 private:
  static constexpr int kAmbiguous = -1;

  struct Scope {
    std::string name;
    std::vector<ParsedGrammar::Import> imports;
    // Indices of rules, by their names.
    std::map<std::string, int> own;
    std::map<std::string, int> imported;
  };

  void Add(std::vector<ParsedGrammar> grammars) {
    for (ParsedGrammar& grammar : grammars) {
      Scope& scope = scopes_.emplace_back(Scope{grammar.name, std::move(grammar.imports)});
      for (GrammarRule& rule : grammar.rules) {
        const auto [first, is_new] = scope.own.emplace(rule.name, rules_.size());
        if (!is_new)
          throw Error("{}: found a second rule {}; the first is at {}", rule.position,
                      Quoted(rule.name), rules_[first->second].position);
        rules_.push_back(std::move(rule));
      }
    }
  }

  /// A name may leave out the grammar's package.
  const Scope* Find(const std::string& name) const {
    for (const bool is_whole : {true, false}) {
      for (const Scope& scope : scopes_) {
        if ((is_whole ? scope.name : SplitAtLastDot(scope.name).second) == name) return &scope;
      }
    }
    return nullptr;
  }

  const Scope& Load(const std::string& name) {
    if (const Scope* known = Find(name)) return *known;
    Require(!path_.empty(),
            "found no grammar {} to import; a grammar that is not a file must be followed by "
            "those that it imports",
            Quoted(name));
    const std::string folder = path_.substr(0, path_.rfind('/') + 1);
    // No part is empty or has a dot, so the path stays inside that folder.
    const std::vector<std::string> parts = Split(name, "./");
    const std::string in_package = Join(parts, "/");
    const std::string alone = parts.empty() ? "" : parts.back();
    for (const std::string& file :
         {in_package + ".gram", in_package + ".jsgf", alone + ".gram", alone + ".jsgf"}) {
      if (access((folder + file).c_str(), F_OK) != 0) continue;
      Input input(folder + file);
      Add(ParseJsgf(input));
      const Scope* found = Find(name);
      Require(found != nullptr, "found no line 'grammar {};' in {}", name, input.Name());
      return *found;
    }
    throw Error("found no grammar {} to import, expected it in {}", Quoted(name),
                Quoted(folder + in_package + ".gram"));
  }

  int PublicRule(const Scope& scope, const std::string& name) const {
    const auto rule = scope.own.find(name);
    Require(rule != scope.own.end() && rules_[rule->second].gives_sentences,
            "found no public rule {} in the grammar {}", Quoted(name), Quoted(scope.name));
    return rule->second;
  }

  void Import(const std::string& full_name, Scope& into) {
    const auto [grammar, wanted] = SplitAtLastDot(full_name);
    Require(!grammar.empty(), "found {}, expected <grammar.rule> or <grammar.*>",
            Quoted(full_name));
    const Scope& from = Load(grammar);
    if (wanted != "*") PublicRule(from, wanted);
    for (const auto& [name, rule] : from.own) {
      if (!rules_[rule].gives_sentences || (wanted != "*" && wanted != name)) continue;
      int& known = into.imported.emplace(name, rule).first->second;
      if (known != rule) known = kAmbiguous;
    }
  }

  int RuleNamed(const std::string& full_name, const Scope& scope) {
    const auto [grammar, name] = SplitAtLastDot(full_name);
    if (!grammar.empty()) {
      const Scope& other = Load(grammar);
      if (&other != &scope) return PublicRule(other, name);
    }
    if (const auto own = scope.own.find(name); own != scope.own.end()) return own->second;
    if (const auto other = scope.imported.find(name); other != scope.imported.end()) {
      Require(other->second != kAmbiguous,
              "found the rule {} in two imported grammars, expected <grammar.rule>", Quoted(name));
      return other->second;
    }
    std::vector<std::string> known;
    for (const auto* rules : {&scope.own, &scope.imported}) {
      for (const auto& [each, rule] : *rules) known.push_back(each);
    }
    for (const Scope& other : scopes_)
      Require(!other.own.contains(name),
              "found the rule {} only in the grammar {}, expected it to be public there and "
              "imported here",
              Quoted(name), Quoted(other.name));
    throw Error("found no rule {}.{}", Quoted(name), Suggestion(name, known));
  }

  void Resolve(Expansion& expansion, const Scope& scope) {
    if (expansion.kind == Expansion::Kind::kReference)
      expansion.rule =
          AtPosition(expansion.position, [&] { return RuleNamed(expansion.text, scope); });
    for (Expansion& part : expansion.parts) Resolve(part, scope);
  }

  std::string path_;  // Of the first grammar, if it is a file.
  // Both grow while their elements are in use.
  std::deque<Scope> scopes_;
  std::deque<GrammarRule> rules_;
};

}  // namespace

std::vector<GrammarRule> ReadJsgf(Input& input) {
  std::vector<GrammarRule> rules = JsgfLinker(input).Link();
  Require(std::ranges::any_of(rules, &GrammarRule::gives_sentences),
          "{}: found no public rule, expected one such as: public <name> = some words;",
          input.Name());
  return rules;
}

}  // namespace linnet
