#include "linnet/model/pair-merging.h"

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"

namespace linnet {

std::vector<std::string> MergePairs(std::string_view word,
                                    FunctionRef<int(const std::string&)> token_of) {
  std::vector<std::string> parts = SplitCharacters(word);
  for (;;) {
    int earliest = kNotMerged;
    size_t place = 0;
    for (size_t second = 1; second < parts.size(); ++second) {
      const int joined = token_of(parts[second - 1] + parts[second]);
      if (joined >= earliest) continue;
      earliest = joined;
      place = second;
    }
    if (place == 0) return parts;
    parts[place - 1] += parts[place];
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(place));
  }
}

}  // namespace linnet
