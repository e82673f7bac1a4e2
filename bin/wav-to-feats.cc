#include "linnet/app/features-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"wav-to-feats",
       "Compute Kaldi's filter-bank or MFCC features, spectra, or frames of samples.",
       "AUDIO-RSPECIFIER FEATURES-WSPECIFIER",
       "--type=mfcc --sample-frequency=8000 scp:wav.scp ark,scp:feats.ark,feats.scp"});
  linnet::FeaturesJob job;
  job.Register(program);
  program.UseOwnConventions();
  program.AllowPipesByDefault();
  return program.Run(argc, argv, 2, 2,
                     [&](const auto& args) { job.Run(program, args[0], args[1]); });
}
