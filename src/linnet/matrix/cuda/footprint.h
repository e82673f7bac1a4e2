// Which memory a command uses, and so what may move ahead of it.
#pragma once

#include <vector>

#include "linnet/matrix/cuda/commands.h"

namespace linnet::cuda {

using Footprint = std::vector<Access>;

/// A command that does not list its memory counts as writing all there is.
Footprint FootprintOf(const Command& command);
/// Rows of `size` bytes for each element, `stride` elements apart.
Access RowsAt(const void* data, int64_t stride, int rows, int64_t cols, int size, bool writes);

/// Whether the order of the two can change a result.
bool Conflict(const Footprint& footprint, const Access& access);

}  // namespace linnet::cuda
