// Recurrent components as ONNX's RNN, GRU and LSTM where those fit, and otherwise as a Scan.
#include "linnet/interop/onnx/export/graph-writer.h"
#include "linnet/nnet/components/recurrent-layer.h"
#include "linnet/nnet/contents.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using Name = GraphWriter::Name;
using Kind = Cell::Kind;

/// The ids of one direction's weights. Those that it lacks are undefined.
struct DirectionWeights {
  DirectionWeights(const RecurrentWeights& weights, WeightTable& table) {
    const auto ids = [&](const Parameter& parameter) {
      return parameter.Empty() ? Tensor() : table.IdsOf(parameter.Value());
    };
    input = ids(weights.input);
    if (!weights.static_input.Empty()) input = Cat({input, ids(weights.static_input)}, 1);
    recurrent = ids(weights.recurrent);
    if (!weights.candidate.Empty()) recurrent = Cat({recurrent, ids(weights.candidate)});
    peepholes = ids(weights.peepholes);
    projection = ids(weights.projection);
    if (!weights.input_bias.Empty()) input_bias = ids(weights.input_bias)[0];
    if (!weights.recurrent_bias.Empty()) recurrent_bias = ids(weights.recurrent_bias)[0];
  }

  /// `bias` is one of the two.
  Tensor OrZeros(const Tensor& bias) const {
    return bias.Defined() ? bias : Tensor::Zeros({input.Size(0)}, DType::kInt64, Device::Cpu());
  }

  Tensor input, recurrent, peepholes, projection, input_bias, recurrent_bias;
};

/// ONNX's gates are i, o, f, g and z, r, n. ASLP's z is 1 minus ONNX's, so its sum is negated.
Tensor InOnnxOrder(const Cell& cell, const Tensor& rows) {
  const std::vector<Tensor> gate = rows.Chunk(cell.NumGates());
  switch (cell.kind) {
    case Kind::kLstm: return Cat({gate[0], gate[3], gate[1], gate[2]});
    case Kind::kGru:
    case Kind::kNnet0Gru: return Cat({gate[1], gate[0], gate[2]});
    case Kind::kAslpGru: return Cat({-gate[0], gate[1], gate[2]});
    default: return rows;
  }
}

std::string OperationFor(const Cell& cell) {
  if (cell.CarriesState()) return "LSTM";
  return cell.NumGates() == 3 ? "GRU" : "RNN";
}

Name BuiltIn(NetworkWriter& g, const Cell& cell, const std::vector<DirectionWeights>& directions,
             const Name& x) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> recurrents;
  std::vector<Tensor> biases;
  for (const DirectionWeights& weights : directions) {
    inputs.push_back(InOnnxOrder(cell, weights.input));
    recurrents.push_back(InOnnxOrder(cell, weights.recurrent));
    biases.push_back(Cat({InOnnxOrder(cell, weights.OrZeros(weights.input_bias)),
                          InOnnxOrder(cell, weights.OrZeros(weights.recurrent_bias))}));
  }
  const auto units = static_cast<int>(recurrents[0].Size(1));
  GraphWriter::Attributes attributes = {
      {"hidden_size", units}, {"direction", directions.size() == 2 ? "bidirectional" : "forward"}};
  if (cell.kind == Kind::kGru) attributes.emplace_back("linear_before_reset", 1);
  if (cell.kind == Kind::kRelu)
    attributes.emplace_back("activations", std::vector<std::string>(directions.size(), "Relu"));
  std::vector<Name> operands = {x, g.Weights(Stack(inputs)), g.Weights(Stack(recurrents)),
                                g.Weights(Stack(biases))};
  std::vector<NetworkWriter::State> states;
  if (g.streaming) {
    states.push_back(g.NewState(1, units));
    if (cell.CarriesState()) states.push_back(g.NewState(1, units));
    operands.emplace_back();  // No sequence lengths.
    for (const NetworkWriter::State& state : states) operands.push_back(state.value);
  }
  const std::vector<Name> results =
      g.Node(OperationFor(cell), operands, attributes, 1 + static_cast<int>(states.size()));
  for (size_t index = 0; index < states.size(); ++index)
    g.PassOn(states[index], results[index + 1]);
  return g("Reshape", {g("Transpose", {results[0]}, {{"perm", Sizes{0, 2, 1, 3}}}),
                       g.Ints({0, 0, std::ssize(directions) * units})});
}

