#include "linnet/decode/lexicon.h"

#include <algorithm>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {
namespace {

std::vector<KeyedLine> WordsOf(const std::string& word_list, const NgramModel& lm) {
  std::vector<KeyedLine> lines;
  if (word_list.empty()) {
    for (const auto& [word, id] : lm.Words()) lines.push_back({word, "", "the language model"});
  } else {
    for (Input input(word_list); auto line = ReadKeyedLine(input);)
      lines.push_back(std::move(*line));
  }
  // Such as <s>, and the <eps> and #0 of Kaldi's words.txt.
  std::erase_if(lines, [](const KeyedLine& line) {
    return (line.key.starts_with('<') && line.key.ends_with('>')) || line.key.starts_with('#');
  });
  return lines;
}

std::vector<int> Spelling(const KeyedLine& line, const Symbols& symbols) {
  // A lone number is the word's id or count.
  if (line.rest.empty() || ParseNumber<int>(line.rest)) return symbols.Encode(line.key);
  return symbols.Encode(symbols.AreCharacters() ? Join(Split(line.rest), "") : line.rest);
}

}  // namespace

Lexicon::Lexicon(const std::string& word_list, const Symbols& symbols, const NgramModel& lm) {
  const std::vector<KeyedLine> lines = WordsOf(word_list, lm);
  Require(!lines.empty(), "{} has no words", word_list.empty() ? "the language model" : word_list);
  std::string first_failure;
  size_t failures = 0;
  for (const KeyedLine& line : lines) {
    try {
      Add(line.key, Spelling(line, symbols), lm);
    } catch (const Error& error) {
      if (failures++ == 0)
        first_failure = fmt::format("{}: {}: {}", line.position, Quoted(line.key), error.what());
    }
  }
  Require(failures < lines.size(), "the model can spell none of the {} words; {}", lines.size(),
          first_failure);
  if (failures > 0)
    LINNET_WARN("Leaving out {} of {} words, such as {}", failures, lines.size(), first_failure);
  nodes_[0].best_unigram = 0;
}

void Lexicon::Add(const std::string& word, const std::vector<int>& spelling, const NgramModel& lm) {
  const double unigram = lm.LogProb({}, lm.IdOf(word));
  int node = 0;
  for (const int symbol : spelling) {
    auto& children = nodes_[node].children;
    auto child = std::ranges::find(children, symbol, &std::pair<int, int>::first);
    if (child == children.end())
      child = children.insert(child, {symbol, static_cast<int>(nodes_.size())});
    node = child->second;
    if (node == std::ssize(nodes_)) nodes_.emplace_back();
    nodes_[node].best_unigram = std::max(nodes_[node].best_unigram, unigram);
  }
  if (std::ranges::count(nodes_[node].words, word, &Entry::text) == 0)
    nodes_[node].words.push_back({word, lm.IdOf(word)});
}

}  // namespace linnet
