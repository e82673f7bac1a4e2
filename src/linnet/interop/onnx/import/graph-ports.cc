#include "linnet/interop/onnx/import/graph-ports.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/frames.h"
#include "linnet/interop/onnx/import/recurrent.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

const auto& AxesOf(const onnx::ValueInfoProto& port) {
  return port.type().tensor_type().shape().dim();
}
bool Has16BitIntegers(const onnx::ValueInfoProto& port) {
  return port.type().tensor_type().elem_type() == onnx::TensorProto::INT16;
}
DType TypeOf(const onnx::ValueInfoProto& port) {
  return Has16BitIntegers(port) ? DType::kInt32 : OnnxType(port.type().tensor_type().elem_type());
}

/// The values from which the recurrent nodes' sequence lengths are worked out.
std::set<std::string> SourcesOfLengths(const onnx::GraphProto& graph) {
  constexpr int kSequenceLengths = 4;
  std::map<std::string, const onnx::NodeProto*> givers;
  std::vector<std::string> waiting;
  ForEachNode(graph, [&](const onnx::NodeProto& node) {
    const bool is_recurrent =
        IsRecurrent(node.op_type()) || node.op_type() == "DynamicQuantizeLSTM";
    if (is_recurrent && node.input_size() > kSequenceLengths)
      waiting.push_back(node.input(kSequenceLengths));
    if (node.op_type() == "Shape") return;  // It does not read its input's values.
    for (const std::string& output : node.output()) givers[output] = &node;
  });
  std::set<std::string> sources;
  while (!waiting.empty()) {
    const std::string name = waiting.back();
    waiting.pop_back();
    if (name.empty() || sources.contains(name)) continue;
    sources.insert(name);
    if (const auto giver = givers.find(name); giver != givers.end())
      waiting.insert(waiting.end(), giver->second->input().begin(), giver->second->input().end());
  }
  return sources;
}

/// What --set might say about an input of whole numbers, going by its number of axes.
std::string SettingFor(const onnx::ValueInfoProto& input) {
  const std::string flag = "--set=" + input.name();
  if (AxesOf(input).size() > 1)
    return flag +
           "=1 does so for a mask that keeps every frame, and NUMBER in place of 1 for another";
  return fmt::format("{0}=NUMBER does so, or {0}=frames for a length", flag);
}

std::map<std::string, std::string> ParseSettings(const std::string& text) {
  std::map<std::string, std::string> settings;
  for (const std::string& item : Split(text, ",")) {
    const size_t equals = item.rfind('=');
    const std::string value = equals == std::string::npos ? "" : item.substr(equals + 1);
    if (value != "frames" && !ParseNumber<double>(value))
      throw Error("--set: {}", Mismatch(item, "NAME=NUMBER or NAME=frames"));
    settings[item.substr(0, equals)] = value;
  }
  return settings;
}

void FillOpenSizes(const std::string& text, Sizes& declared) {
  const std::vector<int> sizes = ParseInts(text, ",x");
  Require(sizes.size() == declared.size(), "found {} sizes, but the first input has {} axes",
          sizes.size(), declared.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0) continue;
    Require(sizes[axis] > 0 && (declared[axis] == 0 || declared[axis] == sizes[axis]),
            "found {} for axis {}, expected {}", sizes[axis], axis,
            declared[axis] > 0 ? std::to_string(declared[axis]) : "a size");
    declared[axis] = sizes[axis];
  }
}

/// For an input that --set fills with one number, or with the number of frames.
LengthUse LengthUseOf(const Tensor& values, bool has_time_axis, bool counts_frames) {
  if (has_time_axis)
    return {true, {{.kind = counts_frames ? LengthTerm::Kind::kSize : LengthTerm::Kind::kMask}}};
  return LengthUse::OfSizes(values, std::vector(values.NumElements(), counts_frames));
}

}  // namespace

int64_t InputLayout::Width() const { return CountElements(shape) / shape[time_axis] / Batch(); }

Tensor InputLayout::Arrange(const Tensor& frames) const {
  Sizes whole = shape;
  whole[time_axis] = frames.Size(0);
  std::vector<int> order = {time_axis};  // The input's axes, as `frames` has them.
  if (batch_axis != kNone) order.push_back(batch_axis);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis != time_axis && axis != batch_axis) order.push_back(axis);
  }
  Sizes sizes;
  std::vector<int> back(order.size());
  for (const int axis : order) {
    back[axis] = static_cast<int>(sizes.size());
    sizes.push_back(axis == batch_axis && frames.Rank() == 2 ? 1 : whole[axis]);
  }
  return frames.Reshape(sizes).Permute(back).Expand(Bounded(whole));
}

