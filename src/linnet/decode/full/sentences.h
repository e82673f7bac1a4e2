// The text that an n-gram model is built from, or measured on.
#pragma once

#include <span>

#include "linnet/base/function-ref.h"
#include "linnet/decode/word-table.h"

namespace linnet {

struct Sentences {
  WordTable words;          // In byte order. <s>, </s> and <unk> are always among them.
  std::vector<int> tokens;  // Each sentence is <s>, one word or more, and </s>.
  int64_t count = 0;
};

class SentenceCollector {
 public:
  void AddLine(std::span<const std::string_view> fields);
  /// `normalize` turns a field into any number of words with spaces between them, and is called
  /// once for each different field. A sentence ends with its line, and at any <s> or </s>.
  Sentences Finish(FunctionRef<std::string(std::string_view)> normalize) const;

 private:
  static constexpr int kEndOfLine = -1;

  WordTable fields_;
  std::vector<int> tokens_;
};

}  // namespace linnet
