#pragma once

#include <map>
#include <string>
#include <vector>

#include "linnet/io/output.h"

namespace linnet {

/// A tensor as a safetensors file has it.
struct RawTensor {
  std::string name;
  std::string_view type;  // Such as F32.
  int element_size;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

void WriteSafetensors(Output& output, std::vector<RawTensor> tensors,
                      const std::map<std::string, std::string>& metadata);

}  // namespace linnet
