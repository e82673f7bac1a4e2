#include "linnet/app/lm-job.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-lm",
       "Build an n-gram language model with modified Kneser-Ney smoothing, or convert one between "
       "ARPA and a compact form that loads at once.\n"
       "A text is a sentence on each line, a corpus, or ark:FILE for lines that start with a key.",
       "TEXT-OR-LM [LM-OUT]", "--order=3 --perplexity=data/dev data/train exp/words.lm"});
  linnet::LmJob job;
  job.Register(program);
  program.UseOwnConventions();
  return program.Run(argc, argv, 1, 2, [&](const auto& args) {
    if (args.size() == 1 && !job.Measures()) throw linnet::Program::WrongArgumentCount();
    job.Run(program, args[0], args.size() == 2 ? std::optional(args[1]) : std::nullopt);
  });
}
