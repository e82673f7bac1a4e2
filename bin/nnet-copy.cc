#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/edit.h"
#include "linnet/model/model.h"

int main(int argc, char** argv) {
  using linnet::Options;
  linnet::Program program({"nnet-copy", "Copy a model, between text and binary or with changes.",
                           "MODEL-IN MODEL-OUT", "--binary=false final.nnet final.txt"});
  bool binary = true;
  int remove_first = 0;
  int remove_last = 0;
  float dropout_rate = -1;
  std::string branch;
  std::string precision = "fp32";
  program.Add("binary", &binary, "Write the model in binary");
  program.AddChoice("precision", &precision, {"fp32", "fp16", "int8"},
                    "Precision to store the large matrices in (quantisation)");
  program.Add("from-parallel-component", &branch,
              "Keep only branch N of the first <ParallelComponent>, or C:N of component C");
  program.Add("remove-first-components", &remove_first, "Remove this many from the start",
              Options::kNotNegative);
  program.Add("remove-last-components", &remove_last, "Remove this many from the end",
              Options::kNotNegative);
  program.Add("remove-first-layers", &remove_first, "Old name of --remove-first-components",
              Options::kNotNegative);
  program.Add("remove-last-layers", &remove_last, "Old name of --remove-last-components",
              Options::kNotNegative);
  program.Add("dropout-rate", &dropout_rate, "Set the rate of every <Dropout>; -1 keeps them");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Model model = linnet::Model::Read(args[0]);
    linnet::Nnet& nnet = model.nnet;
    if (!branch.empty())
      nnet = linnet::WithContext("--from-parallel-component",
                                 [&] { return linnet::ParallelBranch(nnet, branch); });
    nnet.Remove(0, remove_first);
    nnet.Remove(nnet.NumComponents() - remove_last, remove_last);
    if (dropout_rate != -1) linnet::SetDropoutRate(nnet, dropout_rate);
    model.Write(args[1], binary, linnet::ParsePrecision(precision));
    LINNET_LOG("Wrote {}", args[1]);
  });
}