/// From h, c and a frame's input products, to h, c and the frame's output. Its weights lie in the
/// `outer` graph, with all the others.
onnx::GraphProto LstmStep(NetworkWriter& outer, const std::string& name, const Cell& cell,
                          const DirectionWeights& weights) {
  const int64_t cells = weights.input.Size(0) / 4;
  const Sizes h_shape = {GraphWriter::kBatch, weights.recurrent.Size(1)};
  const Sizes c_shape = {GraphWriter::kBatch, cells};
  GraphWriter g(name);
  const Name h = g.Input(name + "/h", h_shape);
  const Name old = g.Input(name + "/c", c_shape);
  const auto times = [&](const Name& values, const Tensor& matrix) {
    return g("MatMul", {values, outer.Weights(matrix.Transpose())});
  };
  const Name products = g.Input(name + "/x", {GraphWriter::kBatch, 4 * cells});
  const Name sums = g("Add", {products, times(h, weights.recurrent)});
  const auto sum = [&](int block) { return g.Slice(sums, 1, block * cells, (block + 1) * cells); };
  // Kaldi's blocks are g, i, f, o, and PyTorch's i, f, g, o. Peepholes are in the order i, f, o.
  const bool has_peepholes = cell.kind == Kind::kPeepholeLstm;
  const int candidate_block = has_peepholes ? 0 : 2;
  const auto gate_blocks = has_peepholes ? std::array{1, 2, 3} : std::array{0, 1, 3};
  const auto gate = [&](int index, const Name& state) {
    Name total = sum(gate_blocks[index]);
    if (has_peepholes)
      total = g("Add", {total, g("Mul", {state, outer.Weights(weights.peepholes[index])})});
    return g("Sigmoid", {total});
  };
  const Name written = g("Mul", {gate(0, old), g("Tanh", {sum(candidate_block)})});
  const Name kept = g("Mul", {gate(1, old), old});
  Name c = g("Add", {written, kept});
  if (cell.state_clip > 0)
    c = g("Clip", {c, g.Number(-cell.state_clip), g.Number(cell.state_clip)});
  Name out = g("Mul", {gate(2, c), g("Tanh", {c})});
  if (weights.projection.Defined()) out = times(out, weights.projection);
  g.Output(out, name + "/next_h", h_shape);
  g.Output(c, name + "/next_c", c_shape);
  g.Output(out, name + "/y", h_shape);
  return g.graph;
}

Name Scanned(NetworkWriter& g, const Cell& cell, const DirectionWeights& weights, int backward,
             const Name& x) {
  std::vector<Name> biases;
  for (const Tensor& bias : {weights.input_bias, weights.recurrent_bias}) {
    if (bias.Defined()) biases.push_back(g.Weights(bias));
  }
  Name products = g.Affine(x, weights.input);
  if (!biases.empty())
    products = g("Add", {products, biases.size() == 1 ? biases[0] : g("Add", biases)});
  const auto h = g.NewState(1, weights.recurrent.Size(1));
  const auto c = g.NewState(1, weights.input.Size(0) / 4);
  const Name first = g.Ints({0});
  const std::vector<Name> results =
      g.Node("Scan", {g("Squeeze", {h.value, first}), g("Squeeze", {c.value, first}), products},
             {{"body", LstmStep(g, products + "/step", cell, weights)},
              {"num_scan_inputs", 1},
              {"scan_input_directions", Sizes{backward}},
              {"scan_output_directions", Sizes{backward}}},
             3);
  if (g.streaming) {
    g.PassOn(h, g("Unsqueeze", {results[0], first}));
    g.PassOn(c, g("Unsqueeze", {results[1], first}));
  }
  return results[2];
}

}  // namespace

Name NetworkWriter::Recurrent(const Component& component, const Name& x) {
  const auto& layer = dynamic_cast<const components::RecurrentLayer&>(component);
  const Cell cell = layer.CellFor({});
  std::vector<DirectionWeights> directions;
  directions.reserve(layer.NumDirections());
  for (int d = 0; d < layer.NumDirections(); ++d)
    directions.emplace_back(layer.Weights(d), weights);
  std::vector<Name> parts;
  if (cell.kind == Kind::kPeepholeLstm || directions[0].projection.Defined()) {
    for (int d = 0; d < layer.NumDirections(); ++d)
      parts.push_back(Scanned(*this, cell, directions[d], /*backward=*/d, x));
    return parts.size() == 1 ? parts[0] : Concat(parts, 2);
  }
  Name hidden = BuiltIn(*this, cell, directions, x);
  const ComponentContents contents(component);
  const int width = contents.Get<int>("<HiddenDim>");
  if (width == 0) return hidden;
  for (int d = 0; d < layer.NumDirections(); ++d) {
    const auto stage = [&](const std::string& name) {
      const auto found = contents.matrices.find(d == 0 ? name : name + "_reverse");
      return found != contents.matrices.end() ? weights.IdsOf(found->second) : Tensor();
    };
    parts.push_back(
        Affine(Slice(hidden, 2, d * width, (d + 1) * width), stage("weight_ho"), stage("bias_ho")));
  }
  return (*this)("Tanh", {Concat(parts, 2)});
}

}  // namespace linnet
