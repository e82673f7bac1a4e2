#include "linnet/decode/hot-words.h"

#include <algorithm>
#include <deque>

#include "linnet/base/error.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

std::vector<HotPhrase> ReadHotPhrases(Input& input, double usual_bonus) {
  constexpr double kLargestBonus = 1000;
  std::vector<HotPhrase> phrases;
  while (const auto line = ReadKeyedLine(input)) {
    const std::string text = line->key + (line->has_tab ? "\t" : " ") + line->rest;
    const size_t tab = text.rfind('\t');
    if (tab == std::string::npos) {
      phrases.push_back({text, usual_bonus});
      continue;
    }
    const std::string_view field = Trim(std::string_view(text).substr(tab));
    const double bonus = ParseNumber<double>(field).value_or(-1);
    Require(bonus >= 0 && bonus <= kLargestBonus, "{}: {}", line->position,
            Mismatch(field, "a bonus from 0 to 1000 after the tab"));
    phrases.push_back({text.substr(0, tab), bonus});
  }
  return phrases;
}

bool IsPunctuation(std::string_view text) {
  return !text.empty() && text.find_first_not_of(".,;:!?\"") == std::string_view::npos;
}

std::string ForHotWords(const std::string& bytes) {
  if (IsPunctuation(bytes)) return std::string(bytes.size(), ' ');
  return IsText(bytes) ? FoldCase(bytes) : bytes;  // A part of a character has no case.
}

HotWords::HotWords(const std::vector<HotPhrase>& phrases) {
  for (const auto& [given, bonus] : phrases) {
    const std::string folded = FoldCase(NormalizeText(given));
    if (folded.empty()) continue;
    const std::string text =
        (StartsUnspaced(folded) ? "" : " ") + folded + (EndsUnspaced(folded) ? "" : " ");
    int node = 0;
    double total = 0;
    for (const char byte : text) {
      nodes_[node].lent = std::max(nodes_[node].lent, total);
      node = nodes_[node].children.try_emplace(byte, nodes_.size()).first->second;
      if (node == std::ssize(nodes_)) nodes_.push_back({.after_space = byte == ' '});
      const bool starts_character = byte != ' ' && (byte & 0xc0) != 0x80;
      if (starts_character) total += bonus;
    }
    nodes_[node].earned = std::max(nodes_[node].earned, total);
  }
  LinkNodes();
}

void HotWords::LinkNodes() {
  struct Visit {
    int node;
    double earned_so_far;  // By the phrases that its text starts with.
  };
  // Breadth first, so that a node's fallback is complete before it.
  for (std::deque<Visit> waiting = {{0, 0}}; !waiting.empty(); waiting.pop_front()) {
    const auto [parent, before] = waiting.front();
    for (const auto& [byte, index] : nodes_[parent].children) {
      Node& node = nodes_[index];
      node.fallback = parent == 0 ? 0 : Next(nodes_[parent].fallback, byte);
      const Node& fallback = nodes_[node.fallback];
      const double so_far = std::max(before, node.earned);
      node.earned = std::max(so_far - before, fallback.earned);
      node.lent = std::max(node.lent - so_far, fallback.lent);
      waiting.push_back({index, so_far});
    }
  }
}

int HotWords::Next(int node, char byte) const {
  for (;; node = nodes_[node].fallback) {
    const auto child = nodes_[node].children.find(byte);
    if (child != nodes_[node].children.end()) return child->second;
    if (node == 0) return 0;
  }
}

double HotWords::Read(std::string_view text, int& state) const {
  double change = -nodes_[state].lent;
  for (const char byte : text) {
    if (byte == ' ' && nodes_[state].after_space) continue;
    state = Next(state, byte);
    change += nodes_[state].earned;
  }
  return change + nodes_[state].lent;
}

double HotWords::Finish(int state) const {
  const double change = Read(" ", state);
  return change - nodes_[state].lent;
}

}  // namespace linnet
