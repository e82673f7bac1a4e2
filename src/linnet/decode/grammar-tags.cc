#include "linnet/decode/grammar-tags.h"

#include "linnet/base/script.h"
#include "linnet/base/text.h"

namespace linnet {

GrammarTag::GrammarTag(std::string_view text) {
  const size_t sign = text.find('=');
  if (sign != std::string_view::npos) {
    name = Trim(text.substr(0, sign));
    value = Trim(text.substr(sign + 1));
  } else if (text.find_first_not_of("0123456789.-") == std::string_view::npos) {
    value = text;
  } else {
    name = text;
  }
}

void SentenceBuilder::AddWord(Word word) {
  std::vector<Word>& words = sentence_.words;
  word.joined = !words.empty() && EndsUnspaced(words.back().text) && StartsUnspaced(word.text);
  words.push_back(std::move(word));
}

void SentenceBuilder::AddTag(const GrammarTag& tag) {
  if (!tag.value) {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    Set(tag.name,
        scope.value.value_or(TextOf(std::span(sentence_.words).subspan(scope.first_word))));
  } else if (tag.name.empty()) {
    std::optional<std::string>& parts = scopes_.back().value;
    parts = parts.value_or("") + *tag.value;
  } else {
    Set(tag.name, *tag.value);
  }
}

void SentenceBuilder::Set(const std::string& name, const std::string& value) {
  const auto [known, is_new] = sentence_.tags.emplace(name, value);
  if (!is_new) known->second += "," + value;
}

Sentence SentenceBuilder::Finish() && {
  if (const std::optional<std::string>& unnamed = scopes_[0].value) Set("value", *unnamed);
  return std::move(sentence_);
}

}  // namespace linnet
