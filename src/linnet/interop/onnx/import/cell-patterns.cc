#include "linnet/interop/onnx/import/cell-patterns.h"

#include <algorithm>
#include <map>
#include <set>

#include "linnet/interop/onnx/export/graph-writer.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {
namespace {

using Name = std::string;
using NodePtr = const onnx::NodeProto*;

/// values * weights + biases.
struct Product {
  Name values;
  Name weights;
  bool outputs_are_rows;
  std::vector<Name> biases;
};

/// One of the equal parts that a Split node cuts from a value.
struct Gate {
  Name whole;
  int64_t place;
  int count;
};

struct Cell {
  std::string type;
  Product input;
  Product feedback;
  Sizes gate_order;  // The place of each gate, in ONNX's order.
  Name output;
  Name memory_in;  // These two are an LSTM's.
  Name memory_out;
};

/// Finds cells by following a value back through the nodes that give it. A match is only a guess
/// at what they compute: the import's check is against the graph as it was.
class CellFinder {
 public:
  /// `states` are the names of the graph's inputs after the first.
  CellFinder(const onnx::GraphProto& graph, std::set<Name> states) : states_(std::move(states)) {
    for (const onnx::NodeProto& node : graph.node()) {
      const bool moves_state =
          OnlyMoves(node.op_type()) && node.input_size() > 0 && states_.contains(node.input(0));
      for (const Name& output : node.output()) {
        givers_[output] = &node;
        if (moves_state) states_.insert(output);
      }
    }
  }

  const std::set<Name>& States() const { return states_; }

  std::optional<Cell> CellThatGives(const Name& output) const {
    const std::optional<Cell> lstm = AsLstm(output);
    return lstm ? lstm : AsGru(output);
  }

 private:
  using Pair = std::pair<Name, Name>;

  NodePtr Giver(const Name& value, std::string_view type, int inputs) const {
    const auto found = givers_.find(value);
    const bool fits = found != givers_.end() && found->second->op_type() == type &&
                      found->second->input_size() >= inputs;
    return fits ? found->second : nullptr;
  }

  /// Empty unless a node of this type gives the value.
  Name ArgumentOf(const Name& value, std::string_view type) const {
    const NodePtr node = Giver(value, type, 1);
    return node != nullptr ? node->input(0) : "";
  }

  /// The operands of a sum or a product, with the one that is `wanted` first. Both may be empty.
  Pair OperandsOf(const Name& value, std::string_view type, const auto& wanted) const {
    const NodePtr node = Giver(value, type, 2);
    if (node != nullptr && wanted(node->input(0))) return {node->input(0), node->input(1)};
    if (node != nullptr && wanted(node->input(1))) return {node->input(1), node->input(0)};
    return {};
  }

  /// For sigmoid(a) * b, gives a and b.
  Pair AsGated(const Name& value) const {
    const auto [gate, gated] =
        OperandsOf(value, "Mul", [&](const Name& x) { return Giver(x, "Sigmoid", 1) != nullptr; });
    return {ArgumentOf(gate, "Sigmoid"), gated};
  }

  std::optional<Gate> AsGate(const Name& value) const {
    const NodePtr split = Giver(value, "Split", 1);
    if (split == nullptr) return std::nullopt;
    const auto& parts = split->output();
    return Gate{split->input(0), std::ranges::find(parts, value) - parts.begin(), parts.size()};
  }

  /// The places of these gates, if they are all the parts of `whole`, and otherwise none.
  Sizes PlacesIn(const Name& whole, const std::vector<Name>& gates) const {
    Sizes places;
    for (const Name& name : gates) {
      const std::optional<Gate> gate = AsGate(name);
      if (!gate || gate->whole != whole || gate->count != std::ssize(gates)) return {};
      places.push_back(gate->place);
    }
    return places;
  }

