#pragma once

#include "linnet/matrix/data-type.h"

namespace linnet {

/// One kernel of list.h, to be run for each of `rows` rows of `cols` columns.
struct KernelCall {
  int kernel;
  const void* args;
  DataType type;
  int rows;
  int cols;
  /// The work for each element, as a multiple of a pointwise function's.
  int64_t effort = 1;
};

}  // namespace linnet
