#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/edit.h"
#include "linnet/model/model.h"

int main(int argc, char** argv) {
  linnet::Program program({"rbm-convert-to-nnet",
                           "Turn a restricted Boltzmann machine into ordinary layers.",
                           "RBM-IN MODEL-OUT", "1.rbm 1.dbn"});
  bool binary = true;
  program.Add("binary", &binary, "Write the model in binary");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::WriteRbmAsLayers(linnet::Model::Read(args[0]).nnet, args[1], binary);
    LINNET_LOG("Wrote {}", args[1]);
  });
}
