#pragma once

#include "linnet/model/model.h"
#include "linnet/tensor/network.h"

namespace linnet {

/// Between the public handle and the model behind it.
struct NetworkAccess {
  static Network Wrap(Model model);
  static const Model& ModelOf(const Network& network);
};

}  // namespace linnet
