// The changes that nnet-copy and its like make to a network.
#pragma once

#include <string_view>
#include <vector>

#include "linnet/nnet/nnet.h"

namespace linnet {

/// In nested networks too.
void SetDropoutRate(Nnet& nnet, float rate);

/// As in Kaldi, it reaches the branches of a <ParallelComponent> and the bases of a
/// <MultiBasisComponent>, and no other nested network.
void SetLearnRateCoefs(Component& component, float weight_coef, float bias_coef);

/// `which` is "n" for a branch of the first <ParallelComponent>, or "c:n" for one of component c.
Nnet ParallelBranch(Nnet& nnet, std::string_view which);

/// Draws the last layer that has parameters anew, with this many outputs. Only a softmax may follow
/// it, or the sigmoid of a single output.
void ReplaceOutputLayer(Nnet& nnet, int outputs, uint64_t seed);

/// A network of one <LinearTransform>.
Nnet LinearNetwork(ConstMatrixView weights);

/// Writes an <Rbm> as an affine layer, with a sigmoid if its hidden units are binary. Like Kaldi's,
/// the file has no wrapper, options or terminators.
void WriteRbmAsLayers(const Nnet& rbm, std::string_view wxfilename, bool binary);

}  // namespace linnet
