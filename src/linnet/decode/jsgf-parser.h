// JSGF's syntax. The meaning of the names is left to ReadJsgf.
#pragma once

#include "linnet/decode/jsgf.h"

namespace linnet {

struct ParsedGrammar {
  struct Import {
    std::string name;  // As in "numbers.digit" or "numbers.*".
    std::string position;
  };

  std::string name;
  std::vector<Import> imports;
  std::vector<GrammarRule> rules;  // Every public one has `gives_sentences`.
};

/// One or more, in the order of the text.
std::vector<ParsedGrammar> ParseJsgf(Input& input);

}  // namespace linnet
