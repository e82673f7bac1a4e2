#include "linnet/nnet/nnet.h"

#include "linnet/matrix/ops.h"
#include "linnet/nnet/nnet-pass.h"

namespace linnet {

Nnet::Nnet(const Nnet& other) : device_(other.device_), type_(other.type_) {
  for (const auto& component : other.components_) components_.push_back(component->Clone());
}

bool Nnet::GivesProbabilities() const {
  return EndsWith("<Softmax>") || EndsWith("<HiddenSoftmax>");
}

bool Nnet::EndsInSoftmax() const { return GivesProbabilities() || EndsWith("<LogSoftmax>"); }

bool Nnet::EndsInKaldiSoftmax(bool or_block_softmax) const {
  return EndsWith("<Softmax>") || (or_block_softmax && EndsWith("<BlockSoftmax>"));
}

Reach Nnet::GetReach() const {
  Reach total;
  for (const auto& component : components_) {
    const Reach own = component->GetReach();
    total = {total.past + own.past, total.future + own.future, total.by_state || own.by_state,
             total.whole || own.whole};
  }
  return total;
}

void Nnet::Append(std::unique_ptr<Component> component) {
  Require(Empty() || component->InputDim() == OutputDim(),
          "found {} inputs, expected the {} outputs of the component before", component->InputDim(),
          OutputDim());
  component->MoveTo(device_, type_);
  components_.push_back(std::move(component));
}

void Nnet::Append(Nnet other) {
  for (auto& component : other.components_) Append(std::move(component));
}

void Nnet::Remove(int first, int count) {
  Require(first >= 0 && count >= 0 && count <= NumComponents() - first,
          "cannot remove {} components: the network has {}", count, NumComponents());
  if (count > 0 && first > 0 && first + count < NumComponents()) {
    Require(components_[first - 1]->OutputDim() == components_[first + count]->InputDim(),
            "without those components, {} outputs would meet {} inputs",
            components_[first - 1]->OutputDim(), components_[first + count]->InputDim());
  }
  components_.erase(components_.begin() + first, components_.begin() + first + count);
}

void Nnet::ForEachComponent(FunctionRef<void(Component&)> visit) {
  for (const auto& component : components_) {
    visit(*component);
    for (Nnet* nested : component->NestedNetworks()) nested->ForEachComponent(visit);
  }
}

void Nnet::MoveTo(Device device, DataType type) {
  if (device == device_ && type == type_) return;
  for (const auto& component : components_) component->MoveTo(device, type);
  device_ = device;
  type_ = type;
}

void Nnet::KeepOnlyForInference() {
  ForEachComponent([](Component& component) { component.KeepOnlyPacked(); });
}

std::vector<ParameterSlot> Nnet::Parameters() {
  std::vector<ParameterSlot> slots;
  for (int index = 0; index < NumComponents(); ++index) {
    for (ParameterSlot& slot : GetComponent(index).Parameters()) {
      slot.name = fmt::format("{}.{}", index + 1, slot.name);
      slots.push_back(std::move(slot));
    }
  }
  return slots;
}

MatrixBuffer Nnet::Forward(ConstMatrixView in) const {
  NnetPass pass(*this);
  return {pass.Forward(in, SequenceLayout::Single(in.NumRows())), type_, device_};
}

std::string ComponentLabel(int index, std::string_view marker) {
  return fmt::format("component {} {}", index + 1, marker);
}

void CheckFeatures(ConstMatrixView features, int dim) {
  Require(features.Empty() || dim == 0 || features.NumCols() == dim,
          "found features of dimension {}, but the network takes {}", features.NumCols(), dim);
  Require(AllFinite(features), "found NaN or Inf in the features, expected finite numbers");
}

}  // namespace linnet
