// Exporters wrap each layer in their own transposes, reshapes and slices. To see through them all,
// the graph is run on a small example in which each element of the data is its own position,
// frame * width + column. What arrives at a computing node then shows what that node works on.
#include <algorithm>
#include <set>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/graph-node.h"
#include "linnet/interop/onnx/onnx.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

struct Value {
  enum class Kind : uint8_t { kConstant, kFirstState, kLastState, kData };

  Kind kind;
  Tensor tensor;
  int stage = 0;         // Of data: how many computing nodes it has been through.
  std::string moved_by;  // The last node that changed which elements it has.
};
using Kind = Value::Kind;

std::string LabelOf(const onnx::NodeProto& node) {
  return fmt::format(
      "node {} ({})",
      Quoted(node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name()),
      node.op_type());
}

Tensor Range(int64_t count) { return Tensor::Range(count, Device::Cpu()); }

class ChainReader {
 public:
  ChainReader(const onnx::ModelProto& model, std::filesystem::path folder)
      : graph_(model.graph()), folder_(std::move(folder)) {
    for (const auto& set : model.opset_import()) {
      if (IsStandard(set.domain())) opset_ = set.version();
    }
    for (const onnx::TensorProto& proto : graph_.initializer()) {
      const Tensor tensor =
          WithContext(Quoted(proto.name()), [&] { return ReadOnnxTensor(proto, folder_); });
      values_[proto.name()] = {Kind::kConstant, tensor};
      allowance_ += kUsesOfEachWeight * tensor.NumElements();
    }
    for (const onnx::ValueInfoProto& input : graph_.input()) {
      if (!values_.contains(input.name()))
        WithContext("the input " + Quoted(input.name()), [&] { AddInput(input); });
    }
    Require(frames_ > 0, "the graph has no input");
    allowance_ += kUsesOfEachWeight * static_cast<int64_t>(model.ByteSizeLong() /
                                                           sizeof(float));  // For Constant nodes.
  }

  Nnet Read() && {
    for (const onnx::NodeProto& node : graph_.node())
      WithContext(LabelOf(node), [&] { Visit(node); });
    bool found = false;
    for (const onnx::ValueInfoProto& output : graph_.output()) {
      if (Find(output.name()).kind != Kind::kData) continue;
      WithContext("the output " + Quoted(output.name()), [&] {
        Require(!std::exchange(found, true), "a network has only one");
        const Tensor& positions = Find(output.name()).tensor;
        TakeFrames(Find(output.name()), FeatureAxis(positions));
      });
    }
    Require(found && !builder_.nnet.Empty(),
            "no output has a value for each frame that is computed from the first input");
    return std::move(builder_.nnet);
  }

 private:
  static bool IsStandard(const std::string& domain) {
    return domain.empty() || domain == "ai.onnx";
  }

  const Value& Find(const std::string& name) const {
    Require(values_.contains(name), "nothing before it gives {}", Quoted(name));
    return values_.at(name);
  }

  /// The first input is the data, and any others are states. Open sizes are made up.
  void AddInput(const onnx::ValueInfoProto& input) {
    Sizes shape;
    for (const auto& axis : input.type().tensor_type().shape().dim()) {
      const auto fresh = static_cast<int64_t>(frames_ == 0 ? 3 + 2 * shape.size() : 1);
      const bool named = !axis.dim_param().empty();
      shape.push_back(axis.dim_value() > 0 ? axis.dim_value()
                      : named ? open_sizes_.emplace(axis.dim_param(), fresh).first->second
                              : fresh);
    }
    if (frames_ > 0) {
      values_[input.name()] = {Kind::kFirstState,
                               Tensor::Zeros(Bounded(shape), DType::kFloat32, Device::Cpu())};
      return;
    }
    Require(!shape.empty() && input.type().tensor_type().shape().dim().rbegin()->dim_value() > 0 &&
                IsFloating(OnnxType(input.type().tensor_type().elem_type())),
            "expected floating-point features on its last axis, in a fixed number");
    builder_ = NnetBuilder(Bounded(shape).back());
    frames_ = CountElements(shape) / shape.back();
    values_[input.name()] = {Kind::kData, Range(CountElements(shape)).View(shape)};
  }

  Tensor FramesOf(const Tensor& positions) const {
    return (positions.To(DType::kFloat64) / builder_.Width()).To(DType::kInt64);
  }

