#include "linnet/base/text.h"
#include "linnet/interop/onnx/graph-node.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

int CountDirections(const GraphNode& node) {
  const std::string direction =
      node.Attribute("direction") != nullptr ? node.Attribute("direction")->s() : "forward";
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
  const std::string usual = repeated(node.Type() == "RNN"   ? "tanh"
                                     : node.Type() == "GRU" ? "sigmoid tanh"
                                                            : "sigmoid tanh tanh");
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
    const std::string prefix = directions == 1 ? "" : d == 0 ? "f_" : "b_";
    values["w_x"] = values[prefix + "w_gifo_x"] = values["weight_ih" + suffix] =
        Reordered(node.inputs[1][d], order);
    values[prefix + "w_gifo_r"] = values["weight_hh" + suffix] =
        Reordered(node.inputs[2][d], order);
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

int AddRecurrentNode(const GraphNode& node, NnetBuilder& builder) {
  Require(node.Attribute("clip") == nullptr && node.Int("input_forget", 0) == 0 &&
              node.Int("layout", 0) == 0,
          "Linnet's layers have no clip, input_forget or layout setting");
  Require(!node.Optional(4).Defined(),
          "Linnet takes no sequence lengths; export without packed sequences");
  const int directions = CountDirections(node);
  const bool relu = UsesRelu(node, directions);
  const bool lstm = node.Type() == "LSTM";
  const bool gru = node.Type() == "GRU";
  const bool peepholes = lstm && node.Optional(7).Defined() && node.inputs[7].Any().As<bool>();
  const Sizes order = GateOrder(node.Type(), peepholes);
  const int64_t units = node.Required(2).Size(-1);
  const int64_t rows = std::ssize(order) * units;
  const Tensor biases = node.Optional(3).Defined()
                            ? node.inputs[3]
                            : Tensor::Zeros({directions, 2 * rows}, DType::kFloat32, Device::Cpu());
  Require(node.Required(1).Shape() == Sizes{directions, rows, builder.Width()} &&
              node.inputs[2].Shape() == Sizes{directions, rows, units} &&
              biases.Shape() == Sizes{directions, 2 * rows} && units > 0,
          "found weights of shapes {}, {} and {}, expected them for {} inputs and {} units",
          Show(node.inputs[1].Shape()), Show(node.inputs[2].Shape()), Show(biases.Shape()),
          builder.Width(), units);

  std::map<std::string, Tensor> values = ValuesOf(node, biases, order, peepholes);
  if (peepholes) {
    builder.Add(directions == 1 ? "<LstmProjected>" : "<BlstmProjected>", directions * units,
                {{"<CellDim>", static_cast<int>(units)}, {"<CellClip>", 0.0F}}, values);
  } else if (gru && node.Int("linear_before_reset", 0) == 0) {
    Require(directions == 1, "Linnet's bidirectional GRU needs linear_before_reset");
    values["w_gates_h"] = values["weight_hh"].Narrow(0, 0, 2 * units);
    values["w_candidate_h"] = values["weight_hh"].Narrow(0, 2 * units, units);
    builder.Add("<GruStreams>", units, {{"<CellDim>", static_cast<int>(units)}}, values);
  } else {
    NnetBuilder::Options options = {{"<Bidirectional>", directions == 2},
                                    {"<HasBias>", node.Optional(3).Defined()}};
    if (relu) options["<Nonlinearity>"] = std::string("relu");
    builder.Add(lstm ? "<Lstm>" : gru ? "<Gru>" : "<Rnn>", directions * units, options, values);
  }
  return directions;
}

}  // namespace linnet
