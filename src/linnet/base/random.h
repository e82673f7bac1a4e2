#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#ifdef __CUDACC__
#define LINNET_HOST_DEVICE __host__ __device__
#else
#define LINNET_HOST_DEVICE
#endif

namespace linnet {

/// The seed of the stream that starts `count` numbers later.
constexpr uint64_t SkipAhead(uint64_t seed, uint64_t count) {
  return seed + count * 0x9e3779b97f4a7c15;
}

/// The `counter`th number of the stream named by `seed` (SplitMix64). It also derives new seeds.
constexpr uint64_t RandomBits(uint64_t seed, uint64_t counter) {
  uint64_t bits = SkipAhead(seed, counter + 1);
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A standard normal number made of 48 random bits (Box and Muller).
LINNET_HOST_DEVICE inline float GaussianFrom(uint64_t bits) {
  const float radius = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
  const float turn = static_cast<float>(bits & 0xffffff) * 0x1p-24F;
  return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi_v<float> * turn);
}

/// A counter-based generator. The standard distributions differ between libraries; these do not.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(RandomBits(seed, 0)) {}

  uint64_t Bits() { return RandomBits(seed_, counter_++); }
  /// In [low, high).
  double Uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }
  /// In [0, count).
  int Below(int count) { return static_cast<int>(Bits() % static_cast<uint64_t>(count)); }
  float Gaussian() { return GaussianFrom(Bits()); }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (int left = static_cast<int>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[Below(left)]);
    }
  }

 private:
  uint64_t seed_;
  uint64_t counter_ = 0;
};

}  // namespace linnet
