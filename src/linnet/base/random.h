#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace linnet {

/// The `counter`th number of the stream named by `seed` (SplitMix64). It also derives new seeds.
constexpr uint64_t RandomBits(uint64_t seed, uint64_t counter) {
  uint64_t bits = seed + (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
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
  float Gaussian();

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
