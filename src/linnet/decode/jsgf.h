// Reads the JSpeech Grammar Format (JSGF) into a tree for each rule.
#pragma once

#include <string>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

/// A part of a rule.
struct Expansion {
  enum class Kind : uint8_t {
    kWord,
    kReference,     // To the rule that `text` names.
    kSequence,      // Without parts it is <NULL>.
    kAlternatives,  // Without parts it is <VOID>.
    kRepeat,        // Its part, once or more.
    kTagged         // Its part, with the tag in `text`.
  };

  Kind kind = Kind::kSequence;
  std::string text;
  std::string position;
  std::vector<Expansion> parts;
  double weight = 1;  // Among its alternatives.
  int rule = -1;      // That a reference means, as an index into the list of rules.
};

struct GrammarRule {
  std::string name;
  std::string position;
  bool gives_sentences = false;  // Whether it is a public rule of the first grammar.
  Expansion expansion;
};

/// The rules of a grammar and of those that it imports. These follow it in the same text, or lie
/// beside its file as NAME.gram or NAME.jsgf.
std::vector<GrammarRule> ReadJsgf(Input& input);

}  // namespace linnet
