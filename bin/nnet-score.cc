#include "linnet/app/program.h"
#include "linnet/app/score-job.h"
#include "linnet/io/output.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-score",
       "Print the word or character error rate. Both files hold lines of a key and its text.",
       "REFERENCE HYPOTHESIS", "--units=characters data/test/text exp/test.hyp"});
  std::string units = "words";
  int examples = 0;
  program.AddChoice("units", &units, {"words", "characters"},
                    "What to count; spaces count as characters");
  program.Add("examples", &examples, "Print this many pairs first", linnet::Options::kNotNegative);
  program.QuietByDefault();
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::PrintToStandardOutput(
        linnet::ScoreReport(args[0], args[1], units == "characters", examples));
  });
}