GraphPorts::GraphPorts(const onnx::GraphProto& graph, const GraphWalker& walker,
                       const OnnxHints& hints, bool one_step)
    : graph_(graph), hints_(hints), settings_(ParseSettings(hints.settings)) {
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (walker.IsInitializer(input.name())) continue;
    inputs_.push_back(&input);
    if (inputs_.size() > 1) names.push_back(input.name());
  }
  Require(!inputs_.empty() && !AxesOf(*inputs_[0]).empty(), "the graph has no input with a shape");
  Require(IsFloating(TypeOf(*inputs_[0])) || Takes16BitSamples(),
          "the first input, {}, holds neither floating-point values nor 16-bit samples",
          Quoted(inputs_[0]->name()));
  for (const auto& [name, value] : settings_) {
    if (std::ranges::count(names, name) == 0)
      throw Error("--set: {}", Mismatch(name, "an input after the first: " + Join(names, " ")));
  }
  const std::set<std::string> lengths = SourcesOfLengths(graph);
  for (const onnx::ValueInfoProto* input : std::span(inputs_).subspan(1)) Classify(*input, lengths);
  for (const auto& axis : AxesOf(*inputs_[0]))
    declared_.push_back(std::max<int64_t>(axis.dim_value(), 0));
  if (!hints.shape.empty()) WithContext("--shape", [&] { FillOpenSizes(hints.shape, declared_); });
  if (one_step || hints.window > 0) FixToOneFrame();

  for (const onnx::ValueInfoProto& output : graph.output()) output_names_.push_back(output.name());
  if (hints.output.empty()) return;
  if (std::ranges::count(output_names_, hints.output) == 0)
    throw Error("--output: {}", Mismatch(hints.output, "one of " + Join(output_names_, " ")));
  if (state_names_.empty()) output_names_ = {hints.output};
}

void GraphPorts::Classify(const onnx::ValueInfoProto& input, const std::set<std::string>& lengths) {
  if (settings_.contains(input.name())) return;
  if (lengths.contains(input.name()) && AxesOf(input).size() <= 1) {
    settings_[input.name()] = "frames";
    return;
  }
  Require(IsFloating(TypeOf(input)), "the input {} needs to be given a value; {}",
          Quoted(input.name()), SettingFor(input));
  state_names_.push_back(input.name());
}

bool GraphPorts::Takes16BitSamples() const { return Has16BitIntegers(*inputs_[0]); }

void GraphPorts::FixToOneFrame() {
  int64_t& last = declared_.back();
  Require(last > 0 || hints_.window > 0,
          "the graph takes one window at a time, and leaves its length open; --window gives that");
  Require(last == 0 || hints_.window == 0 || last == hints_.window,
          "found --window={}, but the graph takes {}", hints_.window, last);
  if (last == 0) last = hints_.window;
  std::ranges::replace(declared_, 0, 1);
}

InputLayout GraphPorts::LayoutWith(int time_axis) const {
  InputLayout layout{declared_, time_axis, InputLayout::kNone, declared_[time_axis]};
  const auto rank = static_cast<int>(declared_.size());
  if (rank == 3 && time_axis < 2 && declared_[2] > 0) layout.batch_axis = 1 - time_axis;
  for (int axis = 0; axis < rank; ++axis) {
    if (declared_[axis] > 0) continue;
    // With a fixed length, an open axis might be the real time axis. It gets two entries, so that
    // the import fails unless the graph treats them as a batch.
    const bool proves = layout.fixed_frames > 0 &&
                        (layout.batch_axis == InputLayout::kNone || layout.batch_axis == axis);
    if (proves) layout.batch_axis = axis;
    layout.shape[axis] = proves ? 2 : 1;
  }
  Bounded(layout.shape);
  return layout;
}

std::vector<InputLayout> GraphPorts::Layouts() const {
  const auto rank = static_cast<int>(declared_.size());
  if (hints_.time_axis >= 0) {
    Require(hints_.time_axis < rank, "found --time-axis={}, expected 0 to {}", hints_.time_axis,
            rank - 1);
    return {LayoutWith(hints_.time_axis)};
  }
  std::vector<InputLayout> layouts;
  for (int axis = 0; axis < rank; ++axis) {
    if (declared_[axis] == 0) layouts.push_back(LayoutWith(axis));
  }
  // A fixed number of frames comes before the features.
  if (declared_.back() == 0 || (rank != 3 && !layouts.empty())) return layouts;
  for (const bool is_single : {false, true}) {
    for (int axis = 0; axis < rank - 1; ++axis) {
      if (declared_[axis] > 0 && (declared_[axis] == 1) == is_single)
        layouts.push_back(LayoutWith(axis));
    }
  }
  Require(!layouts.empty(),
          "the first input has one axis of a fixed size; --time-axis=0 takes it as samples");
  return layouts;
}

/// An axis of another input is time if it has the name of the first input's. A mask need not have
/// that name, but it has that place among as many axes.
bool GraphPorts::IsTimeAxis(const onnx::ValueInfoProto& input, int axis, int time_axis) const {
  const auto& first = AxesOf(*inputs_[0]);
  const std::string& name = AxesOf(input)[axis].dim_param();
  const auto has_the_name = [&](const auto& other) { return other.dim_param() == name; };
  if (!name.empty() && std::ranges::any_of(first, has_the_name))
    return has_the_name(first[time_axis]);
  return settings_.contains(input.name()) && axis == time_axis && axis > 0 &&
         AxesOf(input).size() == first.size();
}