  /// An output may have its features on any axis: the last that stays within one frame.
  int FeatureAxis(const Tensor& positions) const {
    const Tensor frames = FramesOf(positions);
    for (int axis = positions.Rank() - 1; axis >= 0; --axis) {
      if (positions.NumElements() == frames_ * positions.Size(axis) &&
          Eq(frames, frames.Narrow(axis, 0, 1)).All().As<bool>())
        return axis;
    }
    return -1;
  }

  /// Checks that the data has every frame once, with the same columns of each along `axis`, and
  /// adds a <Copy> if those are not all in order. Returns the frames, with size 1 on that axis.
  Tensor TakeFrames(const Value& data, int axis) {
    Require(data.kind == Kind::kData, "expected the frames as its first input");
    Require(data.stage == stage_, "the graph branches before it, and Linnet's networks are chains");
    const Tensor frames = FramesOf(data.tensor.Narrow(axis, 0, 1));
    const Tensor columns = (data.tensor - frames * builder_.Width())
                               .Transpose(axis, -1)
                               .Reshape({-1, data.tensor.Size(axis)});
    const Sizes listed = frames.ToVector<int64_t>();
    Require(std::ssize(listed) == frames_ &&
                std::ssize(std::set(listed.begin(), listed.end())) == frames_ &&
                (Eq(columns, columns[0]) * (columns >= 0) * (columns < builder_.Width()))
                    .All()
                    .As<bool>(),
            "it does not get each frame's features on their own{}",
            data.moved_by.empty() ? "" : ", after " + data.moved_by);
    if (columns[0] != Range(builder_.Width())) {
      const std::vector<int> counted_from_one = (columns[0] + 1).ToVector<int>();
      builder_.Add("<Copy>", columns.Size(1), {{"<ReadVector>", counted_from_one}});
    }
    return frames;
  }

  /// The positions of the newest component's outputs, along `axis` of these frames.
  Value NextStage(const Tensor& frames, int axis) {
    Bounded({frames_, builder_.Width()});
    return {Kind::kData,
            (frames.Transpose(axis, -1) * builder_.Width() + Range(builder_.Width()))
                .Transpose(axis, -1),
            ++stage_};
  }

  void Visit(const onnx::NodeProto& proto) {
    Require(IsStandard(proto.domain()), "Linnet has no component for operations of {}",
            Quoted(proto.domain()));
    GraphNode node{proto, opset_};
    std::vector<Value> inputs;
    for (const std::string& name : proto.input())
      node.inputs.push_back(
          inputs.emplace_back(name.empty() ? Value{Kind::kConstant} : Find(name)).tensor);
    const auto variables = std::ranges::count_if(
        inputs, [](const Value& value) { return value.kind != Kind::kConstant; });
    std::vector<Value> results;
    if (node.Type() == "Constant" || node.Type() == "ConstantOfShape") {
      Require(variables == 0, "its shape depends on the data");
      results = {{Kind::kConstant, Constant(node)}};
    } else if (variables == 0 || node.Type() == "Shape") {
      for (const Tensor& tensor : Evaluate(node)) results.push_back({Kind::kConstant, tensor});
    } else if (node.Type() == "Cast" && IsFloating(OnnxType(node.Int("to", 0)))) {
      results = inputs;
    } else if (OnlyMoves(node.Type())) {
      results = Moved(node, inputs);
    } else if (node.Type() == "RNN" || node.Type() == "GRU" || node.Type() == "LSTM") {
      results = Recurrent(node, inputs);
    } else {
      Require(variables == 1, "it joins two computed values, and Linnet's networks are chains");
      results = {Computed(node, inputs)};
    }
    for (const Value& result : results)
      allowance_ -= result.tensor.Defined() ? result.tensor.NumElements() : 0;
    Require(allowance_ >= 0,
            "the graph's values are over the limit for a file of its size; export with a shorter "
            "example");
    for (int index = 0; index < std::min<int64_t>(proto.output_size(), std::ssize(results));
         ++index)
      values_[proto.output(index)] = results[index];
  }

  Tensor Constant(const GraphNode& node) const {
    const auto* value = node.Attribute("value");
    if (node.Type() == "ConstantOfShape") {
      const Tensor fill =
          value != nullptr ? ReadOnnxTensor(value->t(), folder_) : Tensor::Of(0.0F, Device::Cpu());
      return fill.View({}).Expand(Bounded(node.Required(0).ToVector<int64_t>()));
    }
    if (value != nullptr) return ReadOnnxTensor(value->t(), folder_);
    if (node.Attribute("value_ints") != nullptr)
      return Tensor::Of(node.Ints("value_ints", 0), Device::Cpu());
    if (node.Attribute("value_int") != nullptr)
      return Tensor::Of(node.Int("value_int", 0), Device::Cpu());
    Require(node.Attribute("value_float") != nullptr, "expected a tensor or a number");
    return Tensor::Of(node.Float("value_float", 0), Device::Cpu());
  }

