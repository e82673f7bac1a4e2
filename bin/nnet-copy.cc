#include "linnet/app/copy-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-copy", "Copy a model, between text and binary or with changes.",
                           "MODEL-IN MODEL-OUT", "--binary=false final.nnet final.txt"});
  linnet::CopyJob job;
  job.Register(program);
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::CopyJob::RefuseRepeatedEdits({argv, argv + argc});
    job.Run(program, args[0], args[1]);
  });
}
