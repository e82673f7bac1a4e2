#include "linnet/interop/onnx/import/recurrent.h"

#include "linnet/base/text.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

int CountDirections(const GraphNode& node) {
  const std::string direction = node.Text("direction", "forward");
  if (direction != "forward" && direction != "bidirectional")
    throw Error("direction: {}", Mismatch(direction, "forward or bidirectional"));
  return direction == "forward" ? 1 : 2;
}

/// Throws unless the activations are the default ones, or a plain RNN's are all ReLU.
bool UsesRelu(const GraphNode& node, int directions) {
  const auto* attribute = node.Attribute("activations");
  if (attribute == nullptr) return false;
  const std::string found =
      ToLower(Join({attribute->strings().begin(), attribute->strings().end()}, " "));
  const auto repeated = [&](const std::string& names) {
    return Join(std::vector(directions, names), " ");
  };
  if (node.Type() == "RNN" && found == repeated("relu")) return true;
  static const std::map<std::string, std::string> defaults = {
      {"RNN", "tanh"}, {"GRU", "sigmoid tanh"}, {"LSTM", "sigmoid tanh tanh"}};
  const std::string usual = repeated(defaults.at(node.Type()));
  if (found != usual) throw Error("activations: {}", Mismatch(found, usual));
  return false;
}

/// The blocks of rows, in the order that lists where each comes from.
Tensor Reordered(const Tensor& rows, const Sizes& blocks) {
  return rows.Reshape({std::ssize(blocks), -1}).IndexSelect(0, blocks).View(rows.Shape());
}

/// From ONNX's i, o, f, g to Kaldi's or PyTorch's order, and from z, r, n to r, z, n.
Sizes GateOrder(const std::string& type, bool peepholes) {
  if (type == "LSTM") return peepholes ? Sizes{3, 0, 2, 1} : Sizes{0, 2, 3, 1};
  return type == "GRU" ? Sizes{1, 0, 2} : Sizes{0};
}

/// Under the names of all three kinds of component; each takes those that it knows.
std::map<std::string, Tensor> ValuesOf(const GraphNode& node, const Tensor& biases,
                                       const Sizes& order, bool peepholes) {
  const int64_t directions = biases.Size(0);
  const int64_t rows = biases.Size(1) / 2;
  const int64_t units = rows / std::ssize(order);
  std::map<std::string, Tensor> values;
  for (int d = 0; d < directions; ++d) {
    const std::string suffix = d == 0 ? "" : "_reverse";
    const std::string side = d == 0 ? "f_" : "b_";
    const std::string prefix = directions == 1 ? "" : side;
    const Tensor input = Reordered(node.inputs[1][d], order);
    const Tensor recurrent = Reordered(node.inputs[2][d], order);
    values["w_x"] = input;
    values[prefix + "w_gifo_x"] = input;
    values["weight_ih" + suffix] = input;
    values[prefix + "w_gifo_r"] = recurrent;
    values["weight_hh" + suffix] = recurrent;
    values["bias_ih" + suffix] = Reordered(biases[d].Narrow(0, 0, rows), order);
    values["bias_hh" + suffix] = Reordered(biases[d].Narrow(0, rows, rows), order);
    values[prefix + "bias"] = values["bias_ih" + suffix] + values["bias_hh" + suffix];
    if (!peepholes) continue;
    values[prefix + "peepholes"] = Reordered(node.inputs[7][d], {0, 2, 1}).View({3, -1});
    values[prefix + "w_r_m"] = OneHot(Tensor::Range(units, Device::Cpu()), units);
  }
  return values;
}

}  // namespace

RecurrentNode::RecurrentNode(const GraphNode& node)
    : node_(node),
      directions_(CountDirections(node)),
      relu_(UsesRelu(node, directions_)),
      units_(node.Required(2).Size(-1)) {
  Require(node.Attribute("clip") == nullptr && node.Int("input_forget", 0) == 0 &&
              node.Int("layout", 0) == 0,
          "Linnet's layers have no clip, input_forget or layout setting");
  const Tensor x = node.Required(0);
  Require(x.Rank() == 3 && x.Size(0) > 0, "expected an input of (frames, batch, features)");
  Require(!node.Optional(4).Defined() || Eq(node.inputs[4], x.Size(0)).All().As<bool>(),
          "it gets sequence lengths that are not its number of frames, and Linnet's layers take "
          "all frames");
  const int64_t rows = std::ssize(GateOrder(node.Type(), false)) * units_;
  biases_ = node.Optional(3).Defined()
                ? node.inputs[3]
                : Tensor::Zeros(Bounded({directions_, 2 * rows}), x.Type(), Device::Cpu());
  Require(node.Required(1).Shape() == Sizes{directions_, rows, x.Size(2)} &&
              node.inputs[2].Shape() == Sizes{directions_, rows, units_} &&
              biases_.Shape() == Sizes{directions_, 2 * rows} && units_ > 0,
          "found weights of shapes {}, {} and {}, expected them for {} inputs and {} units",
          Show(node.inputs[1].Shape()), Show(node.inputs[2].Shape()), Show(biases_.Shape()),
          x.Size(2), units_);
  Bounded({x.Size(0), directions_, x.Size(1), units_});
}

