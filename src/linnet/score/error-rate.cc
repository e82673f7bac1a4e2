#include "linnet/score/error-rate.h"

#include <cmath>
#include <memory_resource>
#include <unordered_map>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"

namespace linnet {

std::vector<std::string> ErrorRate::Units(std::string_view text) const {
  return characters_ ? SplitCharacters(NormalizeText(text)) : Split(NormalizeText(text));
}

std::pair<std::vector<int>, std::vector<int>> Numbered(const std::vector<std::string>& reference,
                                                       const std::vector<std::string>& hypothesis) {
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::string_view, int> ids(reference.size() + hypothesis.size(), &memory);
  const auto numbered = [&](const std::vector<std::string>& units) {
    std::vector<int> numbers;
    numbers.reserve(units.size());
    for (const std::string& unit : units)
      numbers.push_back(ids.try_emplace(unit, ids.size()).first->second);
    return numbers;
  };
  return {numbered(reference), numbered(hypothesis)};
}

void ErrorRate::Add(std::string_view reference, std::string_view hypothesis) {
  const auto [wanted, heard] = Numbered(Units(reference), Units(hypothesis));
  const Edits edits = CountEdits(wanted, heard);
  edits_.insertions += edits.insertions;
  edits_.deletions += edits.deletions;
  edits_.substitutions += edits.substitutions;
  units_ += std::ssize(wanted);
}

double ErrorRate::Percent() const {
  if (units_ == 0) return edits_.Total() > 0 ? HUGE_VAL : 0;
  return 100 * static_cast<double>(edits_.Total()) / static_cast<double>(units_);
}

std::string ErrorRate::Line() const {
  return fmt::format("%{}ER {:.2f} [ {} / {}, {} ins, {} del, {} sub ]", characters_ ? 'C' : 'W',
                     Percent(), edits_.Total(), units_, edits_.insertions, edits_.deletions,
                     edits_.substitutions);
}

}  // namespace linnet
