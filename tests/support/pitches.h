// Sounds for pitches.nnet.
#pragma once

#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

namespace linnet::test {

/// 0.1 s for each of a, b, a space, and a dot, which is silence. On the scale of 16 bits.
inline std::vector<float> Pitches(std::string_view pattern, int rate = 8000) {
  using std::numbers::pi;
  const int length = rate / 10;
  std::vector<float> samples;
  for (const char letter : pattern) {
    const double hertz = letter == 'a' ? 440 : letter == 'b' ? 1100 : letter == ' ' ? 2200 : 0;
    for (int i = 0; i < length; ++i)
      samples.push_back(static_cast<float>(
          std::round(8000 * std::sin(pi * i / length) * std::sin(2 * pi * hertz * i / rate))));
  }
  return samples;
}

}  // namespace linnet::test
