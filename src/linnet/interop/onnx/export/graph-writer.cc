#include "linnet/interop/onnx/export/graph-writer.h"

#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using onnx::AttributeProto;

struct AttributeSetter {
  AttributeProto& to;

  auto operator()(int value) const { return to.set_i(value), AttributeProto::INT; }
  auto operator()(float value) const { return to.set_f(value), AttributeProto::FLOAT; }
  auto operator()(const std::string& value) const {
    return to.set_s(value), AttributeProto::STRING;
  }
  auto operator()(const Sizes& values) const {
    return to.mutable_ints()->Add(values.begin(), values.end()), AttributeProto::INTS;
  }
  auto operator()(const std::vector<std::string>& values) const {
    return to.mutable_strings()->Add(values.begin(), values.end()), AttributeProto::STRINGS;
  }
  auto operator()(const onnx::GraphProto& value) const {
    return *to.mutable_g() = value, AttributeProto::GRAPH;
  }
};

void Declare(onnx::ValueInfoProto& value, const std::string& name, const Sizes& shape) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const int64_t size : shape) {
    auto& axis = *type.mutable_shape()->add_dim();
    if (size == GraphWriter::kAnyRows) continue;
    if (size < 0) {
      axis.set_dim_param(size == GraphWriter::kBatch    ? "batch"
                         : size == GraphWriter::kFrames ? "frames"
                                                        : "output_frames");
    } else {
      axis.set_dim_value(size);
    }
  }
}

}  // namespace

std::vector<GraphWriter::Name> GraphWriter::Node(const std::string& type,
                                                 const std::vector<Name>& inputs,
                                                 const Attributes& attributes, int outputs) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(type);
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  for (const auto& [name, value] : attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(std::visit(AttributeSetter{attribute}, value));
  }
  while (node.output_size() < outputs) node.add_output(NewName(type));
  node.set_name(node.output(0));
  return {node.output().begin(), node.output().end()};
}

GraphWriter::Name GraphWriter::Constant(const Tensor& value) {
  const bool floating = IsFloating(value.Type());
  const Tensor stored = value.To(floating ? DType::kFloat32 : DType::kInt64).Contiguous();
  onnx::TensorProto& proto = *graph.add_initializer();
  proto.set_name(NewName("constant"));
  proto.set_data_type(floating ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
  proto.mutable_dims()->Add(stored.Shape().begin(), stored.Shape().end());
  proto.set_raw_data(DenseData(stored).first, stored.NumElements() * SizeOf(stored.Type()));
  return proto.name();
}

GraphWriter::Name GraphWriter::Slice(const Name& x, int axis, int64_t first, int64_t end) {
  return (*this)("Slice", {x, Ints({first}), Ints({end}), Ints({axis})});
}

GraphWriter::Name GraphWriter::Affine(const Name& x, const Tensor& weights, const Tensor& bias) {
  const Name product = (*this)("MatMul", {x, Constant(weights.Transpose())});
  return bias.Defined() ? (*this)("Add", {product, Constant(bias.Reshape({-1}))}) : product;
}

GraphWriter::Name GraphWriter::Input(const Name& name, const Sizes& shape) {
  Declare(*graph.add_input(), name, shape);
  return name;
}

void GraphWriter::Output(const Name& value, const Name& name, const Sizes& shape) {
  (*this)("Identity", {value});
  graph.mutable_node()->rbegin()->set_output(0, name);
  Declare(*graph.add_output(), name, shape);
}

NetworkWriter::State NetworkWriter::NewState(int64_t rows, int64_t width) {
  const Sizes shape = {rows, kBatch, width};
  if (streaming) return {Input(fmt::format("state_{}", states_++), shape), shape};
  const Name batch = Slice((*this)("Shape", {"input"}), 0, 1, 2);
  return {(*this)("ConstantOfShape", {Concat({Ints({rows}), batch, Ints({width})}, 0)}), shape};
}

GraphWriter::Name NetworkWriter::AfterPast(const State& state, const Name& past,
                                           const Name& frames) {
  Name both = Concat({past, frames}, 0);
  PassOn(state, Slice(both, 0, -state.shape[0]));
  return both;
}

std::pair<NetworkWriter::State, GraphWriter::Name> NetworkWriter::AfterQueue(const Name& frames,
                                                                             int64_t width) {
  const State state = NewState(kAnyRows, width);
  return {state, Concat({state.value, frames}, 0)};
}

GraphWriter::Name NetworkWriter::IsLast() {
  if (!is_last_.empty()) return is_last_;
  is_last_ = Input("last", {1});
  graph.mutable_input()->rbegin()->mutable_type()->mutable_tensor_type()->set_elem_type(
      onnx::TensorProto::BOOL);
  return is_last_;
}

void NetworkWriter::PassOn(const State& state, const Name& next) {
  if (streaming) Output(next, "next_" + state.value, state.shape);
}

}  // namespace linnet
