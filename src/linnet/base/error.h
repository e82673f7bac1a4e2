#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace linnet {

/// Bad input or a failed operation. It reads "position: context: message", and gathers the first
/// two on its way up to `main`.
class Error : public std::exception {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, const Args&... args)
      : message_(fmt::vformat(format, fmt::make_format_args(args...))), text_(message_) {}

  /// Sets the place in a file, unless a more exact one is already known.
  void Locate(std::string_view position);
  /// Says what was being worked on: a component, an utterance.
  void AddContext(std::string_view context);

  const char* what() const noexcept override { return text_.c_str(); }

 private:
  void Compose();

  std::string position_;
  std::string message_;
  std::string text_;
};

[[noreturn]] void ThrowError(fmt::string_view format, fmt::format_args args);

template <typename... Args>
void Require(bool condition, fmt::format_string<Args...> format, const Args&... args) {
  if (!condition) [[unlikely]]
    ThrowError(format, fmt::make_format_args(args...));
}

template <typename Work>
decltype(auto) WithContext(std::string_view context, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.AddContext(context);
    throw;
  }
}

template <typename Work>
decltype(auto) AtPosition(std::string_view position, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.Locate(position);
    throw;
  }
}

/// The C library's description of `errno`.
std::string SystemError();

}  // namespace linnet
