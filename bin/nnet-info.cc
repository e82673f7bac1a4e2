#include "linnet/app/info-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-info",
                           "Print a model's components, options and weight statistics.", "MODEL",
                           "--summary final.nnet"});
  linnet::InfoJob job;
  job.Register(program);
  return program.Run(argc, argv, 1, 1, [&](const auto& args) { job.Run(args[0]); });
}
