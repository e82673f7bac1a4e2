#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/model.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-initialize", "Draw a model at random from a prototype.",
                           "PROTOTYPE MODEL-OUT", "--seed=1 conf/nnet.proto start.nnet"});
  bool binary = true;
  int seed = 777;
  program.Add("binary", &binary, "Write the model in binary");
  program.Add("seed", &seed, "Seed of the random values");
  program.SetDefaultVerbosity(1);
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Model::Init(args[0], seed).Write(args[1], binary);
    LINNET_LOG("Wrote {}", args[1]);
  });
}
