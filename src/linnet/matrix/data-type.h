#pragma once

#include <cstdint>
#include <type_traits>

namespace linnet {

/// Arithmetic takes kFloat and kDouble; kInt32 holds indices.
enum class DataType : uint8_t { kFloat, kDouble, kInt32 };

template <typename T>
consteval DataType TypeOf() {
  if (std::is_same_v<T, float>) return DataType::kFloat;
  if (std::is_same_v<T, double>) return DataType::kDouble;
  if (std::is_same_v<T, int32_t>) return DataType::kInt32;
  throw "a matrix holds float, double or int32_t";
}

constexpr int SizeOf(DataType type) { return type == DataType::kDouble ? 8 : 4; }

constexpr const char* NameOf(DataType type) {
  if (type == DataType::kInt32) return "int32";
  return type == DataType::kFloat ? "float" : "double";
}

}  // namespace linnet
