#pragma once

#include "linnet/decode/search.h"
#include "linnet/io/output.h"

namespace linnet {

/// Prints utterances' words on standard output, as soon as they are known.
class WordPrinter {
 public:
  enum class Format : uint8_t { kText, kCtm, kJson, kKeywords };

  /// The first frame starts at `first_seconds`.
  WordPrinter(Format format, double frame_seconds, double first_seconds)
      : format_(format), frame_seconds_(frame_seconds), first_seconds_(first_seconds) {}

  void Start(const std::string& key);
  void PrintFrom(Search& search);
  void End();

 private:
  void PrintLine(const Word& word);
  void PrintInText(std::string_view word);

  Format format_;
  double frame_seconds_;
  double first_seconds_;
  Output output_{"-"};
  std::string key_;
  size_t printed_ = 0;  // Bytes of the word that has begun.
};

}  // namespace linnet
