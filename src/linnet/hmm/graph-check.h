// Whether a decoding graph was made for a model. The graph's file does not say, and with another
// model's transition-ids a search would run and give wrong words.
#pragma once

#include "linnet/hmm/decoding-graph.h"
#include "linnet/model/hybrid.h"

namespace linnet {

/// Throws unless the arcs lead through the model's HMMs, state after state.
void CheckGraphFollowsHmms(const DecodingGraph& graph, const Hybrid& hybrid);

// These check the files that utils/mkgraph.sh leaves beside the graph.

void CheckNumPdfsFile(Input& num_pdfs, const Hybrid& hybrid);
void CheckPhonesFile(Input& phones, const Hybrid& hybrid);

}  // namespace linnet
