#include "linnet/base/random.h"

#include <cmath>
#include <numbers>

namespace linnet {

float Random::Gaussian() {
  const uint64_t bits = Bits();
  const float radius = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
  const float turn = static_cast<float>(bits & 0xffffff) * 0x1p-24F;
  return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi_v<float> * turn);
}

}  // namespace linnet
