#pragma once

#include <charconv>
#include <type_traits>

#ifdef __EMSCRIPTEN__
#include <fast_float/fast_float.h>
#endif

namespace linnet {

/// std::from_chars, which Emscripten lacks for floats.
template <typename Number>
std::from_chars_result FromChars(const char* first, const char* end, Number& value) {
#ifdef __EMSCRIPTEN__
  if constexpr (std::is_floating_point_v<Number>) {
    const auto [next, error] = fast_float::from_chars(first, end, value);
    return {next, error};
  } else
#endif
    return std::from_chars(first, end, value);
}

}  // namespace linnet
