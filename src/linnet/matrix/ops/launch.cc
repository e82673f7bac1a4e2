#include "linnet/matrix/ops/launch.h"

namespace linnet {

void Operation::Refuse(ConstMatrixView view, int rows, int cols, DataType type) const {
  Require(like_.Type() != DataType::kInt32, "{}: found int32, expected float or double", name_);
  throw Error("{}: found a {} x {} {} matrix on {}, expected {} x {} {} on {}", name_,
              view.NumRows(), view.NumCols(), NameOf(view.Type()), view.GetDevice().Name(), rows,
              cols, NameOf(type), like_.GetDevice().Name());
}

}  // namespace linnet
