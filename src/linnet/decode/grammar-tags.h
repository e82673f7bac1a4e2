// What a grammar's tags mean: a sentence's names and values.
#pragma once

#include <optional>

#include "linnet/decode/search.h"

namespace linnet {

/// {name=value} sets a name. {=value}, or a number alone, gives a part of a value. {name} takes the
/// parts inside what it follows, joined, or the words if there are none.
struct GrammarTag {
  explicit GrammarTag(std::string_view text);

  std::string name;
  std::optional<std::string> value;
};

/// Puts a sentence together from the steps of its path through a grammar, in their order.
class SentenceBuilder {
 public:
  void AddWord(Word word);
  /// Before what a tag without a value follows.
  void StartTag() { scopes_.push_back({sentence_.words.size()}); }
  void AddTag(const GrammarTag& tag);
  Sentence Finish() &&;

 private:
  struct Scope {
    size_t first_word = 0;
    std::optional<std::string> value;
  };

  void Set(const std::string& name, const std::string& value);

  Sentence sentence_;
  std::vector<Scope> scopes_{1};
};

}  // namespace linnet
