#pragma once

#include <string>

namespace linnet {

/// A word, a keyword, a label or a segment.
struct Word {
  std::string text;
  double start = 0;  // In seconds from the start of the recording.
  double end = 0;
  double confidence = 0;  // From 0 to 1.
  bool joined = false;    // Whether it follows the word before without a space.
};

}  // namespace linnet
