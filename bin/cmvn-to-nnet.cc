#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/model.h"
#include "linnet/train/normalization.h"

int main(int argc, char** argv) {
  linnet::Program program({"cmvn-to-nnet",
                           "Turn CMVN statistics into layers that standardise the features.",
                           "STATISTICS MODEL-OUT", "global.cmvn cmvn.nnet"});
  bool binary = false;
  linnet::NormalizationOptions options;
  program.Add("binary", &binary, "Write the model in binary");
  program.Add("std-dev", &options.deviation, "Deviation that each feature gets");
  program.Add("var-floor", &options.variance_floor, "Least variance to divide by");
  program.Add("learn-rate-coef", &options.learn_rate_coef, "<LearnRateCoef> of both layers");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Model{linnet::NormalizationLayers(linnet::FeatureStats::Read(args[0]), options)}.Write(
        args[1], binary);
    LINNET_LOG("Wrote {}", args[1]);
  });
}
