#include "linnet/app/program.h"
#include "linnet/app/train/train-job.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-train",
       "Train a network on a data folder, and write EXP-DIR/final.nnet. The same command resumes.\n"
       "DATA-DIR is Kaldi's, LibriSpeech, Common Voice, a Hugging Face audiofolder, a NeMo "
       "manifest, or audio\n"
       "files with a .txt or .rttm beside each, or in a subfolder for each label.",
       "PROTOTYPE-OR-MODEL DATA-DIR EXP-DIR",
       "--config=conf/train.conf conf/nnet.proto data/train exp"});
  linnet::TrainJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/true);
  program.AddUseGpu("optional");
  program.AddNumThreads(linnet::Program::kAllCores);
  program.UseOwnConventions();
  return program.Run(argc, argv, 3, 3,
                     [&](const auto& args) { job.Run(program, args[0], args[1], args[2]); });
}
