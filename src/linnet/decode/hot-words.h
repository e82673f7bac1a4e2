#pragma once

#include <map>
#include <string>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

struct HotPhrase {
  std::string text;
  double bonus;  // For each character.
};

/// A phrase on each line, and after a tab its bonus unless that is `usual_bonus`.
std::vector<HotPhrase> ReadHotPhrases(Input& input, double usual_bonus);

/// Whether a token has only marks that may follow a word.
bool IsPunctuation(std::string_view text);
/// A token's text as HotWords reads it. They are matched by whole words, so punctuation counts as a
/// space.
std::string ForHotWords(const std::string& bytes);

/// Phrases that a search should prefer, as an Aho-Corasick automaton, so that they may overlap. A
/// text is lent the bonus of each character as it goes, so that it stays in the beam, and keeps
/// that only if it finishes the phrase.
class HotWords {
 public:
  HotWords() = default;
  explicit HotWords(const std::vector<HotPhrase>& phrases);

  bool Empty() const { return nodes_.size() == 1; }
  /// The state before any text.
  int Start() const { return Next(0, ' '); }
  /// Moves the state over text that has been through FoldCase, and returns the change in the bonus.
  double Read(std::string_view text, int& state) const;
  /// The change at the end of the text.
  double Finish(int state) const;

 private:
  /// A node stands for the start of one or more phrases.
  struct Node {
    std::map<char, int> children;
    int fallback = 0;  // The longest end of its text that also starts a phrase.
    bool after_space = false;
    // Both count only what a shorter phrase at its start has not earned already.
    double earned = 0;  // On arriving here, by a phrase that ends.
    double lent = 0;    // While the text stays here, by one that may yet.
  };

  int Next(int node, char byte) const;
  void LinkNodes();

  std::vector<Node> nodes_{1};
};

}  // namespace linnet
