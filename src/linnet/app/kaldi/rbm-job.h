#pragma once

#include <string>

#include "linnet/base/options.h"
#include "linnet/train/kaldi/batches.h"
#include "linnet/train/kaldi/frame-objective.h"
#include "linnet/train/kaldi/rbm-trainer.h"

namespace linnet {

/// rbm-train-cd1-frmshuff: pre-trains one layer, without targets.
struct RbmJob {
  RbmOptions rbm;
  ShuffleOptions shuffle{.minibatch_size = 100};
  ExampleOptions examples{.max_frames = 6000};
  int seed = 777;
  int num_iters = 1;
  int report_frames = FrameObjective::kReportFrames;
  bool binary = false;

  void Register(Options& options);
  void Run(const std::string& model_in, const std::string& features,
           const std::string& model_out) const;
};

}  // namespace linnet
