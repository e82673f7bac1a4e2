#include "linnet/app/program.h"
#include "linnet/app/transcribe-job.h"
#include "linnet/base/thread-pool.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-transcribe",
       "Turn speech into lines of a key and its text.\n"
       "AUDIO is a file, a table such as scp:wav.scp, or - for a WAV file or raw samples\n"
       "(16-bit, little-endian, one channel) on standard input.",
       "MODEL AUDIO...", "exp/final.nnet hello.wav"});
  int raw_rate = 0;
  program.Add("sample-frequency", &raw_rate, "Rate of raw samples; 0 is the model's",
              linnet::Options::kNotNegative);
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.AddNumThreads(linnet::AvailableCores());
  program.QuietByDefault();
  return program.Run(argc, argv, 2, linnet::Program::kUnlimited, [&](const auto& args) {
    linnet::Transcribe(args[0], std::span(args).subspan(1), raw_rate);
  });
}