  /// The products in a sum. The first gets the sum's other terms as biases.
  std::vector<Product> ProductsIn(const Name& sum) const {
    constexpr size_t kMostTerms = 7;  // Two products, two biases, and the sums between them.
    std::vector<Product> products;
    std::vector<Name> biases;
    std::vector<Name> terms = {sum};
    for (size_t index = 0; index < terms.size(); ++index) {
      if (terms.size() > kMostTerms) return {};
      const Name term = terms[index];
      if (const NodePtr add = Giver(term, "Add", 2)) {
        terms.insert(terms.end(), add->input().begin(), add->input().end());
      } else if (const NodePtr plain = Giver(term, "MatMul", 2)) {
        products.push_back({plain->input(0), plain->input(1), false});
      } else if (const NodePtr gemm = Giver(term, "Gemm", 2)) {
        products.push_back(
            {gemm->input(0), gemm->input(1), GraphNode{*gemm}.Int("transB", 0) != 0});
        if (gemm->input_size() > 2 && !gemm->input(2).empty()) biases.push_back(gemm->input(2));
      } else {
        biases.push_back(term);
      }
    }
    if (!products.empty()) products[0].biases = std::move(biases);
    return products;
  }

  bool IsState(const Name& value) const { return states_.contains(value); }

  /// h = sigmoid(o) * tanh(c), where c = sigmoid(f) * state + sigmoid(i) * tanh(g).
  std::optional<Cell> AsLstm(const Name& output) const {
    const auto [o, squashed] = AsGated(output);
    const Name memory = ArgumentOf(squashed, "Tanh");
    const auto [kept, written] =
        OperandsOf(memory, "Add", [&](const Name& x) { return IsState(AsGated(x).second); });
    const auto [f, last_memory] = AsGated(kept);
    const auto [i, candidate] = AsGated(written);
    const Name sums = ArgumentOf(o, "Split");
    const Sizes order = PlacesIn(sums, {i, o, f, ArgumentOf(candidate, "Tanh")});
    std::vector<Product> products = ProductsIn(sums);
    if (order.empty() || products.size() != 2) return std::nullopt;
    if (IsState(products[0].values)) std::swap(products[0], products[1]);
    if (!IsState(products[1].values)) return std::nullopt;
    return Cell{"LSTM", products[0], products[1], order, output, last_memory, memory};
  }

  /// h = (state - n) * z + n, or z * state + (1 - z) * n. Returns z's sums, and n.
  Pair AsBlend(const Name& output) const {
    const auto [moved, candidate] = OperandsOf(output, "Add", [&](const Name& x) {
      return IsState(ArgumentOf(AsGated(x).second, "Sub"));
    });
    if (!moved.empty()) return {AsGated(moved).first, candidate};
    const auto [kept, written] =
        OperandsOf(output, "Add", [&](const Name& x) { return IsState(AsGated(x).second); });
    const auto is_candidate = [&](const Name& x) { return Giver(x, "Tanh", 1) != nullptr; };
    return {AsGated(kept).first, OperandsOf(written, "Mul", is_candidate).first};
  }

  /// A blend in which n = tanh(input_n + r * fed_n), and z and r each sum a part of both products.
  std::optional<Cell> AsGru(const Name& output) const {
    const auto [z, candidate] = AsBlend(output);
    const auto [input_n, recalled] = OperandsOf(
        ArgumentOf(candidate, "Tanh"), "Add", [&](const Name& x) { return AsGate(x).has_value(); });
    const auto [r, fed_n] = AsGated(recalled);
    const Name from_input = ArgumentOf(input_n, "Split");
    const Name from_state = ArgumentOf(fed_n, "Split");
    const auto is_from_input = [&](const Name& x) { return ArgumentOf(x, "Split") == from_input; };
    const auto [input_z, fed_z] = OperandsOf(z, "Add", is_from_input);
    const auto [input_r, fed_r] = OperandsOf(r, "Add", is_from_input);
    const Sizes order = PlacesIn(from_input, {input_z, input_r, input_n});
    const std::vector<Product> input = ProductsIn(from_input);
    const std::vector<Product> feedback = ProductsIn(from_state);
    if (order.empty() || order != PlacesIn(from_state, {fed_z, fed_r, fed_n}) ||
        input.size() != 1 || feedback.size() != 1 || !IsState(feedback[0].values))
      return std::nullopt;
    return Cell{"GRU", input[0], feedback[0], order, output};
  }

