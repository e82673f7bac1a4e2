#pragma once

#include <map>

#include "linnet/tensor/tensor.h"

namespace linnet {

/// The contents of a .safetensors file.
struct Safetensors {
  /// To the CPU, sorted by name.
  static Safetensors Read(const std::string& path);
  void Write(const std::string& path) const;

  std::vector<NamedTensor> tensors;
  std::map<std::string, std::string> metadata;
};

}  // namespace linnet
