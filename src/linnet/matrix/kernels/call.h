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
};

}  // namespace linnet
