#include "linnet/app/kaldi/forward-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-forward", "Run features through a model, or audio if it has a <Frontend>.",
       "MODEL FEATURES-RSPECIFIER FEATURES-WSPECIFIER", "final.nnet scp:feats.scp ark,t:-"});
  linnet::ForwardJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.AddNumThreads(1);
  return program.Run(argc, argv, 3, 3,
                     [&](const auto& args) { job.Run(args[0], args[1], args[2]); });
}
