#include "linnet/decode/grammar.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/decode/grammar-tags.h"

namespace linnet {

class Grammar::Builder {
 public:
  Builder(Grammar& grammar, const std::vector<GrammarRule>& rules,
          const std::vector<WordListLine>& word_list)
      : grammar_(grammar), rules_(rules), node_count_(FirstNodeOf(static_cast<int>(rules.size()))) {
    for (const WordListLine& line : word_list) {
      if (!line.spelling) continue;
      Symbols::Spellings& spelling = given_[FoldCase(line.words[0])].emplace_back(*line.spelling);
      for (Symbols::Arc& arc : spelling.arcs) arc.symbol = grammar.symbols_.Of(arc.symbol);
    }
  }

  void Build() {
    AllowSpace(kFinal);
    for (int index = 0; index < std::ssize(rules_); ++index) {
      const GrammarRule& rule = rules_[index];
      const int last = Add(rule.expansion, FirstNodeOf(index));
      AddArc({last, last, kReturn});
      if (!rule.gives_sentences) continue;
      const int named = Follow({.from = kStart, .kind = kRule, .value = TextIndex(rule.name)});
      AddArc({named, kFinal, kCall, FirstNodeOf(index)});
    }
    SortArcs();
    RefuseLeftRecursion();
  }

 private:
  using enum Arc::Kind;

  // Without it, "o n" would be as good a reading of "on" as "on" is.
  static constexpr float kMissingSpaceWeight = -2;

  static int FirstNodeOf(int rule) { return kFinal + 1 + rule; }
  static int RuleAt(int first_node) { return first_node - kFinal - 1; }

  int NewNode() { return node_count_++; }
  void AddArc(const Arc& arc) { grammar_.arcs_.push_back(arc); }

  /// Adds the arc to a new node, and returns that.
  int Follow(Arc arc) {
    arc.to = NewNode();
    AddArc(arc);
    return arc.to;
  }

  /// The node after this step, which all that start alike share. It says whether the node is new.
  std::pair<int, bool> SharedNode(int from, int step) {
    const auto [known, is_new] = shared_.try_emplace(int64_t{from} << 32 | step);
    if (is_new) known->second = NewNode();
    return {known->second, is_new};
  }

  int TextIndex(const std::string& text) {
    const auto [known, is_new] = text_indices_.try_emplace(text, grammar_.texts_.size());
    if (is_new) grammar_.texts_.push_back(text);
    return known->second;
  }

  void AllowSpace(int node) {
    if (const int space = grammar_.symbols_.Space(); space >= 0)
      AddArc({node, node, kSymbol, space});
  }

  /// Adds the expansion after a node, and returns the node after it. No arc leads back into a node
  /// that is given or returned, so alternatives may share those.
  int Add(const Expansion& expansion, int from) {
    switch (expansion.kind) {
      case Expansion::Kind::kWord: return AddWord(expansion, from);
      case Expansion::Kind::kReference:
        return Follow({.from = from, .kind = kCall, .value = FirstNodeOf(expansion.rule)});
      case Expansion::Kind::kAlternatives: return AddAlternatives(expansion.parts, from);
      case Expansion::Kind::kRepeat: {
        const int first = Follow({from});
        const int last = Follow({Add(expansion.parts[0], first)});
        AddArc({last, first});
        return Follow({last});
      }
      case Expansion::Kind::kTagged: {
        if (!GrammarTag(expansion.text).value) from = Follow({.from = from, .kind = kTagStart});
        const int last = Add(expansion.parts[0], from);
        return Follow({.from = last, .kind = kTag, .value = TextIndex(expansion.text)});
      }
      case Expansion::Kind::kSequence:
        for (const Expansion& part : expansion.parts) from = Add(part, from);
        break;
    }
    return from;
  }

  /// A weight comes after its words, so that those can be shared.
  int AddAlternatives(const std::vector<Expansion>& alternatives, int from) {
    if (alternatives.size() == 1) return Add(alternatives[0], from);
    double heaviest = 0;
    for (const Expansion& each : alternatives) heaviest = std::max(heaviest, each.weight);
    const int joined = NewNode();
    for (const Expansion& each : alternatives) {
      if (each.weight == 0) continue;
      const auto weight = static_cast<float>(std::log(each.weight) - std::log(heaviest));
      AddArc({.from = Add(each, from), .to = joined, .weight = weight});
    }
    return joined;
  }

  const std::vector<Symbols::Spellings>& SpellingsOf(const Expansion& word) {
    const auto given = given_.find(FoldCase(word.text));
    if (given != given_.end()) return given->second;
    std::vector<Symbols::Spellings>& own = spelt_[word.text];
    if (!own.empty()) return own;
    try {
      own.push_back(grammar_.symbols_.Spell(word.text));
    } catch (const Error& error) {
      const bool has_digit = word.text.find_first_of("0123456789") != std::string::npos;
      throw Error("{}: the model cannot spell {}: {}{}", word.position, Quoted(word.text),
                  error.what(), has_digit ? ". Write a number in words." : "");
    }
    return own;
  }

