#include "linnet/interop/onnx/graph-node.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/io/input.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using onnx::TensorProto;

std::string ExternalBytes(const TensorProto& proto, const std::filesystem::path& folder,
                          int64_t count) {
  std::map<std::string, std::string> entries = {{"offset", "0"}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const std::filesystem::path name = entries["location"];
  const auto offset = ParseNumber<int64_t>(entries["offset"]);
  Require(!name.empty() && name == name.filename() && offset && *offset >= 0,
          "its data is said to lie in {}, expected a file beside the graph's",
          Quoted(name.native()));
  // With an offset after it, no name can be taken for a command.
  return Input(fmt::format("{}:{}", (std::filesystem::absolute(folder / name)).native(),
                           offset.value_or(0)))
      .ReadUpTo(count);
}

Tensor Listed(const auto& values, const Sizes& shape) {
  return Tensor::Of(std::span(values.data(), values.size()), Device::Cpu()).View(shape);
}

}  // namespace

Tensor GraphNode::Required(size_t index) const {
  Require(Optional(index).Defined(), "its input {} is missing", index + 1);
  return inputs[index];
}

const onnx::AttributeProto* GraphNode::Attribute(std::string_view name) const {
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

int64_t GraphNode::Int(std::string_view name, int64_t absent) const {
  return Attribute(name) != nullptr ? Attribute(name)->i() : absent;
}

double GraphNode::Float(std::string_view name, double absent) const {
  return Attribute(name) != nullptr ? Attribute(name)->f() : absent;
}

int GraphNode::Axis(int64_t absent, int rank) const {
  return CheckedAxis(
      static_cast<int>(std::clamp<int64_t>(Int("axis", absent), -kLargestDim, kLargestDim)), rank);
}

Sizes GraphNode::Ints(std::string_view name, size_t input) const {
  if (const auto* attribute = Attribute(name))
    return {attribute->ints().begin(), attribute->ints().end()};
  return Optional(input).Defined() ? inputs[input].ToVector<int64_t>() : Sizes();
}

DType OnnxType(int64_t code) {
  static const std::map<int64_t, DType> types = {
      {TensorProto::FLOAT, DType::kFloat32},   {TensorProto::DOUBLE, DType::kFloat64},
      {TensorProto::FLOAT16, DType::kFloat16}, {TensorProto::BFLOAT16, DType::kBFloat16},
      {TensorProto::INT64, DType::kInt64},     {TensorProto::INT32, DType::kInt32},
      {TensorProto::INT8, DType::kInt8},       {TensorProto::UINT8, DType::kUInt8},
      {TensorProto::BOOL, DType::kBool}};
  Require(types.contains(code), "found ONNX's element type {}, which Linnet lacks", code);
  return types.at(code);
}

Tensor ReadOnnxTensor(const TensorProto& proto, const std::filesystem::path& folder) {
  const DType type = OnnxType(proto.data_type());
  const Sizes shape(proto.dims().begin(), proto.dims().end());
  const int64_t count = CountElements(shape) * SizeOf(type);
  std::string bytes = proto.data_location() == TensorProto::EXTERNAL
                          ? ExternalBytes(proto, folder, count)
                          : proto.raw_data();
  if (bytes.empty()) {
    if (type == DType::kFloat32) return Listed(proto.float_data(), shape);
    if (type == DType::kFloat64) return Listed(proto.double_data(), shape);
    if (type == DType::kInt64) return Listed(proto.int64_data(), shape);
    // Narrower types are listed as the low bytes of int32s.
    for (const int32_t& value : proto.int32_data())
      bytes.append(reinterpret_cast<const char*>(&value), SizeOf(type));
  }
  Require(std::ssize(bytes) == count, "found {} bytes, expected {} for the shape {}", bytes.size(),
          count, Show(shape));
  Tensor tensor = Uninitialized(shape, type, Device::Cpu());
  bytes.copy(DenseData(tensor).first, count);
  return tensor;
}

Sizes Bounded(Sizes shape) {
  constexpr int64_t kMost = 1 << 23;
  Require(CountElements(shape) <= kMost,
          "found a value of shape {}, expected at most {} elements; export with a shorter example",
          Show(shape), kMost);
  return shape;
}

}  // namespace linnet