/// An open size is time, or else the batch.
Sizes GraphPorts::ShapeOf(const onnx::ValueInfoProto& input, const InputLayout& layout) const {
  Sizes shape;
  for (int axis = 0; axis < AxesOf(input).size(); ++axis) {
    const int64_t declared = AxesOf(input)[axis].dim_value();
    const bool is_time = IsTimeAxis(input, axis, layout.time_axis);
    const int64_t if_open = is_time ? layout.shape[layout.time_axis] : layout.Batch();
    shape.push_back(declared > 0 ? declared : if_open);
  }
  return Bounded(shape);
}

GraphWalker::Named GraphPorts::Inputs(const InputLayout& layout, const Tensor& frames,
                                      GraphValue::Kind kind) const {
  const bool positions = kind == GraphValue::Kind::kPositions;
  const auto typed = [&](const Tensor& values, const onnx::ValueInfoProto& port) {
    return values.To(positions ? DType::kInt64 : TypeOf(port));
  };
  InputLayout sized = layout;
  sized.shape[layout.time_axis] = frames.Size(0);
  InputLayout longer = sized;
  ++longer.shape[layout.time_axis];
  GraphWalker::Named values = {
      {inputs_[0]->name(), {kind, typed(layout.Arrange(frames), *inputs_[0])}}};
  for (const onnx::ValueInfoProto* input : std::span(inputs_).subspan(1)) {
    const auto filled = [&](double value) {
      return Tensor::Full(ShapeOf(*input, sized), value, DType::kFloat64, Device::Cpu());
    };
    const auto setting = settings_.find(input->name());
    if (setting == settings_.end()) {
      values[input->name()] = {kind, typed(filled(positions ? kStatePosition : 0), *input)};
      continue;
    }
    const std::optional<double> number = ParseNumber<double>(setting->second);
    GraphValue& value = values[input->name()];
    value.tensor = filled(number.value_or(static_cast<double>(frames.Size(0)))).To(TypeOf(*input));
    if (positions && layout.fixed_frames == 0) {
      const bool has_time_axis = ShapeOf(*input, sized) != ShapeOf(*input, longer);
      value.length = LengthUseOf(value.tensor, has_time_axis, !number);
    }
  }
  return values;
}

bool GraphPorts::IsLastState(const std::string& name) const {
  std::set<std::string> states;
  for (const onnx::NodeProto& node : graph_.node()) {
    const bool moves =
        OnlyMoves(node.op_type()) && node.input_size() > 0 && states.contains(node.input(0));
    if (node.output_size() > 0 && (moves || IsRecurrent(node.op_type())))
      states.insert(node.output().begin() + (moves ? 0 : 1), node.output().end());
  }
  return states.contains(name);
}

GraphPorts::Roles GraphPorts::FindRoles(const GraphWalker::Named& inputs,
                                        const GraphValues& outputs) const {
  const auto fits = [&](size_t output, const std::string& state) {
    return outputs[output].tensor.Shape() == inputs.at(state).tensor.Shape();
  };
  // An output of whole numbers gives a length.
  const auto holds_floats = [&](size_t output) {
    return IsFloating(outputs[output].tensor.Type());
  };
  std::vector<size_t> candidates;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::string& name = output_names_[index];
    if (hints_.output.empty() ? holds_floats(index) && !IsLastState(name) : name == hints_.output)
      candidates.push_back(index);
  }
  const bool has_other = !candidates.empty();
  // An embedding may be a recurrent layer's last state, with no other output.
  for (size_t index = 0; hints_.output.empty() && !has_other && index < outputs.size(); ++index) {
    if (holds_floats(index)) candidates.push_back(index);
  }
  // States come after the result, which may have their shape too.
  for (const std::string& state : state_names_) {
    const auto last = std::find_if(candidates.rbegin(), candidates.rend(),
                                   [&](size_t output) { return fits(output, state); });
    if (candidates.size() > 1 && last != candidates.rend())
      candidates.erase(std::prev(last.base()));
  }
  Require(!candidates.empty(),
          "no output has a value for each frame that is computed from the first input");
  Require(candidates.size() == 1, "a network has one output; choose with --output among {}",
          Join(output_names_, " "));

  Roles roles{candidates[0]};
  std::set<size_t> taken = {roles.result};
  for (const std::string& state : state_names_) {
    size_t output = 0;
    while (output < outputs.size() && (taken.contains(output) || !fits(output, state))) ++output;
    if (output == outputs.size()) return {roles.result};
    taken.insert(output);
    roles.next_states.push_back(output);
  }
  return roles;
}

}  // namespace linnet
