// Prints the seconds that ONNX Runtime takes for one call of a graph, on one thread.
//
//   time-graph GRAPH SHAPE...
//
// Each SHAPE, such as "1 576", is for the next input of floats. Any other input is a sample rate.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <vector>

namespace {

Ort::Value Floats(const char* sizes, OrtAllocator* allocator) {
  std::istringstream text(sizes);
  const std::vector<int64_t> shape(std::istream_iterator<int64_t>(text), {});
  auto tensor = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
  std::fill_n(tensor.GetTensorMutableData<float>(),
              tensor.GetTensorTypeAndShapeInfo().GetElementCount(), 0.1F);
  return tensor;
}

Ort::Value SampleRate(OrtAllocator* allocator) {
  auto tensor = Ort::Value::CreateTensor<int64_t>(allocator, nullptr, 0);
  *tensor.GetTensorMutableData<int64_t>() = 16000;
  return tensor;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(environment, argv[1], options);
  Ort::AllocatorWithDefaultOptions allocator;

  std::vector<const char*> input_names;
  std::vector<const char*> output_names;
  std::vector<Ort::Value> inputs;
  char** next_shape = argv + 2;
  for (size_t index = 0; index < session.GetInputCount(); ++index) {
    input_names.push_back(session.GetInputNameAllocated(index, allocator).release());
    const auto type = session.GetInputTypeInfo(index).GetTensorTypeAndShapeInfo().GetElementType();
    const bool has_floats = type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
    inputs.push_back(has_floats ? Floats(*next_shape++, allocator) : SampleRate(allocator));
  }
  for (size_t index = 0; index < session.GetOutputCount(); ++index)
    output_names.push_back(session.GetOutputNameAllocated(index, allocator).release());
  // Later calls write into these, as a careful user's would.
  const Ort::RunOptions run;
  auto outputs = session.Run(run, input_names.data(), inputs.data(), inputs.size(),
                             output_names.data(), output_names.size());

  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 4; ++round) {
    const auto start = Clock::now();
    int calls = 0;
    for (; Clock::now() - start < std::chrono::milliseconds(150); ++calls)
      session.Run(run, input_names.data(), inputs.data(), inputs.size(), output_names.data(),
                  outputs.data(), outputs.size());
    best = std::min<std::chrono::duration<double>>(best, (Clock::now() - start) / calls);
  }
  std::printf("%g\n", best.count());
}
