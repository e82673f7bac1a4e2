#pragma once

#include "linnet/matrix/backend.h"

namespace linnet::cpu {

bool BlasIsThreadSafe();

/// The product by OpenBLAS, on the calling thread alone. Threads take turns where they must.
void BlasMultiply(const GeneralProduct& product);

}  // namespace linnet::cpu