void RecurrentNode::Step(int direction, const Tensor& x, Tensor& output, Tensor& state) const {
  const std::vector<Tensor> biases = biases_[direction].Chunk(2);
  const auto gate = [&](const Tensor& all, int index) {
    return all.Narrow(-1, index * units_, units_);
  };
  const auto fed_back = [&](const Tensor& values) {
    return Matmul(values, node_.inputs[2][direction].Transpose()) + biases[1];
  };
  const Tensor from_input = Matmul(x, node_.inputs[1][direction].Transpose()) + biases[0];
  const Tensor from_output = fed_back(output);
  const Tensor sums = from_input + from_output;
  if (node_.Type() == "RNN") {
    output = relu_ ? sums.Relu() : sums.Tanh();
  } else if (node_.Type() == "GRU") {
    const Tensor update = gate(sums, 0).Sigmoid();
    const Tensor reset = gate(sums, 1).Sigmoid();
    const Tensor recalled = node_.Int("linear_before_reset", 0) != 0
                                ? reset * gate(from_output, 2)
                                : gate(fed_back(reset * output), 2);
    output = (1 - update) * (gate(from_input, 2) + recalled).Tanh() + update * output;
  } else {
    const auto open = [&](int index) {
      const Tensor peepholes = node_.Optional(7);
      const Tensor sum = gate(sums, index);
      return (peepholes.Defined() ? sum + gate(peepholes[direction], index) * state : sum)
          .Sigmoid();
    };
    state = open(2) * state + open(0) * gate(sums, 3).Tanh();
    output = open(1) * state.Tanh();
  }
}

std::vector<Tensor> RecurrentNode::Evaluate() const {
  const Tensor x = node_.inputs[0];
  const Sizes state_shape = {directions_, x.Size(1), units_};
  const auto initial = [&](int index) {
    const Tensor given = node_.Optional(index);
    return given.Defined() ? given.Expand(state_shape).Unbind()
                           : Tensor::Zeros(state_shape, x.Type(), Device::Cpu()).Unbind();
  };
  std::vector<Tensor> outputs = initial(5);
  std::vector<Tensor> states = initial(6);
  std::vector<Tensor> sequences;
  for (int direction = 0; direction < directions_; ++direction) {
    std::vector<Tensor> frames(x.Size(0));
    for (int64_t step = 0; step < x.Size(0); ++step) {
      const int64_t frame = direction == 0 ? step : x.Size(0) - 1 - step;
      Step(direction, x[frame], outputs[direction], states[direction]);
      frames[frame] = outputs[direction];
    }
    sequences.push_back(Stack(frames));
  }
  return {Stack(sequences, 1), Stack(outputs), Stack(states)};
}

DraftLayer RecurrentNode::ToLayer() const {
  const bool lstm = node_.Type() == "LSTM";
  const bool gru = node_.Type() == "GRU";
  const bool peepholes = lstm && node_.Optional(7).Defined() && node_.inputs[7].Any().As<bool>();
  DraftLayer layer{
      .width = directions_ * units_,
      .values = ValuesOf(node_, biases_, GateOrder(node_.Type(), peepholes), peepholes)};
  if (peepholes) {
    layer.marker = directions_ == 1 ? "<LstmProjected>" : "<BlstmProjected>";
    layer.options = {{"<CellDim>", static_cast<int>(units_)}, {"<CellClip>", 0.0F}};
  } else if (gru && node_.Int("linear_before_reset", 0) == 0) {
    Require(directions_ == 1, "Linnet's bidirectional GRU needs linear_before_reset");
    layer.marker = "<GruStreams>";
    layer.options = {{"<CellDim>", static_cast<int>(units_)}};
    layer.values["w_gates_h"] = layer.values["weight_hh"].Narrow(0, 0, 2 * units_);
    layer.values["w_candidate_h"] = layer.values["weight_hh"].Narrow(0, 2 * units_, units_);
  } else {
    static const std::map<std::string, std::string_view> markers = {
        {"RNN", "<Rnn>"}, {"GRU", "<Gru>"}, {"LSTM", "<Lstm>"}};
    layer.marker = markers.at(node_.Type());
    layer.options = {{"<Bidirectional>", directions_ == 2},
                     {"<HasBias>", node_.Optional(3).Defined()}};
    if (relu_) layer.options["<Nonlinearity>"] = std::string("relu");
  }
  return layer;
}

}  // namespace linnet
