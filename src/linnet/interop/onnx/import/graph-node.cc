#include "linnet/interop/onnx/import/graph-node.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/io/input.h"
#include "linnet/nnet/component.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using onnx::TensorProto;

constexpr int64_t kLowestValueLimit = 1 << 23;
constexpr int64_t kHighestValueLimit = 1 << 26;
thread_local int64_t value_limit = kLowestValueLimit;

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

int Checked(const Sizes& listed, size_t index, int absent, int least) {
  if (listed.empty()) return absent;
  Require(index < listed.size() && listed[index] >= least && listed[index] <= kLargestDim,
          "found {} for its windows, expected a number from {} to {} for each axis", Show(listed),
          least, kLargestDim);
  return static_cast<int>(listed[index]);
}

/// Null if absent. A field of another type would read as zero.
const onnx::AttributeProto* OfType(const onnx::AttributeProto* attribute,
                                   onnx::AttributeProto::AttributeType type) {
  if (attribute == nullptr || !attribute->has_type() || attribute->type() == type) return attribute;
  throw Error("found the type {} for its attribute {}, expected {}",
              onnx::AttributeProto::AttributeType_Name(attribute->type()),
              Quoted(attribute->name()), onnx::AttributeProto::AttributeType_Name(type));
}

/// So that there is an output for every `stride` inputs, rounded up.
void PadAsSame(bool more_before, int64_t size, WindowAxis& axis) {
  const int64_t last_start = (size - 1) / axis.stride * axis.stride;
  Require(last_start + axis.Span() - size >= -1,
          "runtimes differ on SAME padding for a stride that is longer than the window; export "
          "with explicit padding");
  const auto total = static_cast<int>(std::max<int64_t>(last_start + axis.Span() - size, 0));
  axis.pad_before = more_before ? total - total / 2 : total / 2;
  axis.pad_after = total - axis.pad_before;
}

}  // namespace

std::string GraphNode::Module() const {
  // Some parameters keep their names. The TorchScript exporter also names a node by its scopes.
  for (const std::string& input : proto.input()) {
    if (input.ends_with(".weight") || input.ends_with(".bias"))
      return input.substr(0, input.rfind('.'));
  }
  if (!proto.name().starts_with('/')) return "";
  const std::vector<std::string> scopes = Split(proto.name(), "/");
  std::vector<std::string> parts;
  for (size_t index = 0; index + 1 < scopes.size(); ++index) {
    // The items of a list repeat its name: /layers/layers.0/fc1/MatMul.
    if (!scopes[index + 1].starts_with(scopes[index] + ".")) parts.push_back(scopes[index]);
  }
  return Join(parts, ".");
}

std::string GraphNode::Label() const {
  const bool nameless = proto.name().empty() && proto.output_size() > 0;
  return fmt::format("node {} ({})", Quoted(nameless ? proto.output(0) : proto.name()), Type());
}

std::string GraphNode::QualifiedType() const {
  return IsStandardDomain(proto.domain()) ? Type() : proto.domain() + "." + Type();
}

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
  const auto* attribute = OfType(Attribute(name), onnx::AttributeProto::INT);
  return attribute != nullptr ? attribute->i() : absent;
}

double GraphNode::Float(std::string_view name, double absent) const {
  const auto* attribute = OfType(Attribute(name), onnx::AttributeProto::FLOAT);
  return attribute != nullptr ? attribute->f() : absent;
}

std::string GraphNode::Text(std::string_view name, std::string_view absent) const {
  const auto* attribute = OfType(Attribute(name), onnx::AttributeProto::STRING);
  return attribute != nullptr ? attribute->s() : std::string(absent);
}

int GraphNode::Axis(int64_t absent, int rank) const {
  return CheckedAxis(
      static_cast<int>(std::clamp<int64_t>(Int("axis", absent), -kLargestDim, kLargestDim)), rank);
}

Sizes GraphNode::Ints(std::string_view name, size_t input) const {
  if (const auto* attribute = OfType(Attribute(name), onnx::AttributeProto::INTS))
    return {attribute->ints().begin(), attribute->ints().end()};
  return Optional(input).Defined() ? inputs[input].ToVector<int64_t>() : Sizes();
}

double GraphNode::Number(std::string_view name, size_t input, double absent) const {
  return Optional(input).Defined() ? inputs[input].As<double>() : Float(name, absent);
}

