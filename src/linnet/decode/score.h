#pragma once

#include <string>
#include <string_view>

#include "linnet/base/edit-distance.h"

namespace linnet {

/// Counts word or character errors over many utterances. Between words there is one space,
/// which counts as a character.
class ErrorRate {
 public:
  explicit ErrorRate(bool characters) : characters_(characters) {}

  void Add(std::string_view reference, std::string_view hypothesis);
  /// Such as "%WER 12.50 [ 1 / 8, 0 ins, 0 del, 1 sub ]". Throws if the references are all empty.
  std::string Line() const;

 private:
  bool characters_;
  Edits edits_;
  int64_t units_ = 0;
};

}  // namespace linnet
