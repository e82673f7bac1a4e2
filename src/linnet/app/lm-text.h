#pragma once

#include "linnet/data/data-listing.h"
#include "linnet/decode/full/sentences.h"

namespace linnet {

/// Where a language model's sentences come from: a corpus in any layout, lines of a key and a
/// transcript, or plain lines. A file has keys if it is named "ark:FILE", or is the `text` of one
/// of Kaldi's folders.
class LmText {
 public:
  /// `split` is the part to take of a corpus that has splits.
  LmText(const std::string& source, const std::string& split);

  /// The file that the sentences come from, which an output must not replace.
  const std::string& File() const { return file_; }
  /// Null unless they are plain lines, and so might be something else.
  Input* PlainLines() { return input_ && !has_keys_ ? &*input_ : nullptr; }
  /// Throws if there are none.
  Sentences Read(const TextOptions& text);

 private:
  void ReadLines(Input& input, SentenceCollector& collector) const;

  std::string file_;
  bool has_keys_ = false;
  std::optional<Input> input_;
  std::vector<KeyedLine> transcripts_;  // Of a corpus.
};

}  // namespace linnet
