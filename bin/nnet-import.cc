#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/interop/formats.h"
#include "linnet/interop/onnx/onnx.h"
#include "linnet/interop/state-dict.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-import", "Make a model of a PyTorch state_dict in .safetensors, or of an .onnx graph.",
       "FILE-IN MODEL-OUT", "--layers=rnn,fc,log-softmax weights.safetensors final.nnet"});
  linnet::StateDictHints hints;
  bool binary = true;
  program.Add("layers", &hints.layers,
              "A state_dict's modules in order, with relu, tanh, sigmoid, softmax, log-softmax or "
              "length-norm among them");
  program.AddChoice("nonlinearity", &hints.nonlinearity, {"tanh", "relu"},
                    "Of a state_dict's plain RNN");
  program.Add("binary", &binary, "Write the model in binary");
  program.QuietByDefault();
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Model model;
    if (linnet::NamesOnnx(args[0])) {
      linnet::Require(hints.layers.empty(),
                      "--layers is for a state_dict; a graph has its own order");
      model.nnet = linnet::ImportOnnx(args[0]);
    } else {
      const auto file = linnet::Safetensors::Read(args[0]);
      model.nnet =
          linnet::AtPosition(args[0], [&] { return linnet::ImportStateDict(file, hints); });
    }
    model.Write(args[1], binary);
    LINNET_LOG("Wrote {} components to {}", model.nnet.NumComponents(), args[1]);
  });
}
