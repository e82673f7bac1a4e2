#pragma once

#include <map>
#include <string>
#include <vector>

namespace linnet {

/// Phrases that a search should prefer. A text earns a bonus for each character of one as it goes,
/// so that it stays in the beam, and loses it again unless it finishes the phrase.
class HotWords {
 public:
  HotWords() = default;
  HotWords(const std::vector<std::string>& phrases, double bonus);

  bool Empty() const { return nodes_.size() == 1; }
  /// The state before any text.
  int Start() const { return Child(0, ' '); }
  /// Moves the state over text in lower case, and returns the change in the bonus.
  double Read(std::string_view text, int& state) const;
  /// The change at the end of the text.
  double Finish(int state) const;

 private:
  struct Node {
    std::map<char, int> children;
    bool after_space = false;
    bool ends_phrase = false;
    double gain = 0;     // On arriving here.
    double at_risk = 0;  // All since the last finished phrase.
  };

  /// Or 0.
  int Child(int node, char byte) const;

  std::vector<Node> nodes_{1};
};

}  // namespace linnet
