#include "linnet/decode/score.h"

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {

void ErrorRate::Add(std::string_view reference, std::string_view hypothesis) {
  const auto units = [this](std::string_view text) {
    return characters_ ? SplitCharacters(Join(Split(text), " ")) : Split(text);
  };
  const std::vector<std::string> wanted = units(reference);
  const Edits edits = CountEdits(wanted, units(hypothesis));
  edits_.insertions += edits.insertions;
  edits_.deletions += edits.deletions;
  edits_.substitutions += edits.substitutions;
  units_ += std::ssize(wanted);
}

std::string ErrorRate::Line() const {
  Require(units_ > 0, "the reference has no words, expected lines of a key and its text");
  return fmt::format("%{}ER {:.2f} [ {} / {}, {} ins, {} del, {} sub ]", characters_ ? 'C' : 'W',
                     100 * static_cast<double>(edits_.Total()) / static_cast<double>(units_),
                     edits_.Total(), units_, edits_.insertions, edits_.deletions,
                     edits_.substitutions);
}

}  // namespace linnet
