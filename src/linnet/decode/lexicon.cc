#include "linnet/decode/lexicon.h"

#include <algorithm>

#include "linnet/base/letter-case.h"
#include "linnet/base/log.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/byte-tree.h"
#include "linnet/decode/grouping.h"
#include "linnet/decode/speller.h"
#include "linnet/decode/word-list.h"

namespace linnet {
namespace {

std::string FoldedWithSpaces(const std::string& word) {
  if (IsPlainWord(word)) return " " + ToLower(word) + " ";
  return (StartsUnspaced(word) ? "" : " ") + FoldCase(word) + (EndsUnspaced(word) ? "" : " ");
}

}  // namespace

/// The nodes are those of a tree of the words' bytes. A symbol's arc may pass over several.
class Lexicon::Builder {
 public:
  Builder(const Symbols& symbols, const NgramModel& lm)
      : symbols_(symbols), lm_(lm), speller_(symbols) {}

  void AddWordsOfModel() {
    entries_.reserve(lm_.Words().Size());
    WordListLine line{.position = "the language model"};
    for (const int id : lm_.Words().SortedIds()) {
      const std::string_view word = lm_.Words()[id];
      if (IsPlaceholder(word)) continue;
      if (IsPlainWord(word)) {
        line.words.resize(1);
        line.words[0] = word;
      } else {
        line.words = Split(NormalizeText(word));
      }
      AddLine(line);
    }
  }

  void AddLine(const WordListLine& line) {
    ++lines_;
    const std::vector<std::string>& words = line.words;
    if (line.spelling) {
      AddListed(0, words[0], *line.spelling, /*ends_phrase=*/true);
      return;
    }
    spellings_.resize(words.size());
    for (size_t index = 0; index < words.size(); ++index) {
      if (speller_.Spell(words[index], spellings_[index])) continue;
      if (failures_++ == 0)
        first_failure_ =
            fmt::format("{}: {}: {}", line.position, Quoted(words[0]), WhyUnspelt(words[index]));
      return;
    }
    int start = 0;
    for (size_t index = 0; index < words.size(); ++index)
      start = AddListed(start, words[index], spellings_[index], index + 1 == words.size());
  }

  /// Throws unless some lines could be used. `source` is where they came from.
  void ReportLines(std::string_view source) const {
    Require(lines_ > 0, "{} has no words", source);
    Require(failures_ < lines_, "the model can spell none of the {} words; {}", lines_,
            first_failure_);
    if (failures_ > 0)
      LINNET_WARN("Leaving out {} of {} words, such as {}", failures_, lines_, first_failure_);
    if (lm_.Order() > 0 && 2 * unknown_ > words_)
      LINNET_WARN("The language model lacks {} of the {} words, such as {}", unknown_, words_,
                  Quoted(first_unknown_));
  }

  /// It is not pruned for being rare before it can earn its bonus.
  void AddHotWord(const std::string& word) {
    const int end = AddPaths(0, symbols_.Spell(symbols_.InKnownCase(word)), /*unigram=*/0);
    AddWord(end, word, lm_.IdOf(word), /*ends_phrase=*/true);
  }

  /// As a word by itself.
  void AddSymbol(int symbol) {
    const int node = AddRoot(/*starts_word=*/false);
    const std::string& text = symbols_.TextOf(symbol);
    AddArc(0, symbol, node);
    AddEntry(node, {text, NgramModel::kUnknown, 0, FoldCase(text)});
  }

  void MoveInto(Lexicon& lexicon) {
    Grouping arcs(arc_sources_, tree_.Size());
    lexicon.children_ = arcs.Arrange(std::move(arcs_));
    const auto children = lexicon.children_.begin();
    for (int node = 0; node < tree_.Size(); ++node)
      std::sort(children + arcs.starts[node], children + arcs.starts[node + 1]);
    lexicon.first_children_ = std::move(arcs.starts);

    Grouping entries(entry_nodes_, tree_.Size());
    lexicon.entries_ = entries.Arrange(std::move(entries_));
    lexicon.first_entries_ = std::move(entries.starts);

    lexicon.best_unigrams_.reserve(nodes_.size());
    for (const Draft& node : nodes_) lexicon.best_unigrams_.push_back(node.best_unigram);
    lexicon.starts_word_.resize(nodes_.size());
    for (const int node : word_starts_) lexicon.starts_word_[node] = true;
  }

 private:
  static constexpr int kNone = -1;

  /// A node, with the heads of two linked lists in which to look for repeats.
  struct Draft {
    float best_unigram = -HUGE_VALF;
    int newest_arc_in = kNone;
    int newest_entry = kNone;
  };

