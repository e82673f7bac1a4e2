// The features of a Kaldi system. Its folder does not say how they were made, and another kind of
// the same size would give wrong words with no error. So all that can tell is looked at.
#pragma once

#include "linnet/feat/frontend-options.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

/// The start of the shuffled list of features that a network was trained on.
struct TrainingFeatures {
  /// The path may be empty.
  explicit TrainingFeatures(const std::string& path);

  /// Of the first archive, without its folder. Kaldi's scripts name it for the kind of features.
  std::string ArchiveName() const;

  std::vector<KeyedLine> lines;
};

/// The front end that a config of compute-fbank-feats or compute-mfcc-feats describes. `type` is
/// fbank, mfcc or auto. Throws unless it gives such features as the list's, with `dim` values.
FrontendOptions KaldiFrontend(const std::string& config, const std::string& type,
                              const TrainingFeatures& features, int dim);

/// Reads those features that are still there, for CMVN of live audio to start from. Throws if they
/// cannot have come from this front end.
void AddTypicalValues(const TrainingFeatures& features, FrontendOptions& frontend);

}  // namespace linnet
