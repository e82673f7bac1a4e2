#include "linnet/hmm/name-table.h"

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

NameTable::NameTable(Input& input) {
  while (const auto line = ReadKeyedLine(input)) {
    AtPosition(line->position, [&] {
      const int number = ParseNumber<int>(line->rest).value_or(-1);
      if (number < 0)
        throw Error("{}", Mismatch(line->rest, "a number of 0 or more after the name"));
      const size_t known = names_.size();
      const auto entry = names_.try_emplace(names_.end(), number, line->key);
      if (names_.size() == known)
        throw Error("found the number {}, which {} has already", number, Quoted(entry->second));
    });
  }
  Require(!names_.empty(), "{} is empty, expected lines of a name and its number", input.Name());
}

const std::string* NameTable::Find(int number) const {
  const auto entry = names_.find(number);
  return entry != names_.end() ? &entry->second : nullptr;
}

bool NameTable::NamesAllUpTo(int number) const {
  return std::distance(names_.lower_bound(1), names_.upper_bound(number)) == number;
}

}  // namespace linnet
