#include "linnet/nnet/file/low-precision.h"

#include <algorithm>
#include <array>

namespace linnet {

int FirstProductOnRawFeatures(const Nnet& nnet) {
  constexpr auto kNormalizing =
      std::to_array<std::string_view>({"<LayerNorm>", "<BatchNorm>", "<GroupNorm>"});
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const bool ends_cmvn = component.Marker() == "<Rescale>" && index > 0 &&
                           nnet.GetComponent(index - 1).Marker() == "<AddShift>";
    if (ends_cmvn || std::ranges::count(kNormalizing, component.Marker()) > 0) return -1;
    const auto is_matrix = [](const Parameter* parameter) { return parameter->NumRows() > 1; };
    if (std::ranges::any_of(component.Parameters(), is_matrix)) return index;
  }
  return -1;
}

}  // namespace linnet
