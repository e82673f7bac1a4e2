#pragma once

#include <onnx/onnx_pb.h>

#include <variant>

#include "linnet/interop/onnx/export/weight-table.h"
#include "linnet/nnet/nnet.h"
#include "linnet/tensor/tensor.h"

namespace linnet {

/// Adds nodes to an ONNX graph, and names their results.
class GraphWriter {
 public:
  using Name = std::string;
  using Attribute =
      std::variant<int, float, std::string, Sizes, std::vector<std::string>, onnx::GraphProto>;
  using Attributes = std::vector<std::pair<std::string, Attribute>>;

  /// Sizes that stand for the dynamic axes.
  static constexpr int64_t kFrames = -1;
  static constexpr int64_t kBatch = -2;
  static constexpr int64_t kOutputFrames = -3;  // Of a network that changes their number.
  static constexpr int64_t kAnyRows = -4;       // Of state that grows and shrinks.

  explicit GraphWriter(std::string name) { graph.set_name(std::move(name)); }

  std::vector<Name> Node(const std::string& type, const std::vector<Name>& inputs,
                         const Attributes& attributes, int outputs);
  Name operator()(const std::string& type, const std::vector<Name>& inputs,
                  const Attributes& attributes = {}) {
    return Node(type, inputs, attributes, 1)[0];
  }

  /// For what is no weight. Floating point becomes float32, and the rest int64.
  Name Constant(const Tensor& value);
  Name Number(double value) { return Constant(Tensor::Of(value, Device::Cpu())); }
  Name Ints(const Sizes& values) { return Constant(Tensor::Of(values, Device::Cpu())); }

  /// To the end, if `end` is left out. Negative positions count from the end.
  Name Slice(const Name& x, int axis, int64_t first,
             int64_t end = std::numeric_limits<int64_t>::max());
  Name Concat(const std::vector<Name>& parts, int axis) {
    return (*this)("Concat", parts, {{"axis", axis}});
  }

  Name Input(const Name& name, const Sizes& shape);
  void Output(const Name& value, const Name& name, const Sizes& shape);

  onnx::GraphProto graph;

 protected:
  void AddInitializer(const Name& name, const Tensor& value);
  Name NewName(const std::string& kind) {
    return fmt::format("{}/{}_{}", graph.name(), kind, names_++);
  }

 private:
  int names_ = 0;
};

/// The graph of a whole network, with what passes between the chunks of a stream.
class NetworkWriter : public GraphWriter {
 public:
  /// State of (rows, batch, width): the graph's input when streaming, and otherwise zeros.
  struct State {
    Name value;
    Sizes shape;
  };

  explicit NetworkWriter(bool streaming) : GraphWriter("linnet"), streaming(streaming) {}

  /// These take and give (frames, batch, features).
  Name Network(const Nnet& nnet, Name x);
  Name Recurrent(const Component& component, const Name& x);

  /// An initializer of the weights that have these ids in `weights`.
  Name Weights(const Tensor& ids);
  /// x * matrix^T + bias. Both are given by their ids, and the bias may be undefined.
  Name Affine(const Name& x, const Tensor& matrix, const Tensor& bias = {});

  State NewState(int64_t rows, int64_t width);
  void PassOn(const State& state, const Name& next);
  /// Puts the stream's past frames before these, and passes the latest on.
  Name AfterPast(const State& state, const Name& past, const Name& frames);

  /// Puts these frames after a state that starts with no rows. The caller passes it on.
  std::pair<State, Name> AfterQueue(const Name& frames, int64_t width);
  /// The input that marks a stream's last chunk.
  Name IsLast();

  bool streaming;
  WeightTable weights;

 private:
  Name is_last_;
  int states_ = 0;
};

}  // namespace linnet
