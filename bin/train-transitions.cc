#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/hmm/transition-model.h"

int main(int argc, char** argv) {
  using linnet::TransitionModel;
  linnet::Program program({"train-transitions",
                           "Estimate an HMM's transition probabilities from alignments.",
                           "TRANSITION-MODEL-IN ALIGNMENTS-RSPECIFIER TRANSITION-MODEL-OUT",
                           "0.mdl ark:ali.ark final.mdl"});
  bool binary = true;
  TransitionModel::EstimateOptions options;
  program.Add("binary", &binary, "Write the model in binary");
  program.Add("transition-floor", &options.floor, "Least probability", linnet::Options::kFraction);
  program.Add("transition-min-count", &options.min_count,
              "States that are used less keep their probabilities");
  program.Add("share-for-pdfs", &options.share_for_pdfs,
              "Pool the counts of states that have the same pdf");
  return program.Run(argc, argv, 3, 3, [&](const auto& args) {
    TransitionModel model = TransitionModel::Read(args[0]);
    const int changed = model.Estimate(model.CountIds(args[1]), options);
    model.Write(args[2], binary);
    LINNET_LOG("Estimated the transitions of {} states, and wrote {}", changed, args[2]);
  });
}