  /// The words after one node form a tree of their bytes, in which each symbol is an arc.
  int AddWord(const Expansion& word, int from) {
    constexpr int kRootStep = 256;  // Those under it are bytes, and those over it words.
    const int text = TextIndex(word.text);
    const auto [after, is_new_word] = SharedNode(from, kRootStep + 1 + text);
    if (!is_new_word) return after;
    const auto [root, is_new_root] = SharedNode(from, kRootStep);
    if (is_new_root) AddWordBreak(from, root);
    for (const Symbols::Spellings& spellings : SpellingsOf(word)) {
      std::vector<int> node_at = {root};
      for (const unsigned char byte : spellings.text)
        node_at.push_back(SharedNode(node_at.back(), byte).first);
      for (const Symbols::Arc& arc : spellings.arcs)
        AddArc({node_at[arc.from], node_at[arc.to], kSymbol, arc.symbol});
      AddArc({node_at.back(), after, kWord, text});
    }
    return after;
  }

  void AddWordBreak(int from, int root) {
    const PlainSymbols& symbols = grammar_.symbols_;
    const bool expects_space = symbols.AreCharacters() && symbols.Space() >= 0;
    AddArc({.from = from, .to = root, .weight = expects_space ? kMissingSpaceWeight : 0});
    if (expects_space) AddArc({from, root, kSymbol, symbols.Space()});
    AllowSpace(root);
  }

  void SortArcs() {
    std::vector<Arc>& arcs = grammar_.arcs_;
    const auto key = [](const Arc& arc) {
      return std::tuple(arc.from, arc.kind, arc.to, arc.value, arc.weight);
    };
    std::ranges::sort(arcs, {}, key);
    arcs.erase(std::ranges::unique(arcs, {}, key).begin(), arcs.end());
    arcs.shrink_to_fit();
    std::vector<int>& first = grammar_.first_arcs_;
    first.assign(node_count_ + 1, 0);
    for (const Arc& arc : arcs) ++first[arc.from + 1];
    std::partial_sum(first.begin(), first.end(), first.begin());
  }

  /// For each rule, those that it may call before it has taken a symbol.
  std::vector<std::vector<int>> FirstCalls() const {
    struct Place {
      int rule;
      int node;
    };
    std::vector<std::vector<int>> calls(rules_.size());
    std::vector<bool> may_be_empty(rules_.size());
    std::vector<std::vector<Place>> waiting(rules_.size());  // For that rule to prove empty.
    std::vector<bool> reached(node_count_);
    std::vector<Place> open;
    for (int rule = 0; rule < std::ssize(rules_); ++rule) open.push_back({rule, FirstNodeOf(rule)});
    while (!open.empty()) {
      const auto [rule, node] = open.back();
      open.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      for (const Arc& arc : grammar_.ArcsFrom(node)) {
        if (arc.kind == kCall) {
          const int called = RuleAt(arc.value);
          calls[rule].push_back(called);
          (may_be_empty[called] ? open : waiting[called]).push_back({rule, arc.to});
        } else if (arc.kind == kReturn) {
          may_be_empty[rule] = true;
          open.insert(open.end(), waiting[rule].begin(), waiting[rule].end());
        } else if (arc.kind != kSymbol) {
          open.push_back({rule, arc.to});
        }
      }
    }
    return calls;
  }

  /// A search would call such a rule for ever. This walks the first calls, depth first.
  void RefuseLeftRecursion() const {
    enum class Visit : uint8_t { kNotYet, kUnderWay, kDone };
    std::vector<std::vector<int>> calls = FirstCalls();
    std::vector<Visit> visits(rules_.size(), Visit::kNotYet);
    for (int first = 0; first < std::ssize(rules_); ++first) {
      for (std::vector<int> path = {first}; !path.empty();) {
        const int rule = path.back();
        visits[rule] = calls[rule].empty() ? Visit::kDone : Visit::kUnderWay;
        if (calls[rule].empty()) {
          path.pop_back();
          continue;
        }
        const int called = calls[rule].back();
        calls[rule].pop_back();
        if (visits[called] == Visit::kUnderWay)
          throw Error(
              "{}: found left recursion: the rule {} may start with itself. Put a word first, or "
              "repeat with + or *.",
              rules_[called].position, Quoted(rules_[called].name));
        path.push_back(called);
      }
    }
  }

  Grammar& grammar_;
  const std::vector<GrammarRule>& rules_;
  int node_count_;
  std::unordered_map<int64_t, int> shared_;
  std::map<std::string, int> text_indices_;
  // By the word: from the word list, and from the symbols.
  std::map<std::string, std::vector<Symbols::Spellings>> given_;
  std::map<std::string, std::vector<Symbols::Spellings>> spelt_;
};

Grammar::Grammar(const std::vector<GrammarRule>& rules, const Symbols& symbols,
                 const std::vector<WordListLine>& word_list)
    : symbols_(symbols) {
  Builder(*this, rules, word_list).Build();
}

}  // namespace linnet
