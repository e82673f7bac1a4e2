#pragma once

#include <span>
#include <vector>

#include "linnet/matrix/view.h"

namespace linnet {

/// Each row's best class, on the CPU.
std::vector<int> BestClasses(ConstMatrixView scores);

/// The labels that a CTC path spells: repeats merge, then blanks go.
std::vector<int> CollapsePath(std::span<const int> path, int blank = 0);

}  // namespace linnet
