// Components that are not read from a stored model: from a prototype's line, or from typed values.
#pragma once

#include <map>

#include "linnet/nnet/component.h"

namespace linnet {

struct ComponentSpec {
  std::string_view marker;
  int input_dim;
  int output_dim = 0;  // 0 leaves it to the component.
  std::map<std::string, TaggedValues::Value> options;
  /// By the names that nnet-info shows. The others are drawn from the seed.
  std::map<std::string, ConstMatrixView> parameters;
  uint64_t seed = 0;
  int named_dim = 0;  // The width of the named value that it uses, if any.
};

/// On the CPU.
std::unique_ptr<Component> MakeComponent(const ComponentSpec& spec);

/// From the options that follow a marker on a prototype's line. A size of 0 is unknown.
std::unique_ptr<Component> DrawComponent(const ComponentKind& kind, Reader& line, int input_dim,
                                         int auto_output_dim, const Fields::Start& start);

}  // namespace linnet
