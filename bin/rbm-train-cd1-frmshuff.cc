#include "linnet/app/kaldi/rbm-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program({"rbm-train-cd1-frmshuff",
                           "Train a restricted Boltzmann machine by contrastive divergence.",
                           "RBM-IN FEATURES-RSPECIFIER RBM-OUT", "1.rbm.init scp:feats.scp 1.rbm"});
  linnet::RbmJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/true);
  program.AddUseGpu("yes");
  program.AddNumThreads(1);
  return program.Run(argc, argv, 3, 3,
                     [&](const auto& args) { job.Run(args[0], args[1], args[2]); });
}
