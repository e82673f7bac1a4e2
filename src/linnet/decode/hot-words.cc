#include "linnet/decode/hot-words.h"

#include <fmt/core.h>

#include "linnet/base/letter-case.h"
#include "linnet/base/script.h"
#include "linnet/base/unicode.h"

namespace linnet {

HotWords::HotWords(const std::vector<std::string>& phrases, double bonus) {
  for (const std::string& phrase : phrases) {
    std::string text = LowerCase(NormalizeText(phrase));
    if (text.empty()) continue;
    text =
        fmt::format("{}{}{}", StartsUnspaced(text) ? "" : " ", text, EndsUnspaced(text) ? "" : " ");
    int node = 0;
    for (const char byte : text) {
      node = nodes_[node].children.try_emplace(byte, nodes_.size()).first->second;
      const bool starts_character = byte != ' ' && (byte & 0xc0) != 0x80;
      if (node == std::ssize(nodes_))
        nodes_.push_back({.after_space = byte == ' ', .gain = starts_character ? bonus : 0});
    }
    nodes_[node].ends_phrase = true;
  }
  // A node comes after its parent.
  for (const Node& node : nodes_) {
    for (const auto& [byte, child] : node.children)
      nodes_[child].at_risk = nodes_[child].ends_phrase ? 0 : node.at_risk + nodes_[child].gain;
  }
}

int HotWords::Child(int node, char byte) const {
  const auto child = nodes_[node].children.find(byte);
  return child != nodes_[node].children.end() ? child->second : 0;
}

double HotWords::Read(std::string_view text, int& state) const {
  double change = 0;
  for (const char byte : text) {
    const Node& node = nodes_[state];
    if (byte == ' ' && node.after_space) continue;
    state = Child(state, byte);
    if (state == 0) {
      change -= node.at_risk;
      if (node.after_space) state = Child(Start(), byte);
      if (state == 0) state = Child(0, byte);
    }
    change += nodes_[state].gain;
  }
  return change;
}

double HotWords::Finish(int state) const {
  const double change = Read(" ", state);
  return change - nodes_[state].at_risk;
}

}  // namespace linnet