  static std::vector<Value> Moved(const GraphNode& node, const std::vector<Value>& inputs) {
    for (size_t index = 1; index < inputs.size(); ++index) {
      Require(node.Type() == "Concat"
                  ? inputs[index].kind == inputs[0].kind && inputs[index].stage == inputs[0].stage
                  : inputs[index].kind == Kind::kConstant,
              "it joins values from different places, and Linnet's networks are chains");
    }
    std::vector<Value> results;
    for (const Tensor& tensor : Evaluate(node)) {
      Value& result = results.emplace_back(inputs[0]);
      if (result.moved_by.empty() || tensor.NumElements() != result.tensor.NumElements())
        result.moved_by = LabelOf(node.proto);
      result.tensor = tensor;
    }
    return results;
  }

  /// `frames` is (frames, batch, 1).
  void RequireTimeOrder(const Tensor& frames) {
    if (!time_order_.Defined()) time_order_ = frames;
    const int64_t steps = frames.Size(0) - 1;
    Require(frames == time_order_ &&
                (frames.Narrow(0, 0, steps) < frames.Narrow(0, 1, steps)).All().As<bool>(),
            "it does not get the frames in their order");
  }

  std::vector<Value> Recurrent(const GraphNode& node, const std::vector<Value>& inputs) {
    for (size_t index = 1; index < inputs.size(); ++index) {
      const Value& input = inputs[index];
      const bool state = index == 5 || index == 6;
      Require(
          state ? !input.tensor.Defined() ||
                      (input.kind <= Kind::kFirstState && !input.tensor.Any().As<bool>())
                : input.kind == Kind::kConstant || index == 4,
          "expected fixed weights, and a state that starts as zeros or as an input of the graph");
    }
    Require(node.Required(0).Rank() == 3, "expected an input of (frames, batch, features)");
    const Tensor frames = TakeFrames(inputs[0], -1);
    RequireTimeOrder(frames);
    const int directions = AddRecurrentNode(node, builder_);
    Value output = NextStage(frames, -1);
    output.tensor =
        output.tensor.Reshape({frames.Size(0), frames.Size(1), directions, -1}).Transpose(1, 2);
    const Value state{Kind::kLastState,
                      Tensor::Zeros(output.tensor[0].Shape(), DType::kFloat32, Device::Cpu())};
    return {output, state, state};
  }

  /// A constant that broadcasts against the data, as one value for each column.
  Tensor PerColumn(const Tensor& constant) const {
    Require(constant.NumElements() == (constant.Rank() == 0 ? 1 : constant.Size(-1)),
            "found a constant of shape {}, expected one that is the same for every frame",
            Show(constant.Shape()));
    return constant.To(DType::kFloat64).Reshape({-1}).Expand({builder_.Width()});
  }

  Value Computed(const GraphNode& node, const std::vector<Value>& inputs) {
    const std::string& type = node.Type();
    const int side = inputs[0].kind == Kind::kConstant && inputs.size() == 2 &&
                             (type == "Add" || type == "Mul" || type == "Sub")
                         ? 1
                         : 0;
    const Value& data = inputs[side];
    Require(data.kind == Kind::kData, "expected the frames as its first input");
    const bool channels_first = type == "Conv" || type == "BatchNormalization";
    const bool normalizes =
        type == "Softmax" || type == "LogSoftmax" || type == "LayerNormalization";
    const int rank = data.tensor.Rank();
    const int axis = channels_first ? 1
                     : normalizes   ? node.Axis(node.opset < 13 ? 1 : -1, rank)
                                    : -1;
    Require(!normalizes || axis == rank - 1 || (node.opset >= 13 && type != "LayerNormalization"),
            "it works on more than one axis");
    static const std::map<std::string, std::string> functions = {{"Sigmoid", "<Sigmoid>"},
                                                                 {"Tanh", "<Tanh>"},
                                                                 {"Relu", "<RectifiedLinear>"},
                                                                 {"Softmax", "<Softmax>"},
                                                                 {"LogSoftmax", "<LogSoftmax>"}};
    if (functions.contains(type)) {
      const int along = normalizes ? axis : FeatureAxis(data.tensor);
      const Tensor frames = TakeFrames(data, along);
      builder_.Add(functions.at(type), builder_.Width());
      return NextStage(frames, along);
    }
    static const std::set<std::string> known = {"MatMul",
                                                "Gemm",
                                                "Conv",
                                                "Add",
                                                "Sub",
                                                "Mul",
                                                "Div",
                                                "PRelu",
                                                "LeakyRelu",
                                                "BatchNormalization",
                                                "LayerNormalization"};
    Require(known.contains(type), "Linnet has no component for this operation");
    const Tensor frames = TakeFrames(data, axis);
    if (type == "Conv" && !IsPointwiseConvolution(node)) {
      Require(rank == 3, "Linnet takes convolutions over one axis, the frames");
      RequireTimeOrder(frames.Permute({2, 0, 1}));
      AddConvolutionNode(node, builder_);
    } else if (type == "MatMul" || type == "Gemm" || type == "Conv") {
      AddProduct(node);
    } else {
      AddPerColumn(node, side);
    }
    return NextStage(frames, axis);
  }

