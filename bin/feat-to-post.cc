#include "linnet/app/kaldi/posterior-jobs.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program({"feat-to-post", "Turn features into targets for regression.",
                           "FEATURES-RSPECIFIER POSTERIORS-WSPECIFIER",
                           "scp:feats.scp ark:targets.ark"});
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    if (linnet::FeaturesToPosteriors(args[0], args[1]) == 0) program.SetExitStatus(1);
  });
}
