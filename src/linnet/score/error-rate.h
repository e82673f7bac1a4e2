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

  /// The texts may be in any normal form.
  void Add(std::string_view reference, std::string_view hypothesis);
  /// Infinite if there are errors, and the references are all empty.
  double Percent() const;
  /// Such as "%WER 12.50 [ 1 / 8, 0 ins, 0 del, 1 sub ]".
  std::string Line() const;

  /// What is counted of a text.
  std::vector<std::string> Units(std::string_view text) const;

 private:
  bool characters_;
  Edits edits_;
  int64_t units_ = 0;
};

/// Both lists with a number in place of each distinct unit, which is quicker to compare.
std::pair<std::vector<int>, std::vector<int>> Numbered(const std::vector<std::string>& reference,
                                                       const std::vector<std::string>& hypothesis);

}  // namespace linnet
