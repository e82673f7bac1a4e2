#include "linnet/app/kaldi/posterior-jobs.h"
#include "linnet/app/program.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"paste-post",
       "Join the targets of several tasks, shifting each one's ids past those before.",
       "LENGTHS-RSPECIFIER SIZES POSTERIORS-RSPECIFIER-1 POSTERIORS-RSPECIFIER-2... "
       "POSTERIORS-WSPECIFIER",
       "ark:lengths.txt 1000:40 ark:pdfs.ark ark:phones.ark ark:both.ark"});
  bool allow_partial = false;
  program.Add("allow-partial", &allow_partial, "Keep utterances that only some of the tables have");
  return program.Run(argc, argv, 5, linnet::Program::kUnlimited, [&](const auto& args) {
    const auto inputs = std::span(args).subspan(2, args.size() - 3);
    if (linnet::PastePosteriors(args[0], args[1], inputs, args.back(), allow_partial) == 0)
      program.SetExitStatus(1);
  });
}
