#pragma once

#include "linnet/nnet/components/recurrent-layer.h"
#include "linnet/tensor/recurrent.h"

namespace linnet::nn {

/// One layer's time loops, as one recorded operation. The state has a slice for each direction.
/// `parameters` are the tensors over the weights that the loops read, and keep the layer alive.
Result<Tensor> RunTimeLoops(const components::RecurrentLayer& layer,
                            const std::vector<Tensor>& parameters, const Tensor& rows,
                            const SequenceLayout& layout, const State& state);

}  // namespace linnet::nn
