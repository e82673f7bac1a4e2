#include "linnet/decode/full/sentences.h"

#include <limits>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/decode/large-vector.h"
#include "linnet/decode/ngram-tables.h"

namespace linnet {
namespace {

/// The three markers are known in any case, since folding a text's case changes them too.
std::string_view WithPlainMarkers(std::string_view word) {
  for (const std::string_view marker : {kSentenceStart, kSentenceEnd, kUnknownWord}) {
    if (EqualsIgnoringCase(word, marker)) return marker;
  }
  return word;
}

/// The words that each field of a text stands for.
class FieldWords {
 public:
  FieldWords(const WordTable& fields, FunctionRef<std::string(std::string_view)> normalize) {
    WordTable unsorted;
    for (const std::string_view marker : {kSentenceStart, kSentenceEnd, kUnknownWord})
      unsorted.Add(marker);
    for (int field = 0; field < fields.Size(); ++field) {
      for (const std::string& word : Split(normalize(fields[field])))
        ids_.push_back(unsorted.Add(WithPlainMarkers(word)));
      starts_.push_back(static_cast<int>(ids_.size()));
    }
    std::vector<int> sorted_ids(unsorted.Size());
    for (const int id : unsorted.SortedIds()) sorted_ids[id] = words_.Add(unsorted[id]);
    for (int& id : ids_) id = sorted_ids[id];
  }

  const WordTable& Words() const { return words_; }
  std::span<const int> Of(int field) const {
    return {ids_.data() + starts_[field], ids_.data() + starts_[field + 1]};
  }

 private:
  WordTable words_;
  std::vector<int> ids_;
  std::vector<int> starts_ = {0};
};

}  // namespace

void SentenceCollector::AddLine(std::span<const std::string_view> fields) {
  fields_.Prefetch(fields);
  for (const std::string_view field : fields) tokens_.push_back(fields_.Add(field));
  tokens_.push_back(kEndOfLine);
}

Sentences SentenceCollector::Finish(FunctionRef<std::string(std::string_view)> normalize) const {
  const FieldWords field_words(fields_, normalize);
  Sentences sentences{.words = field_words.Words()};
  const int start = sentences.words.Find(kSentenceStart);
  const int end = sentences.words.Find(kSentenceEnd);
  std::vector<int>& tokens = sentences.tokens;
  ReserveLarge(tokens, tokens_.size() + tokens_.size() / 2);
  bool is_open = false;
  const auto add = [&](int word) {
    const bool is_boundary = word == start || word == end;
    if (is_boundary && is_open) {
      tokens.push_back(end);
      ++sentences.count;
    }
    if (!is_boundary && !is_open) tokens.push_back(start);
    if (!is_boundary) tokens.push_back(word);
    is_open = !is_boundary;
  };
  for (const int field : tokens_) {
    if (field == kEndOfLine) {
      add(end);
    } else {
      for (const int word : field_words.Of(field)) add(word);
    }
  }
  constexpr size_t kMostTokens = std::numeric_limits<int>::max();
  Require(tokens.size() < kMostTokens, "found {} words and sentence marks, expected under {}",
          tokens.size(), kMostTokens);
  return sentences;
}

}  // namespace linnet
