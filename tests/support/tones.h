// A language of two tones, which a small network learns in a moment.
#pragma once

#include <cmath>
#include <numbers>

#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {

inline constexpr int kRate = 8000;

/// Each letter is 80 ms of its tone, then 40 ms of quiet.
inline std::vector<float> Say(const std::string& word, int rate = kRate) {
  std::vector<float> samples;
  for (const char letter : word) {
    const double step = 2 * std::numbers::pi * (letter == 'a' ? 500 : 1800) / rate;
    for (int i = 0; i < rate * 12 / 100; ++i)
      samples.push_back(i < rate * 8 / 100 ? static_cast<float>(5000 * std::sin(step * i)) : 0);
  }
  return samples;
}

/// A folder with wav/, data/, a prototype and options for nnet-train.
struct WithTones : Scratch {
  WithTones() {
    std::string list;
    std::string text;
    for (int code = 2; code < 32; ++code) {
      std::string word;
      for (int rest = code; rest > 1; rest /= 2) word += rest % 2 == 0 ? 'a' : 'b';
      WriteFile("wav/" + word + ".wav", WavBytes(Say(word), kRate));
      list += fmt::format("{0} wav/{0}.wav\n", word);
      text += fmt::format("{0} {0}\r\n", word);
    }
    WriteFile("data/wav.scp", list);
    WriteFile("data/text", text);
    WriteFile("proto",
              "<Frontend> <NumMelBins> 10 <StackFrames> 2 </Frontend>\n<Gru> <OutputDim> 24 "
              "<Bidirectional> T\n"
              "<Dropout> <DropoutRate> 0.1\n<AffineTransform> <OutputDim> auto\n<Softmax>\n");
    WriteFile("conf",
              "--epochs=25\n--batch-size=4\n--learn-rate=0.02\n--gain=3\n--freq-masks=0\n--valid-"
              "fraction=0.1\n");
  }
};

}  // namespace linnet::test
