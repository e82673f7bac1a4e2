#pragma once

#include "linnet/matrix/backend.h"

namespace linnet::cpu {

/// The product by OpenBLAS, on the calling thread alone.
void BlasMultiply(const GeneralProduct& product);

}  // namespace linnet::cpu
