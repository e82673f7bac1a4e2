#include "linnet/interop/onnx/export/graph-writer.h"

#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using onnx::AttributeProto;

struct AttributeSetter {
  AttributeProto& to;

  void operator()(int value) const {
    to.set_type(AttributeProto::INT);
    to.set_i(value);
  }
  void operator()(float value) const {
    to.set_type(AttributeProto::FLOAT);
    to.set_f(value);
  }
  void operator()(const std::string& value) const {
    to.set_type(AttributeProto::STRING);
    to.set_s(value);
  }
  void operator()(const Sizes& values) const {
    to.set_type(AttributeProto::INTS);
    to.mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    to.set_type(AttributeProto::STRINGS);
    to.mutable_strings()->Add(values.begin(), values.end());
  }
  void operator()(const onnx::GraphProto& value) const {
    to.set_type(AttributeProto::GRAPH);
    *to.mutable_g() = value;
  }
};

void Declare(onnx::ValueInfoProto& value, const std::string& name, const Sizes& shape) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const int64_t size : shape) {
    auto& axis = *type.mutable_shape()->add_dim();
    switch (size) {
      case GraphWriter::kAnyRows: break;
      case GraphWriter::kBatch: axis.set_dim_param("batch"); break;
      case GraphWriter::kFrames: axis.set_dim_param("frames"); break;
      case GraphWriter::kOutputFrames: axis.set_dim_param("output_frames"); break;
      default: axis.set_dim_value(size);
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
    std::visit(AttributeSetter{attribute}, value);
  }
  while (node.output_size() < outputs) node.add_output(NewName(type));
  node.set_name(node.output(0));
  return {node.output().begin(), node.output().end()};
}

void GraphWriter::AddInitializer(const Name& name, const Tensor& value) {
  const bool floating = IsFloating(value.Type());
  const Tensor stored = value.To(floating ? DType::kFloat32 : DType::kInt64).Contiguous();
  onnx::TensorProto& proto = *graph.add_initializer();
  proto.set_name(name);
  proto.set_data_type(floating ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
  proto.mutable_dims()->Add(stored.Shape().begin(), stored.Shape().end());
  proto.set_raw_data(DenseData(stored).first, stored.NumElements() * SizeOf(stored.Type()));
}

GraphWriter::Name GraphWriter::Constant(const Tensor& value) {
  Name name = NewName("constant");
  AddInitializer(name, value);
  return name;
}

GraphWriter::Name GraphWriter::Slice(const Name& x, int axis, int64_t first, int64_t end) {
  return (*this)("Slice", {x, Ints({first}), Ints({end}), Ints({axis})});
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

GraphWriter::Name NetworkWriter::Weights(const Tensor& ids) {
  Name name = NewName("weights");
  AddInitializer(name, weights.Place(ids, name));
  return name;
}

GraphWriter::Name NetworkWriter::Affine(const Name& x, const Tensor& matrix, const Tensor& bias) {
  const Name product = (*this)("MatMul", {x, Weights(matrix.Transpose())});
  return bias.Defined() ? (*this)("Add", {product, Weights(bias.Reshape({-1}))}) : product;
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
