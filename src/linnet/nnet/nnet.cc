#include "linnet/nnet/nnet.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {

Nnet::Nnet(const Nnet& other) : links_(other.links_), device_(other.device_), type_(other.type_) {
  for (const auto& component : other.components_) components_.push_back(component->Clone());
}

bool Nnet::EndsInSoftmax() const {
  const OutputKind output = LastTraits().output;
  return output == OutputKind::kProbabilities || output == OutputKind::kLogProbabilities;
}

bool Nnet::EndsInKaldiSoftmax(bool or_block_softmax) const {
  const Traits last = LastTraits();
  return last.is_kaldi_softmax && (or_block_softmax || last.output == OutputKind::kProbabilities);
}

FrameContext Nnet::GetContext() const {
  std::vector<FrameContext> after;  // Of each component's output.
  FrameContext total;
  for (int index = 0; index < NumComponents(); ++index) {
    const Component& component = GetComponent(index);
    const int64_t stride = links_.MapBefore(index).stride;
    if (const int keeper = links_.KeeperFor(index); keeper != Links::kNone) {
      const bool replaces = component.GetWiring().kind == Wiring::Kind::kTake;
      total = replaces ? after[keeper] : total.Widened(after[keeper]);
    }
    const FrameContext own = component.GetContext();
    const auto add = [&](int64_t so_far, int64_t rows) {
      return std::min(so_far + std::min(rows, FrameContext::kUnlimited) * stride,
                      FrameContext::kUnlimited);
    };
    // Layers with the same chunks wait for the same frame, so only the first adds look-ahead.
    const int64_t rest_of_chunk = add(0, own.rest_of_chunk);
    const bool shares_chunks = rest_of_chunk == total.rest_of_chunk;
    total = {add(total.past, own.past),
             add(total.future, own.future - (shares_chunks ? own.rest_of_chunk : 0)),
             total.by_state || own.by_state, total.whole || own.whole,
             own.future > 0 ? rest_of_chunk : total.rest_of_chunk};
    after.push_back(total);
  }
  return total;
}

std::optional<int64_t> Nnet::MostFrames() const {
  std::optional<int64_t> most;
  for (int index = 0; index < NumComponents(); ++index) {
    const int rows = GetComponent(index).GetTraits().most_frames;
    if (rows == 0) continue;
    const int64_t frames = links_.MapBefore(index).FramesFor(rows + 1) - 1;
    most = std::min(frames, most.value_or(frames));
  }
  return most;
}

bool Nnet::CanCutBefore(int index) const {
  for (int later = index; later < NumComponents(); ++later) {
    const int keeper = links_.KeeperFor(later);
    if (keeper != Links::kNone && keeper < index) return false;
  }
  return true;
}

void Nnet::Append(std::unique_ptr<Component> component) {
  component->MoveTo(device_, type_);
  links_.Add(*component);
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
  const auto goes = [&](int index) { return index >= first && index < first + count; };
  Links remaining;
  for (int index = 0; index < NumComponents(); ++index) {
    const Component& component = GetComponent(index);
    const auto label = [&] { return ComponentLabel(index, component.Marker()); };
    const int keeper = links_.KeeperFor(index);
    if (keeper != Links::kNone && goes(keeper) && !goes(index)) {
      throw Error("that would part {} from the name {}, which component {} gives", label(),
                  Quoted(component.GetWiring().name), keeper + 1);
    }
    if (!goes(index)) WithContext(label(), [&] { remaining.Add(component); });
  }
  links_ = std::move(remaining);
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
  const bool has_int8 = std::ranges::any_of(Parameters(), [](const ParameterSlot& slot) {
    return slot.parameter->PreferredPrecision() == Precision::kInt8;
  });
  ForEachComponent([&](Component& component) {
    component.KeepOnlyPacked();
    if (has_int8) component.PreferPrecision(Precision::kInt8);
  });
}

std::vector<ParameterSlot> Nnet::Parameters(int first_number) {
  std::vector<ParameterSlot> slots;
  for (int index = 0; index < NumComponents(); ++index) {
    for (ParameterSlot& slot : GetComponent(index).Parameters()) {
      slot.name = fmt::format("{}.{}", index + first_number, slot.name);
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
