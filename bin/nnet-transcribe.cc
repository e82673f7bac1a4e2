#include "linnet/app/program.h"
#include "linnet/app/transcribe/transcribe-job.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-transcribe",
                           "Turn speech into lines of a key and its text, into subtitles, or into "
                           "keywords or segments.\n"
                           "AUDIO is a file, a corpus, a table such as scp:wav.scp, or - for "
                           "standard input, whose words are\n"
                           "printed as they come. There, data in no known format is raw samples: "
                           "16-bit, little-endian, one channel.",
                           "MODEL AUDIO...", "exp/final.nnet hello.wav"});
  linnet::TranscribeJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.AddNumThreads(linnet::Program::kAllCores);
  program.UseOwnConventions();
  return program.Run(argc, argv, 2, linnet::Program::kUnlimited, [&](const auto& args) {
    job.Run(program, args[0], std::span(args).subspan(1));
  });
}
