#include "linnet/data/data-problems.h"

#include "linnet/base/error.h"
#include "linnet/base/log.h"

namespace linnet {
namespace {

std::string Listed(const std::vector<std::string>& lines) {
  constexpr size_t kMost = 100;
  std::string text;
  for (size_t index = 0; index < std::min(lines.size(), kMost); ++index)
    text += "\n  " + lines[index];
  return lines.size() > kMost ? text + fmt::format("\n  and {} more", lines.size() - kMost) : text;
}

}  // namespace

bool DataProblems::Try(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    AddError(error.what());
    return false;
  }
}

void DataProblems::Report(bool warns) const {
  for (const auto& [reason, utterances] : skipped_) {
    if (warns)
      LINNET_WARN("Skipping {} of the utterances, as {}:{}", utterances.size(), reason,
                  Listed(utterances));
  }
  Require(errors_.empty(), "found {} problem{} in the data:{}", errors_.size(),
          errors_.size() > 1 ? "s" : "", Listed(errors_));
}

}  // namespace linnet
