#include "linnet/model/full/synthetic-voice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "linnet/base/random.h"

namespace linnet {
namespace {

using Formants = std::array<double, 3>;

/// A formant's filter, with two poles.
class Resonator {
 public:
  double Next(double in, double hertz, int rate) {
    constexpr double kBandwidthHertz = 100;
    const double radius = std::exp(-std::numbers::pi * kBandwidthHertz / rate);
    const double first = 2 * radius * std::cos(2 * std::numbers::pi * hertz / rate);
    const double second = -radius * radius;
    const double out = (1 - first - second) * in + first * last_ + second * before_last_;
    before_last_ = std::exchange(last_, out);
    return out;
  }

 private:
  double last_ = 0;
  double before_last_ = 0;
};

Formants RandomVowel(Random& random) {
  return {random.Uniform(300, 800), random.Uniform(900, 2200), random.Uniform(2400, 3000)};
}

/// A hiss, and then a vowel whose pitch and formants glide.
void AddSyllable(Random& random, Audio& audio) {
  constexpr double kShareOfHiss = 0.2;
  const auto length = static_cast<int>(random.Uniform(0.15, 0.35) * audio.rate);
  const double first_pitch = random.Uniform(100, 200);
  const double last_pitch = first_pitch * random.Uniform(0.8, 1.1);
  const Formants from = RandomVowel(random);
  const Formants to = RandomVowel(random);
  std::array<Resonator, 3> resonators;
  double phase = 0;
  for (int index = 0; index < length; ++index) {
    const double done = static_cast<double>(index) / length;
    phase = std::fmod(phase + std::lerp(first_pitch, last_pitch, done) / audio.rate, 1);
    double sample = phase - 0.5;
    for (size_t formant = 0; formant < resonators.size(); ++formant) {
      const double hertz = std::lerp(from[formant], to[formant], done);
      sample = resonators[formant].Next(sample, hertz, audio.rate);
    }
    if (done < kShareOfHiss) sample = random.Uniform(-0.2, 0.2);
    audio.samples.push_back(static_cast<float>(sample * std::sin(std::numbers::pi * done)));
  }
}

}  // namespace

Audio SyntheticVoice(double seconds, int rate) {
  constexpr int kSyllablesBetweenPauses = 5;
  constexpr double kPauseSeconds = 0.3;
  Random random(0);
  Audio audio{.rate = rate};
  const auto size = static_cast<size_t>(seconds * rate);
  while (audio.samples.size() < size) {
    audio.samples.resize(audio.samples.size() + static_cast<size_t>(kPauseSeconds * rate) + 1);
    for (int syllable = 0; syllable < kSyllablesBetweenPauses; ++syllable)
      AddSyllable(random, audio);
  }
  audio.samples.resize(size);

  float peak = 1e-6F;
  for (const float sample : audio.samples) peak = std::max(peak, std::abs(sample));
  for (float& sample : audio.samples) {
    const double background = random.Uniform(-1e-3, 1e-3);
    sample = static_cast<float>(Audio::kFullScale * (sample / peak / 2 + background));
  }
  return audio;
}

}  // namespace linnet
