#pragma once

#include <cstdint>

namespace linnet {

/// The element types of tensors. Matrices have fewer: see DataType.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kQUInt8,  // Bytes that stand for scale * (byte - zero point).
};

constexpr bool IsFloating(DType type) { return type >= DType::kFloat16 && type <= DType::kFloat64; }

constexpr int SizeOf(DType type) {
  if (type == DType::kInt64 || type == DType::kFloat64) return 8;
  if (type == DType::kInt32 || type == DType::kFloat32) return 4;
  return IsFloating(type) ? 2 : 1;
}

constexpr const char* NameOf(DType type) {
  constexpr const char* kNames[] = {"bool",    "uint8",    "int8",    "int32",   "int64",
                                    "float16", "bfloat16", "float32", "float64", "quint8"};
  return kNames[static_cast<int>(type)];
}

}  // namespace linnet
