#include "linnet/base/error.h"

#include <cerrno>
#include <system_error>

namespace linnet {

void Error::Locate(std::string_view position) {
  if (position_.empty()) position_ = position;
  Compose();
}

void Error::AddContext(std::string_view context) {
  message_ = fmt::format("{}: {}", context, message_);
  Compose();
}

void Error::Compose() { text_ = position_.empty() ? message_ : position_ + ": " + message_; }

void ThrowError(fmt::string_view format, fmt::format_args args) {
  throw Error("{}", fmt::vformat(format, args));
}

std::string SystemError() { return std::generic_category().message(errno); }

}  // namespace linnet
