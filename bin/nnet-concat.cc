#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/model.h"

int main(int argc, char** argv) {
  using linnet::Model;
  linnet::Program program({"nnet-concat",
                           "Join models end to end, keeping the first's <Frontend> and the last's "
                           "<Symbols>, <Decoder> or <Hybrid>.",
                           "MODEL-IN-1 MODEL-IN-2... MODEL-OUT",
                           "final.feature_transform final.nnet joined.nnet"});
  bool binary = true;
  program.Add("binary", &binary, "Write the model in binary");
  return program.Run(argc, argv, 3, linnet::Program::kUnlimited, [&](const auto& args) {
    Model joined = Model::Read(args.front());
    for (size_t i = 1; i + 1 < args.size(); ++i) {
      Model next = Model::Read(args[i]);
      linnet::AtPosition(args[i], [&] { joined.nnet.Append(std::move(next.nnet)); });
      joined.TakeOutputsOf(next);
    }
    joined.Write(args.back(), binary);
    LINNET_LOG("Wrote {}", args.back());
  });
}
