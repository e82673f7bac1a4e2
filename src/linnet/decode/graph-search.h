#pragma once

#include "linnet/decode/graph-plan.h"
#include "linnet/decode/search.h"

namespace linnet {

/// Viterbi's beam search for the best path through a decoding graph. It takes a hybrid model's log
/// posteriors. The plan must outlive it.
std::unique_ptr<Search> NewGraphSearch(const GraphPlan& plan, FrameTimes times);

}  // namespace linnet
