#pragma once

#include <string>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {

/// Throws unless the name ends in .onnx or .safetensors.
inline bool NamesOnnx(const std::string& path) {
  const std::string lower = ToLower(path);
  if (!lower.ends_with(".onnx") && !lower.ends_with(".safetensors"))
    throw Error("{}", Mismatch(path, "a name that ends in .onnx or .safetensors"));
  return lower.ends_with(".onnx");
}

}  // namespace linnet
