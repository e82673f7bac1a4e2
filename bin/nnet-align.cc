#include "linnet/app/program.h"
#include "linnet/app/transcribe/transcribe-job.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-align",
       "Forced alignment: find the times of a known transcript's words or symbols.\n"
       "It takes an audio file and a file of its text, or a corpus with transcripts.",
       "MODEL (AUDIO TRANSCRIPT | CORPUS)", "--format=srt exp/final.nnet talk.wav talk.txt"});
  linnet::AlignJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.AddNumThreads(linnet::Program::kAllCores);
  program.UseOwnConventions();
  return program.Run(argc, argv, 2, 3,
                     [&](const auto& args) { job.Run(args[0], std::span(args).subspan(1)); });
}
