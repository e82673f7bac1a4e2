#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace linnet {

/// How far the operands of float products may be rounded. Sums, stored weights and all other
/// operations stay in fp32.
enum class Precision : uint8_t { kFp32, kTf32, kBf16, kFp16, kInt8 };

inline constexpr std::array<std::string_view, 5> kPrecisionNames = {"fp32", "tf32", "bf16", "fp16",
                                                                    "int8"};

constexpr std::string_view NameOf(Precision precision) {
  return kPrecisionNames[static_cast<int>(precision)];
}

/// Throws unless the name is one of those above.
Precision ParsePrecision(std::string_view name);

}  // namespace linnet
