// Prints the seconds that ONNX Runtime takes for one call of a graph whose inputs have fixed sizes.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

int main(int /*argc*/, char** argv) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(environment, argv[1], options);
  Ort::AllocatorWithDefaultOptions allocator;

  std::vector<const char*> input_names;
  std::vector<const char*> output_names;
  std::vector<Ort::Value> inputs;
  for (size_t index = 0; index < session.GetInputCount(); ++index) {
    input_names.push_back(session.GetInputNameAllocated(index, allocator).release());
    const auto shape = session.GetInputTypeInfo(index).GetTensorTypeAndShapeInfo().GetShape();
    Ort::Value& input =
        inputs.emplace_back(Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size()));
    std::fill_n(input.GetTensorMutableData<float>(),
                input.GetTensorTypeAndShapeInfo().GetElementCount(), 0.1F);
  }
  for (size_t index = 0; index < session.GetOutputCount(); ++index)
    output_names.push_back(session.GetOutputNameAllocated(index, allocator).release());
  // Later calls write into these, as a careful user's would.
  const Ort::RunOptions run;
  auto outputs = session.Run(run, input_names.data(), inputs.data(), inputs.size(),
                             output_names.data(), output_names.size());

  constexpr int kCalls = 2000;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCalls; ++call)
      session.Run(run, input_names.data(), inputs.data(), inputs.size(), output_names.data(),
                  outputs.data(), outputs.size());
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%g\n", best.count() / kCalls);
}
