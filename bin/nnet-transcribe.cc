#include "linnet/app/program.h"
#include "linnet/app/transcribe-job.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-transcribe",
       "Turn speech into lines of a key and its text.\n"
       "AUDIO is a file, a table such as scp:wav.scp, or - for a WAV file or raw samples\n"
       "(16-bit, little-endian, one channel) on standard input, whose words are printed as they "
       "come.",
       "MODEL AUDIO...", "exp/final.nnet hello.wav"});
  linnet::TranscribeJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.AddNumThreads(linnet::Program::kAllCores);
  program.QuietByDefault();
  return program.Run(argc, argv, 2, linnet::Program::kUnlimited,
                     [&](const auto& args) { job.Run(args[0], std::span(args).subspan(1)); });
}
