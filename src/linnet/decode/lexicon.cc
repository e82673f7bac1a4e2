#include "linnet/decode/lexicon.h"

#include <algorithm>

#include "linnet/base/letter-case.h"
#include "linnet/base/log.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/word-list.h"

namespace linnet {
namespace {

std::vector<WordListLine> WordsOf(const NgramModel& lm) {
  std::vector<WordListLine> lines;
  for (const auto& [word, id] : lm.Words()) {
    if (!IsPlaceholder(word)) lines.push_back({"the language model", Split(NormalizeText(word))});
  }
  return lines;
}

}  // namespace

class Lexicon::Builder {
 public:
  Builder(std::vector<Node>& nodes, const Symbols& symbols, const NgramModel& lm)
      : nodes_(nodes), symbols_(symbols), lm_(lm) {}

  void AddLine(const WordListLine& line) {
    const std::vector<std::string>& fields = line.words;
    if (line.spelling) {
      Add(0, fields[0], *line.spelling, /*ends_phrase=*/true, Unigram(fields[0]));
      return;
    }
    std::vector<Symbols::Spellings> spellings(fields.size());
    std::ranges::transform(fields, spellings.begin(),
                           [this](const std::string& word) { return Spell(word); });
    int start = 0;
    for (size_t index = 0; index < fields.size(); ++index)
      start = Add(start, fields[index], spellings[index], index + 1 == fields.size(),
                  Unigram(fields[index]));
  }

  /// It is not pruned for being rare before it can earn its bonus.
  void AddHotWord(const std::string& word) { Add(0, word, Spell(word), /*ends_phrase=*/true, 0); }

  void Finish() {
    for (Node& node : nodes_) {
      std::ranges::sort(node.children);
      node.children.erase(std::ranges::unique(node.children).begin(), node.children.end());
    }
    if (lm_.Order() > 0 && 2 * unknown_ > words_)
      LINNET_WARN("The language model lacks {} of the {} words, such as {}", unknown_, words_,
                  Quoted(first_unknown_));
  }

 private:
  Symbols::Spellings Spell(const std::string& word) const {
    return symbols_.Spell(symbols_.InKnownCase(word));
  }

  double Unigram(const std::string& word) {
    ++words_;
    if (!lm_.Knows(word) && unknown_++ == 0) first_unknown_ = word;
    return lm_.LogProb({}, lm_.IdOf(word));
  }

  int NewNode(const Node& node) {
    nodes_.push_back(node);
    return static_cast<int>(nodes_.size()) - 1;
  }

  /// Returns the node where the next word starts.
  int Add(int start, const std::string& word, const Symbols::Spellings& spellings, bool ends_phrase,
          double unigram) {
    std::vector<int> node_at = {start};
    for (const unsigned char byte : spellings.text) {
      const auto [known, is_new] = by_byte_.try_emplace(int64_t{node_at.back()} << 8 | byte);
      if (is_new) known->second = NewNode({});
      node_at.push_back(known->second);
      nodes_[known->second].best_unigram = std::max(nodes_[known->second].best_unigram, unigram);
    }
    for (const Symbols::Arc& arc : spellings.arcs)
      nodes_[node_at[arc.from]].children.emplace_back(arc.symbol, node_at[arc.to]);
    for (const Entry& entry : nodes_[node_at.back()].words) {
      if (entry.text == word && (entry.next == 0) == ends_phrase) return entry.next;
    }
    const int next = ends_phrase ? 0 : NewNode({.best_unigram = 0, .starts_word = true});
    const std::string folded =
        (StartsUnspaced(word) ? "" : " ") + FoldCase(word) + (EndsUnspaced(word) ? "" : " ");
    nodes_[node_at.back()].words.push_back({word, lm_.IdOf(word), next, folded});
    return next;
  }

  std::vector<Node>& nodes_;
  const Symbols& symbols_;
  const NgramModel& lm_;
  std::unordered_map<int64_t, int> by_byte_;  // From a node and a byte of text to the next node.
  int64_t words_ = 0;
  int64_t unknown_ = 0;
  std::string first_unknown_;
};

Lexicon::Lexicon(Input* word_list, const Symbols& symbols, const NgramModel& lm,
                 const std::vector<HotPhrase>& hot_phrases) {
  const std::vector<WordListLine> lines =
      word_list != nullptr ? ReadWordList(*word_list, symbols) : WordsOf(lm);
  Require(!lines.empty(), "{} has no words",
          word_list == nullptr ? "the language model" : word_list->Name());
  Builder builder(nodes_, symbols, lm);
  std::string first_failure;
  size_t failures = 0;
  for (const WordListLine& line : lines) {
    try {
      builder.AddLine(line);
    } catch (const Error& error) {
      if (failures++ == 0)
        first_failure =
            fmt::format("{}: {}: {}", line.position, Quoted(line.words[0]), error.what());
    }
  }
  Require(failures < lines.size(), "the model can spell none of the {} words; {}", lines.size(),
          first_failure);
  if (failures > 0)
    LINNET_WARN("Leaving out {} of {} words, such as {}", failures, lines.size(), first_failure);
  for (const HotPhrase& phrase : hot_phrases) {
    for (const std::string& word : Split(NormalizeText(phrase.text))) builder.AddHotWord(word);
  }
  builder.Finish();
}

Lexicon::Lexicon(const Symbols& symbols) : is_open_(true) {
  for (int symbol = 0; symbol < symbols.Size(); ++symbol) {
    if (symbol == symbols.Blank() || symbols.TextOf(symbol).empty()) continue;
    const std::string& text = symbols.TextOf(symbol);
    nodes_[0].children.emplace_back(symbol, nodes_.size());
    nodes_.push_back(
        {.words = {{text, NgramModel::kUnknown, 0, FoldCase(text)}}, .best_unigram = 0});
  }
}

}  // namespace linnet
