#include "linnet/decode/greedy.h"

#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {

std::vector<int> BestClasses(ConstMatrixView scores) {
  CuVector<int> best(scores.NumRows(), scores.GetDevice());
  ArgMaxRows(scores, best);
  return ToVector<int>(best);
}

std::vector<int> CollapsePath(std::span<const int> path, int blank) {
  std::vector<int> labels;
  int previous = blank;
  for (const int best : path) {
    if (best != blank && best != previous) labels.push_back(best);
    previous = best;
  }
  return labels;
}

}  // namespace linnet
