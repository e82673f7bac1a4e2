#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/base/options.h"
#include "linnet/hmm/decoding-graph.h"
#include "linnet/hmm/name-table.h"
#include "linnet/hmm/pronunciations.h"

namespace linnet {

/// For a hybrid model. The search's defaults are those of Kaldi's steps/nnet/decode.sh.
struct GraphOptions {
  std::string graph;
  std::string words;
  std::string lexicon;
  float acoustic_scale = 0.1F;
  float beam = 13;
  int max_active = 7000;
  int min_active = 200;
  float max_delay = 0;

  void Register(Options& options);
  /// The name of an option that differs from its default, or nothing.
  std::string_view FirstChanged() const;
  /// The seconds after which a word is final, even if the paths still disagree.
  double MaxDelay(bool is_live) const;
};

/// A decoding graph that is known to fit its model, with all else that a search of it needs.
/// Threads may share it.
struct GraphPlan {
  /// Opens a file that the options name, which may be in memory.
  using Opener = FunctionRef<Input(const std::string&)>;

  /// The block must outlive this.
  GraphPlan(const Hybrid& block, const GraphOptions& given, Opener open);

  const Hybrid& hybrid;
  GraphOptions options;  // With the names of the files that were read.
  DecodingGraph graph;
  NameTable words;
  Pronunciations pronunciations;
  std::vector<float> prior_offsets;
};

}  // namespace linnet
