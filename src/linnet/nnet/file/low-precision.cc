#include "linnet/nnet/file/low-precision.h"

#include <algorithm>

namespace linnet {

int FirstProductOnRawFeatures(const Nnet& nnet) {
  Normalizing before = Normalizing::kNothing;
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const Normalizing own = component.GetTraits().normalizing;
    const bool ends_cmvn = before == Normalizing::kShift && own == Normalizing::kScale;
    if (component.GetTraits().is_embedding) return -1;
    if (ends_cmvn || own == Normalizing::kFully) return -1;
    before = own;
    const auto is_matrix = [](const Parameter* parameter) { return parameter->NumRows() > 1; };
    if (std::ranges::any_of(component.Parameters(), is_matrix)) return index;
  }
  return -1;
}

}  // namespace linnet