  std::map<Name, NodePtr> givers_;
  std::set<Name> states_;
};

/// Writes the nodes that stand for a cell. Those on its weights fold into constants.
class CellWriter : public GraphWriter {
 public:
  explicit CellWriter(const Cell& cell) : GraphWriter(cell.output), cell_(cell) {
    const Name feedback = Weights(cell.feedback);
    const Name zeros = (*this)("ConstantOfShape", {Slice((*this)("Shape", {feedback}), 0, 1, 2)});
    const Name biases = Concat({Bias(cell.input, zeros), Bias(cell.feedback, zeros)}, 1);
    std::vector<Name> inputs = {
        AsOneStep(cell.input.values),   Weights(cell.input), feedback, biases, "",
        AsOneStep(cell.feedback.values)};
    const bool is_lstm = !cell.memory_in.empty();
    if (is_lstm) inputs.push_back(AsOneStep(cell.memory_in));
    const std::vector<Name> outputs =
        is_lstm ? Node(cell.type, inputs, {}, 3)
                : Node(cell.type, inputs, {{"linear_before_reset", 1}}, 3);
    Give(First(outputs[0]), cell.output);
    if (is_lstm) Give(outputs[2], cell.memory_out);
  }

 private:
  Name AsOneStep(const Name& x) { return (*this)("Unsqueeze", {x, Ints({0})}); }
  Name First(const Name& x) { return (*this)("Squeeze", {x, Ints({0})}); }
  void Give(const Name& x, const Name& name) {
    First(x);
    graph.mutable_node()->rbegin()->set_output(0, name);
  }

  Name InOnnxOrder(const Name& rows) {
    const std::vector<Name> gates =
        Node("Split", {rows}, {}, static_cast<int>(cell_.gate_order.size()));
    std::vector<Name> ordered;
    for (const int64_t place : cell_.gate_order) ordered.push_back(gates[place]);
    return AsOneStep(Concat(ordered, 0));
  }

  Name Weights(const Product& product) {
    return InOnnxOrder(product.outputs_are_rows ? product.weights
                                                : (*this)("Transpose", {product.weights}));
  }

  Name Bias(const Product& product, Name sum) {
    for (const Name& bias : product.biases)
      sum = (*this)("Add", {sum, (*this)("Reshape", {bias, Ints({-1})})});
    return InOnnxOrder(sum);
  }

  const Cell& cell_;
};

/// Returns whether it, or a branch in it, had a cell. The gates' nodes stay, but nothing needs
/// them.
bool JoinCellsIn(onnx::GraphProto& graph, const std::set<Name>& states) {
  const CellFinder finder(graph, states);
  std::map<Name, Cell> by_first_output;
  std::set<Name> replaced;
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.output_size() != 1) continue;
    if (const std::optional<Cell> cell = finder.CellThatGives(node.output(0))) {
      by_first_output.emplace(cell->memory_out.empty() ? cell->output : cell->memory_out, *cell);
      replaced.insert(cell->output);
    }
  }

  bool joined = !replaced.empty();
  onnx::GraphProto rewritten;
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g() && JoinCellsIn(*attribute.mutable_g(), finder.States())) joined = true;
    }
    const Name output = node.output_size() == 1 ? node.output(0) : "";
    if (const auto cell = by_first_output.find(output); cell != by_first_output.end()) {
      rewritten.MergeFrom(CellWriter(cell->second).graph);
    } else if (!replaced.contains(output)) {
      *rewritten.add_node() = std::move(node);
    }
  }
  graph.mutable_node()->Swap(rewritten.mutable_node());
  graph.mutable_initializer()->MergeFrom(rewritten.initializer());
  return joined;
}

}  // namespace

std::optional<onnx::ModelProto> JoinCells(const onnx::ModelProto& model) {
  std::set<Name> weights;
  for (const onnx::TensorProto& tensor : model.graph().initializer()) weights.insert(tensor.name());
  std::vector<Name> inputs;
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    if (!weights.contains(input.name())) inputs.push_back(input.name());
  }
  if (inputs.size() < 2) return std::nullopt;
  onnx::ModelProto joined = model;
  if (!JoinCellsIn(*joined.mutable_graph(), {inputs.begin() + 1, inputs.end()}))
    return std::nullopt;
  return joined;
}

}  // namespace linnet
