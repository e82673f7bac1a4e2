#include <fmt/core.h>

#include "linnet/app/bench/benchmark.h"
#include "linnet/app/bench/model-benchmark.h"
#include "linnet/app/program.h"
#include "linnet/base/error.h"
#include "linnet/io/output.h"

int main(int argc, char** argv) {
  linnet::Program program(
      {"nnet-bench",
       "Time standard networks in frames per second, or your own model against real time.",
       "[WORKLOAD...]", "--num-threads=2 gru-train gru-stream"});
  program.AddPrecision(/*trains=*/false);
  program.AddUseGpu("no");
  program.ForbidCpuFallback();
  program.AddNumThreads(1);
  program.UseOwnConventions();
  linnet::ModelBenchmark own;
  own.Register(program);
  return program.Run(argc, argv, 0, linnet::Program::kUnlimited, [&](const auto& args) {
    if (!own.model.empty()) {
      linnet::Require(args.empty(), "found both --model and a workload, expected one of them");
      linnet::PrintToStandardOutput(own.Run());
      return;
    }
    linnet::Require(!program.WasGiven("seconds") && !program.WasGiven("chunk-seconds"),
                    "found --seconds or --chunk-seconds, which need --model");
    const linnet::Precision precision = program.GetPrecision();
    for (const std::string& name : args.empty() ? linnet::WorkloadNames() : args) {
      if (precision == linnet::Precision::kInt8 && linnet::IsTrainingWorkload(name)) continue;
      linnet::PrintToStandardOutput(fmt::format("{:14} linnet-{:11} {:12.0f}\n", name,
                                                NameOf(precision), linnet::MeasureWorkload(name)));
    }
  });
}
