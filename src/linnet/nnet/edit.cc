#include "linnet/nnet/edit.h"

namespace linnet {

void SetDropoutRate(Nnet& nnet, float rate) {
  nnet.ForEachComponent(
      [rate](Component& component) { component.SetOption("<DropoutRate>", rate); });
}

}  // namespace linnet
