#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/io/matrix-io.h"
#include "linnet/model/edit.h"
#include "linnet/model/model.h"

int main(int argc, char** argv) {
  linnet::Program program({"transf-to-nnet", "Turn a matrix into a model of one <LinearTransform>.",
                           "MATRIX MODEL-OUT", "lda.mat lda.nnet"});
  bool binary = false;
  program.Add("binary", &binary, "Write the model in binary");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    const auto matrix = linnet::ReadMatrixFile<float>(args[0]);
    linnet::Model{linnet::AtPosition(args[0], [&] { return linnet::LinearNetwork(matrix); })}.Write(
        args[1], binary);
    LINNET_LOG("Wrote {}", args[1]);
  });
}
