#pragma once

#include "linnet/app/train/training-set-up.h"

namespace linnet {

/// Decides which of the utterances that were read are trained on and which validate, and notes
/// their keys in the set-up. A stopped run keeps the split that its checkpoint names. Otherwise a
/// share is held out, unless there is a second listing, which is the validation set.
void SplitForValidation(const SetUpOptions& options, const std::vector<DataListing>& listings,
                        TrainingSetUp& set_up);

}  // namespace linnet