  std::string WhyUnspelt(const std::string& word) const {
    try {
      symbols_.InKnownCase(word);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  /// Returns the node where the next word starts.
  int AddListed(int start, const std::string& word, const Symbols::Spellings& spellings,
                bool ends_phrase) {
    ++words_;
    int id = lm_.OwnId(word);
    if (id == NgramModel::kUnknown) {
      if (unknown_++ == 0) first_unknown_ = word;
      id = lm_.OwnId(kUnknownWord);
    }
    const int end = AddPaths(start, spellings, static_cast<float>(lm_.LogProb({}, id)));
    return AddWord(end, word, id, ends_phrase);
  }

  /// Returns the node where they end.
  int AddPaths(int start, const Symbols::Spellings& spellings, float unigram) {
    node_at_.assign(1, start);
    for (const char byte : spellings.text) {
      const int node = tree_.Extend(node_at_.back(), byte);
      if (node == std::ssize(nodes_)) nodes_.emplace_back();
      nodes_[node].best_unigram = std::max(nodes_[node].best_unigram, unigram);
      node_at_.push_back(node);
    }
    for (const Symbols::Arc& arc : spellings.arcs)
      AddArc(node_at_[arc.from], arc.symbol, node_at_[arc.to]);
    return node_at_.back();
  }

  /// Returns the node where the next word starts.
  int AddWord(int node, const std::string& word, int lm_id, bool ends_phrase) {
    for (int known = nodes_[node].newest_entry; known != kNone; known = older_entries_[known]) {
      const Entry& entry = entries_[known];
      if (entry.text == word && (entry.next == 0) == ends_phrase) return entry.next;
    }
    const int next = ends_phrase ? 0 : AddRoot(/*starts_word=*/true);
    AddEntry(node, {word, lm_id, next, FoldedWithSpaces(word)});
    return next;
  }

  int AddRoot(bool starts_word) {
    const int node = tree_.AddRoot();
    nodes_.push_back({.best_unigram = 0});
    if (starts_word) word_starts_.push_back(node);
    return node;
  }

  void AddArc(int from, int symbol, int to) {
    for (int known = nodes_[to].newest_arc_in; known != kNone; known = older_arcs_in_[known]) {
      if (arc_sources_[known] == from && arcs_[known].first == symbol) return;
    }
    older_arcs_in_.push_back(nodes_[to].newest_arc_in);
    nodes_[to].newest_arc_in = static_cast<int>(arcs_.size());
    arc_sources_.push_back(from);
    arcs_.emplace_back(symbol, to);
  }

  void AddEntry(int node, Entry entry) {
    older_entries_.push_back(nodes_[node].newest_entry);
    nodes_[node].newest_entry = static_cast<int>(entries_.size());
    entry_nodes_.push_back(node);
    entries_.push_back(std::move(entry));
  }

  const Symbols& symbols_;
  const NgramModel& lm_;
  Speller speller_;
  std::vector<Symbols::Spellings> spellings_;  // Of the line's words.
  std::vector<int> node_at_;                   // Each place in a spelling.

  ByteTree tree_;
  std::vector<Draft> nodes_ = {{.best_unigram = 0}};
  std::vector<int> word_starts_ = {0};
  // These have a value for each arc,
  std::vector<std::pair<int, int>> arcs_;
  std::vector<int> arc_sources_;
  std::vector<int> older_arcs_in_;
  // and these for each entry.
  std::vector<Entry> entries_;
  std::vector<int> entry_nodes_;
  std::vector<int> older_entries_;

  int64_t lines_ = 0;
  int64_t failures_ = 0;
  std::string first_failure_;
  int64_t words_ = 0;
  int64_t unknown_ = 0;
  std::string first_unknown_;
};

Lexicon::Lexicon(Input* word_list, const Symbols& symbols, const NgramModel& lm,
                 const std::vector<HotPhrase>& hot_phrases) {
  Builder builder(symbols, lm);
  if (word_list != nullptr) {
    for (const WordListLine& line : ReadWordList(*word_list, symbols)) builder.AddLine(line);
  } else {
    builder.AddWordsOfModel();
  }
  builder.ReportLines(word_list != nullptr ? word_list->Name() : "the language model");
  for (const HotPhrase& phrase : hot_phrases) {
    for (const std::string& word : Split(NormalizeText(phrase.text))) builder.AddHotWord(word);
  }
  builder.MoveInto(*this);
}

Lexicon::Lexicon(const Symbols& symbols) : is_open_(true) {
  const NgramModel none;
  Builder builder(symbols, none);
  for (int symbol = 0; symbol < symbols.Size(); ++symbol) {
    if (symbol != symbols.Blank() && !symbols.TextOf(symbol).empty()) builder.AddSymbol(symbol);
  }
  builder.MoveInto(*this);
}

}  // namespace linnet
