#include "linnet/app/arguments.h"
#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/interop/formats.h"
#include "linnet/interop/hub/import.h"
#include "linnet/interop/onnx/onnx.h"
#include "linnet/interop/state-dict.h"
#include "linnet/io/model-name.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-export",
       "Write a model as an .onnx graph, or as a PyTorch state_dict in .safetensors.\n"
       "Whisper becomes a Hugging Face folder.",
       "MODEL-IN FILE-OR-FOLDER", "--streaming final.nnet final.onnx"});
  bool streaming = false;
  std::string names;
  program.Add("streaming", &streaming, "Give a graph its state as inputs and outputs");
  program.Add("names", &names, "Prefixes for a state_dict's modules, such as rnn,fc");
  program.UseOwnConventions();
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Input input(linnet::ModelPath(args[0]));
    const auto stored = linnet::ModelFile::ReadStored(input);
    linnet::RefuseReplacing(stored.weights_path, args[1]);
    const linnet::Model& model = stored.model;
    linnet::Require(!model.transducer, "{}: found a transducer, which cannot be exported", args[0]);
    if (model.decoder) {
      linnet::Require(
          !streaming && names.empty() && !args[1].ends_with(".onnx") &&
              !args[1].ends_with(".safetensors"),
          "{} has a <Decoder>, so it is written as a Hugging Face folder, with no options",
          args[0]);
      linnet::ExportHuggingFace(model, args[1]);
      LINNET_LOG("Wrote {}", args[1]);
      return;
    }
    const bool onnx = linnet::NamesOnnx(args[1]);
    linnet::Require(onnx ? names.empty() : !streaming,
                    "--streaming is for .onnx, and --names for .safetensors");
    if (onnx) {
      linnet::ExportOnnx(model, streaming, args[1]);
      LINNET_LOG("Wrote {}", args[1]);
    } else {
      const linnet::Safetensors file =
          linnet::ExportStateDict(model.nnet, linnet::Split(names, ","));
      file.Write(args[1]);
      LINNET_LOG("Wrote {}, with the layers {}", args[1], file.metadata.at(linnet::kLayersKey));
    }
  });
}
