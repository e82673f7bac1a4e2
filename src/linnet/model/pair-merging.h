#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linnet/base/function-ref.h"

namespace linnet {

/// Merging takes the square of a word's length, so callers keep to this many characters.
inline constexpr size_t kLongestMergedWord = 1000;
inline constexpr int kNotMerged = INT32_MAX;

/// Cuts a word as byte-pair encoding does. It starts from the characters, and of all neighbours
/// that together are a token, it joins those of the lowest number first. `token_of` gives that
/// number, or kNotMerged.
std::vector<std::string> MergePairs(std::string_view word,
                                    FunctionRef<int(const std::string&)> token_of);

}  // namespace linnet
