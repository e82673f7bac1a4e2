#pragma once

#include <map>
#include <string>

#include "linnet/io/input.h"

namespace linnet {

/// Kaldi's words.txt or phones.txt: lines of a name and its number.
class NameTable {
 public:
  explicit NameTable(Input& input);

  /// Null if the number has no name.
  const std::string* Find(int number) const;
  /// Whether each number from 1 to this one has a name.
  bool NamesAllUpTo(int number) const;

 private:
  std::map<int, std::string> names_;
};

}  // namespace linnet