std::vector<int> GraphNode::ReducedAxes() const {
  const int rank = Required(0).Rank();
  std::vector<int> axes = CheckedAxes(Ints("axes", 1), rank);
  if (axes.empty() && Int("noop_with_empty_axes", 0) == 0) {
    for (int axis = Type().starts_with("Global") ? 2 : 0; axis < rank; ++axis) axes.push_back(axis);
  }
  std::ranges::sort(axes);
  Require(std::ranges::adjacent_find(axes) == axes.end(), "it lists an axis twice");
  return axes;
}

std::vector<WindowAxis> GraphNode::Windows() const {
  const Sizes& shape = Required(0).Shape();
  Require(shape.size() == 3 || shape.size() == 4,
          "found an input of shape {}, expected windows "
          "over one or two axes",
          Show(shape));
  const size_t count = shape.size() - 2;
  Sizes taps = Ints("kernel_shape");
  if (Type() == "Conv") {
    const Sizes& weights = Required(1).Shape();
    Require(weights.size() == shape.size(), "found weights of shape {} for an input of {}",
            Show(weights), Show(shape));
    taps.assign(weights.begin() + 2, weights.end());
  }
  const std::string rule = Text("auto_pad", "NOTSET");
  const bool same = rule == "SAME_UPPER" || rule == "SAME_LOWER";
  if (!same && rule != "NOTSET" && rule != "VALID")
    throw Error("auto_pad: {}", Mismatch(rule, "NOTSET, VALID, SAME_UPPER or SAME_LOWER"));
  const Sizes pads = Ints("pads");
  Require(rule == "NOTSET" || std::ranges::count(pads, 0) == std::ssize(pads),
          "found both pads and auto_pad, expected one of them");

  std::vector<WindowAxis> axes;
  for (size_t index = 0; index < count; ++index) {
    WindowAxis& axis = axes.emplace_back(
        WindowAxis{Checked(taps, index, 1, 1), Checked(Ints("strides"), index, 1, 1),
                   Checked(Ints("dilations"), index, 1, 1), Checked(pads, index, 0, 0),
                   Checked(pads, count + index, 0, 0)});
    RequireDim("a window's length", axis.Span());
    Require(!same || axis.dilation == 1 || Type() == "Conv",
            "runtimes differ on SAME padding for a dilated pooling; export with explicit padding");
    if (same) PadAsSame(rule == "SAME_LOWER", shape[2 + index], axis);
    // A last window that starts inside the input then counts too.
    if (Int("ceil_mode", 0) != 0 && !same) {
      axis.pad_after =
          static_cast<int>(std::min<int64_t>(axis.pad_after + axis.stride, axis.Span()) - 1);
    }
  }
  return axes;
}

std::vector<int> CheckedAxes(const Sizes& listed, size_t rank) {
  std::vector<int> axes;
  for (const int64_t axis : listed)
    axes.push_back(
        CheckedAxis(static_cast<int>(std::clamp<int64_t>(axis, -kLargestDim, kLargestDim)),
                    static_cast<int>(rank)));
  return axes;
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

void ForEachNode(const onnx::GraphProto& graph, FunctionRef<void(const onnx::NodeProto&)> visit) {
  for (const onnx::NodeProto& node : graph.node()) {
    visit(node);
    for (const onnx::AttributeProto& attribute : node.attribute())
      ForEachNode(attribute.g(), visit);
  }
}

ValueLimit::ValueLimit(int64_t weights) : earlier_(value_limit) {
  // A small convolution over a long spectrogram gives a few hundred values for each weight.
  constexpr int64_t kElementsForEachWeight = 256;
  value_limit = std::clamp(kElementsForEachWeight * weights, kLowestValueLimit, kHighestValueLimit);
}

ValueLimit::~ValueLimit() { value_limit = earlier_; }

int64_t ValueLimit::Current() { return value_limit; }

Sizes Bounded(Sizes shape) {
  if (CountElements(shape) > value_limit) {
    throw ExampleTooLarge(
        "found a value of shape {}, expected at most {} elements for a file of this size",
        Show(shape), value_limit);
  }
  return shape;
}

Tensor RowsAlong(Tensor values, int axis) {
  for (; axis > 0; --axis) values = values.Transpose(axis, axis - 1);
  return values.Reshape({values.Size(0), -1});
}

}  // namespace linnet
