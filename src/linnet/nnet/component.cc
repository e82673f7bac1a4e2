#include "linnet/nnet/component.h"

#include <list>

#include "linnet/base/text.h"
#include "linnet/nnet/file/prototype.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/nnet/nnet.h"
#include "linnet/nnet/registry.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {
namespace {

struct Contents final : Fields {
  std::vector<ParameterSlot> parameters;
  std::vector<std::pair<std::string, Nnet*>> networks;

  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer /*initializer*/,
             const UpdateRule& rule) override {
    if (!parameter.Empty()) parameters.push_back({std::string(name), &parameter, shape.form, rule});
  }
  void Network(std::string_view name, Nnet& nnet) override { networks.emplace_back(name, &nnet); }
};

Contents ContentsOf(Component& component) {
  Contents contents;
  component.Describe(contents);
  return contents;
}

std::vector<ParameterSlot> AllParameters(Component& component) {
  Contents contents = ContentsOf(component);
  for (const auto& [name, nnet] : contents.networks) {
    for (ParameterSlot& slot : nnet->Parameters()) {
      slot.name = name + "." + slot.name;
      contents.parameters.push_back(std::move(slot));
    }
  }
  return contents.parameters;
}

struct OptionSetter final : Fields {
  std::string_view wanted;
  float value = 0;
  bool found = false;

  void Visit(const Setting& option) override {
    const bool stored = option.use == Use::kOptional || option.use == Use::kAtDefault;
    if (!stored || !EqualsIgnoringCase(option.name, wanted) ||
        !std::holds_alternative<float*>(option.target))
      return;
    *std::get<float*>(option.target) = value;
    found = true;
  }
};

}  // namespace

NnetPass& ComponentPass::Nested(int index, const Nnet& nnet) {
  auto& passes = State<std::list<NnetPass>>();
  if (index == std::ssize(passes)) passes.emplace_back(nnet, options);
  NnetPass& pass = *std::next(passes.begin(), index);
  pass.SetSeed(RandomBits(seed, index));
  return pass;
}

std::unique_ptr<Component> Component::Read(std::string_view text) {
  Input input{std::string(text), ""};
  Reader reader(input, Reader::Content::kModel);
  auto component = ReadComponent(reader);
  if (!reader.AtEnd()) reader.Unexpected("the end of the component");
  component->MoveTo(Device::Default());
  return component;
}

std::unique_ptr<Component> Component::Init(std::string_view line, uint64_t seed) {
  auto component = InitComponent(line, seed);
  component->MoveTo(Device::Default());
  return component;
}

std::string_view Component::Marker() const { return kind_->marker; }

bool IsComponentName(std::string_view name) {
  const bool is_number = name.find_first_not_of("0123456789-") == std::string::npos;
  return !is_number && name.find_first_of(" \t,:;<>#!@*?[]\\") == std::string::npos &&
         IsText(name) && name.size() <= kLongestToken;
}

void Component::SetName(std::string name) {
  Require(name.empty() || IsComponentName(name),
          "found the name {}, expected a word such as adapter.down, that is no number and has none "
          "of ,:;<>#!@*?[]\\",
          Quoted(name));
  name_of_component_ = std::move(name);
}

FrameContext Component::GetContext() const {
  Contents contents;
  Inspect(contents);
  FrameContext context;
  for (const auto& [name, nnet] : contents.networks) context = context.Widened(nnet->GetContext());
  return context;
}

void Component::Propagate(ConstMatrixView in, MatrixBuffer& out, ComponentPass& pass) const {
  Require(in.NumCols() == input_dim_, "found {} input columns, expected {}", in.NumCols(),
          input_dim_);
  if (pass.layout.NumStreams() == 0) pass.layout = SequenceLayout::Single(in.NumRows());
  Require(in.NumRows() == pass.layout.NumRows(), "found {} rows, but the layout has {}",
          in.NumRows(), pass.layout.NumRows());
  // One row for each sequence spreads over the frames of a value that it is joined with.
  const bool spreads =
      pass.named.layout != nullptr && pass.layout.IsPooled() && GetWiring().broadcasts;
  pass.out_layout = (spreads ? *pass.named.layout : pass.layout).Mapped(GetFrameMap());
  Forward(in, out.Resize(pass.out_layout.NumRows(), output_dim_, in), pass);
}

void Component::Backpropagate(const BackwardArgs& args, ComponentPass& pass) const {
  Require(pass.options.keep_for_backward, "a backward pass needs PassOptions::keep_for_backward");
  Require(args.out_diff.NumRows() == args.out.NumRows() && args.out_diff.NumCols() == output_dim_,
          "found a derivative of {} x {}, expected {} x {}", args.out_diff.NumRows(),
          args.out_diff.NumCols(), args.out.NumRows(), output_dim_);
  Backward(args, pass);
}

std::vector<ParameterSlot> Component::Parameters() { return AllParameters(*this); }

std::vector<const Parameter*> Component::Parameters() const {
  std::vector<const Parameter*> parameters;
  for (const ParameterSlot& slot : AllParameters(const_cast<Component&>(*this)))
    parameters.push_back(slot.parameter);
  return parameters;
}

std::vector<Nnet*> Component::NestedNetworks() {
  std::vector<Nnet*> networks;
  for (const auto& [name, nnet] : ContentsOf(*this).networks) networks.push_back(nnet);
  return networks;
}

bool Component::SetOption(std::string_view name, float value) {
  OptionSetter setter;
  setter.wanted = name;
  setter.value = value;
  Describe(setter);
  return setter.found;
}

void Component::MoveTo(Device device, DataType type) {
  const Contents contents = ContentsOf(*this);
  for (const ParameterSlot& slot : contents.parameters) {
    // Those may still join another network.
    if (slot.parameter->IsOnlyPacked() && !device.IsGpu() && type == DataType::kFloat) continue;
    const ConstMatrixView value = slot.parameter->Value();
    if (value.GetDevice() != device || value.Type() != type)
      slot.parameter->Reset(MatrixBuffer(value, type, device));
  }
  for (const auto& [name, nnet] : contents.networks) {
    Require(nnet->GetFrameMap().KeepsFrames(),
            "'{}' changes the number of frames, which a nested network may not. Branches made with "
            "<Keep> and <Take> may.",
            name);
    nnet->MoveTo(device, type);
  }
  Prepare(device, type);
}

// One list serves both readers and writers; that is its point.
void Component::Inspect(Fields& fields) const { const_cast<Component*>(this)->Describe(fields); }

void Component::DeriveOutputDim(int64_t size, std::string_view reason) {
  if (output_dim_is_open_) {
    RequireDim("the output dimension", size);
    output_dim_ = static_cast<int>(size);
    output_dim_is_open_ = false;
  }
  Require(output_dim_ == size, "found {} outputs, expected {}: {}", output_dim_, size, reason);
}

void RequireDim(std::string_view name, int64_t dim) {
  Require(dim >= 1 && dim <= kLargestDim, "found {} for {}, expected 1 to {}", dim, name,
          kLargestDim);
}

void ComponentHeader::ApplyTo(Component& component) const {
  RequireDim("the output dimension", output_dim);
  RequireDim("the input dimension", input_dim);
  component.kind_ = kind;
  component.input_dim_ = input_dim;
  component.output_dim_ = output_dim;
  component.output_dim_is_open_ = output_dim_is_open;
}

}  // namespace linnet