  void AddProduct(const GraphNode& node) {
    Tensor weights = node.Required(1);
    if (node.Type() == "Conv") {
      Require(weights.Size(1) == builder_.Width(),
              "Linnet takes groups only in a convolution over frames");
      weights = weights.Reshape({weights.Size(0), -1});
    } else if (node.Int("transB", 0) == 0) {
      weights = weights.Transpose();
    }
    Require(node.Int("transA", 0) == 0, "it multiplies across frames");
    builder_.AddLinear(weights * node.Float("alpha", 1), {});
    if (node.Optional(2).Defined())
      builder_.AddShift(PerColumn(node.inputs[2]) * node.Float("beta", 1));
  }

  /// The data is input number `side`.
  void AddPerColumn(const GraphNode& node, int side) {
    const std::string& type = node.Type();
    const auto number = [&](double value) { return PerColumn(Tensor::Of(value, Device::Cpu())); };
    const Tensor operand = type == "LeakyRelu" ? number(node.Float("alpha", 0.01))
                                               : PerColumn(node.Required(1 - side));
    const double epsilon = node.Float("epsilon", 1e-5);
    if (type == "BatchNormalization") {
      builder_.AddBatchNorm(operand, PerColumn(node.Required(2)), PerColumn(node.Required(3)),
                            PerColumn(node.Required(4)), epsilon);
    } else if (type == "LayerNormalization") {
      builder_.Add("<LayerNorm>", builder_.Width(), {{"<Epsilon>", static_cast<float>(epsilon)}},
                   {{"scale", operand},
                    {"bias", node.Optional(2).Defined() ? PerColumn(node.inputs[2]) : number(0)}});
    } else if (type.ends_with("Relu")) {
      builder_.Add("<ParametricRelu>", builder_.Width(), {},
                   {{"alpha", number(1)}, {"beta", operand}});
    } else if (type == "Mul" || type == "Div") {
      builder_.AddScale(type == "Mul" ? operand : 1 / operand);
    } else {
      if (type == "Sub" && side == 1) builder_.AddScale(number(-1));
      builder_.AddShift(type == "Sub" && side == 0 ? -operand : operand);
    }
  }

  static constexpr int kUsesOfEachWeight = 8;

  // The elements that nodes may still give. A few bytes can ask for millions.
  int64_t allowance_ = int64_t{1} << 26;
  const onnx::GraphProto& graph_;
  std::filesystem::path folder_;
  int64_t opset_ = 0;
  std::map<std::string, Value> values_;
  std::map<std::string, int64_t> open_sizes_;
  NnetBuilder builder_{1};
  int64_t frames_ = 0;  // In the example, over its whole batch.
  int stage_ = 0;
  Tensor time_order_;  // The frames as the first node that looks across them got them.
};

}  // namespace

Nnet ImportOnnx(const std::string& path) {
  Input input(path);
  return AtPosition(input.Name(), [&] {
    constexpr int kLongestGraph = std::numeric_limits<int>::max();
    Require(input.KnownSize() <= kLongestGraph, "found over 2 GiB, which is ONNX's limit");
    const std::string bytes = input.ReadUpTo(kLongestGraph);
    onnx::ModelProto model;
    Require(model.ParseFromString(bytes) && model.has_graph(),
            "found {}, expected a whole ONNX model", Quoted(bytes.substr(0, 24)));
    return ChainReader(model, std::filesystem::path(path).parent_path()).Read();
  });
}

}  // namespace linnet
