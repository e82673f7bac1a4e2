#include "linnet/interop/onnx/import/export-check.h"

#include <algorithm>
#include <numeric>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/self-check.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

/// Runs an exported graph as its users would, with a batch of one.
class ExportedGraph {
 public:
  ExportedGraph(const onnx::ModelProto& model, const std::filesystem::path& folder)
      : walker_(model, folder, /*drop_peak_floor=*/false) {
    const onnx::GraphProto& graph = model.graph();
    Require(graph.output_size() > 0, "the graph has no output");
    outputs_ = {graph.output(0).name()};
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (!input.name().starts_with("state_")) continue;
      const auto& axes = input.type().tensor_type().shape().dim();
      Require(axes.size() == 3, "expected three axes for the input {}", Quoted(input.name()));
      // A state whose number of rows is open starts with none.
      state_shapes_.emplace_back(input.name(), Sizes{axes[0].dim_value(), 1, axes[2].dim_value()});
      outputs_.push_back("next_" + input.name());
    }
  }

  bool HasState() const { return !state_shapes_.empty(); }

  /// Takes and gives (frames, features). `chunks` are the numbers of frames in each call.
  Tensor Run(const Tensor& frames, const Sizes& chunks) {
    GraphWalker::Named inputs;
    for (const auto& [name, shape] : state_shapes_)
      inputs[name].tensor = Tensor::Zeros(Bounded(shape), DType::kFloat32, Device::Cpu());
    std::vector<Tensor> results;
    int64_t done = 0;
    for (const int64_t size : chunks) {
      inputs["input"].tensor = frames.Narrow(0, done, size).Unsqueeze(1);
      done += size;
      inputs["last"].tensor = Tensor::Of(done == frames.Size(0), Device::Cpu()).View({1});
      const GraphValues outputs = walker_.Evaluate(inputs, outputs_);
      results.push_back(outputs[0].tensor.Squeeze(1));
      for (size_t index = 0; index < state_shapes_.size(); ++index)
        inputs[state_shapes_[index].first] = outputs[index + 1];
    }
    return Cat(results);
  }

 private:
  GraphWalker walker_;
  std::vector<std::pair<std::string, Sizes>> state_shapes_;
  std::vector<std::string> outputs_;  // The result, and then each next state.
};

/// The fewest frames from which each component makes this many rows, unless it pools them.
int64_t FramesForRows(const Nnet& nnet, int64_t rows) {
  int64_t frames = rows;
  for (int index = 1; index <= nnet.NumComponents(); ++index) {
    const FrameMap map = nnet.GetLinks().MapBefore(index);
    frames = std::max(frames, map.FramesFor(map.pooled ? 1 : rows));
  }
  return frames;
}

/// Three chunks of different sizes, each of which completes an output of every component.
Sizes ChunksFor(const Nnet& nnet, int64_t rows) {
  int64_t look_ahead = 0;
  int64_t stride = 1;
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const int64_t future = nnet.GetComponent(index).GetContext().future;
    look_ahead += CountElements(Bounded({future, nnet.GetLinks().MapBefore(index).stride}));
    stride = std::max(stride, nnet.GetLinks().MapBefore(index + 1).stride);
  }
  return {FramesForRows(nnet, rows) + look_ahead, stride, (rows / 2 + 1) * stride + 1};
}

double CompareInChunks(const Nnet& nnet, ExportedGraph& graph, const Sizes& chunks) {
  const int64_t frames = std::accumulate(chunks.begin(), chunks.end(), int64_t{0});
  const Tensor noise = NoiseFrames(frames, nnet.InputDim(), 1);
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const int64_t rows = nnet.GetLinks().MapBefore(index + 1).Rows(frames);
    Bounded({rows, nnet.GetComponent(index).OutputDim()});
  }
  // Logarithms and roots may need an input that is positive, or small.
  Tensor input;
  Tensor expected;
  for (const Tensor& candidate : {noise, noise.Abs(), noise.Abs() / 100}) {
    input = candidate;
    expected = graph.Run(input, chunks);
    if (AllFinite(expected)) break;
  }
  const Tensor found = TensorFrom(nnet.Forward(input.AsMatrix()).View());
  return CheckedDifference(found, expected, frames, /*in_chunks=*/chunks.size() > 1);
}

double CompareAtTwoLengths(const Nnet& nnet, ExportedGraph& graph, int64_t rows) {
  // One frame more than whole rows need leaves a stride something to drop.
  const Sizes longer =
      graph.HasState() ? ChunksFor(nnet, rows) : Sizes{FramesForRows(nnet, rows + rows / 2) + 1};
  const double at_longer = CompareInChunks(nnet, graph, longer);
  return std::max(at_longer, CompareInChunks(nnet, graph, {FramesForRows(nnet, rows)}));
}

}  // namespace

double CheckAgainstExport(const Nnet& nnet, const onnx::ModelProto& model,
                          const std::filesystem::path& folder) {
  constexpr int64_t kUsualRows = 24;
  Require(!nnet.Empty(), "the network has no components");
  ExportedGraph graph(model, folder);
  for (int64_t rows = kUsualRows;; rows /= 2) {
    try {
      return CompareAtTwoLengths(nnet, graph, rows);
    } catch (const ExampleTooLarge&) {
      if (rows == 1) throw;
    }
  }
}

}  // namespace linnet
