#include "linnet/app/program.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/log.h"
#include "linnet/model/edit.h"
#include "linnet/model/full/model-writer.h"
#include "linnet/model/model.h"

namespace {

void WriteInt8(const linnet::Model& model, const std::string& path, const std::string& audio_path) {
  std::optional<linnet::Audio> audio;
  if (!audio_path.empty()) audio = linnet::ReadAudioFile(audio_path);
  linnet::Output output(path);
  const linnet::QuantizationReport report = linnet::WriteInt8Model(model, output, audio);
  output.CloseDurably();
  if (report.difference) {
    LINNET_LOG(
        "Of {} large matrices, {} need fp16. The outputs differ by {:.1f}% (RMS), on loud and "
        "quiet {}",
        report.matrices, report.in_fp16, 100 * *report.difference,
        audio ? "audio" : "synthetic speech");
  } else if (report.matrices > 0) {
    LINNET_LOG("The effect of int8 is not measured, as the model gives no outputs for audio");
  }
}

}  // namespace

int main(int argc, char** argv) {
  using linnet::Options;
  linnet::Program program({"nnet-copy", "Copy a model, between text and binary or with changes.",
                           "MODEL-IN MODEL-OUT", "--binary=false final.nnet final.txt"});
  bool binary = true;
  int remove_first = 0;
  int remove_last = 0;
  float dropout_rate = -1;
  std::string branch;
  std::string calibration_audio;
  std::string precision = "fp32";
  program.Add("binary", &binary, "Write the model in binary");
  program.AddChoice("precision", &precision, {"fp32", "fp16", "int8"},
                    "Precision to store the large matrices in (quantisation)");
  program.Add("calibration-audio", &calibration_audio,
              "For int8: a recording on which to find the matrices that need more bits");
  program.Add("from-parallel-component", &branch,
              "Keep only branch N of the first <ParallelComponent>, or C:N of component C");
  program.Add("remove-first-components", &remove_first, "Remove this many from the start",
              Options::kNotNegative);
  program.Add("remove-last-components", &remove_last, "Remove this many from the end",
              Options::kNotNegative);
  program.Add("remove-first-layers", &remove_first, "Old name of --remove-first-components",
              Options::kNotNegative);
  program.Add("remove-last-layers", &remove_last, "Old name of --remove-last-components",
              Options::kNotNegative);
  program.Add("dropout-rate", &dropout_rate, "Set the rate of every <Dropout>; -1 keeps them");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    const bool in_int8 = binary && precision == "int8";
    linnet::Require(in_int8 || calibration_audio.empty(),
                    "--calibration-audio needs --precision=int8 and a binary file");
    linnet::Model model = linnet::Model::Read(args[0]);
    linnet::Nnet& nnet = model.nnet;
    if (!branch.empty())
      nnet = linnet::WithContext("--from-parallel-component",
                                 [&] { return linnet::ParallelBranch(nnet, branch); });
    nnet.Remove(0, remove_first);
    nnet.Remove(nnet.NumComponents() - remove_last, remove_last);
    if (dropout_rate != -1) linnet::SetDropoutRate(nnet, dropout_rate);
    if (in_int8) {
      WriteInt8(model, args[1], calibration_audio);
    } else {
      model.Write(args[1], binary, linnet::ParsePrecision(precision));
    }
    LINNET_LOG("Wrote {}", args[1]);
  });
}
