#include "linnet/app/program.h"
#include "linnet/model/info.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-info",
                           "Print a model's components, options and weight statistics.", "MODEL",
                           "final.nnet"});
  return program.Run(argc, argv, 1, 1, [](const auto& args) {
    linnet::PrintToStandardOutput(linnet::Info(linnet::Model::Read(args[0])));
  });
}
