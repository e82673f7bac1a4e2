#pragma once

#include "linnet/decode/grammar.h"
#include "linnet/decode/search.h"

namespace linnet {

/// Finds the grammar's best sentence by a Viterbi search. Its misfit is how far its log-probability
/// lies under that of the best free reading, and if that exceeds the tolerance there is no match.
/// The grammar must outlive the search.
std::unique_ptr<Search> NewGrammarSearch(const Grammar& grammar, float tolerance, FrameTimes times);

}  // namespace linnet
