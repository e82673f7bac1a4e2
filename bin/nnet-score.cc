#include "linnet/app/program.h"
#include "linnet/app/score/score-job.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-score",
                           "Print the word or character error rate (WER, CER), or the errors of "
                           "classes, keywords or segments.\n"
                           "REFERENCE is a corpus, an .rttm file, or lines of a key and its text. "
                           "HYPOTHESIS is nnet-transcribe's output.",
                           "REFERENCE HYPOTHESIS",
                           "--errors=5 --confusions=10 data/test exp/test.hyp"});
  linnet::ScoreJob job;
  job.Register(program);
  program.UseOwnConventions();
  return program.Run(argc, argv, 2, 2, [&](const auto& args) { job.Run(args[0], args[1]); });
}
