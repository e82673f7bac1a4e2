#pragma once

#include <memory>
#include <string>
#include <vector>

#include "linnet/matrix/cu-matrix.h"
#include "linnet/nnet/links.h"

namespace linnet {

/// A list of components on one device. Each reads the output of the one before it, and perhaps a
/// value that an earlier one has named. An empty list passes its input through.
class Nnet {
 public:
  explicit Nnet(Device device = Device::Cpu()) : device_(device) {}
  Nnet(const Nnet& other);
  Nnet(Nnet&&) noexcept = default;
  Nnet& operator=(const Nnet& other) { return *this = Nnet(other); }
  Nnet& operator=(Nnet&&) noexcept = default;
  ~Nnet() = default;

  int NumComponents() const { return static_cast<int>(components_.size()); }
  bool Empty() const { return components_.empty(); }
  const Component& GetComponent(int index) const { return *components_.at(index); }
  Component& GetComponent(int index) { return *components_.at(index); }
  /// Whether the last component has this marker.
  bool EndsWith(std::string_view marker) const {
    return !Empty() && components_.back()->Marker() == marker;
  }
  /// Of the last component. An empty network has none.
  Traits LastTraits() const { return Empty() ? Traits() : components_.back()->GetTraits(); }
  /// Whether the last component only normalises each frame's scores, so that a loss on logits can
  /// stand in for it.
  bool EndsInSoftmax() const;
  /// The same, of the kinds that Kaldi's programs take off.
  bool EndsInKaldiSoftmax(bool or_block_softmax) const;
  /// Both are 0 if the network is empty.
  int InputDim() const { return Empty() ? 0 : components_.front()->InputDim(); }
  int OutputDim() const { return Empty() ? 0 : components_.back()->OutputDim(); }

  /// In frames of the input.
  FrameContext GetContext() const;
  FrameMap GetFrameMap() const { return links_.MapBefore(NumComponents()); }
  /// In an utterance, where a table of positions limits them.
  std::optional<int64_t> MostFrames() const;
  const Links& GetLinks() const { return links_; }
  /// Whether the components from this one on use no name from before it.
  bool CanCutBefore(int index) const;

  /// What is added moves to this network's device. Throws unless the sizes fit.
  void Append(std::unique_ptr<Component> component);
  void Append(Nnet other);
  /// Throws if a component that stays would lose the value that it uses.
  void Remove(int first, int count);
  std::vector<std::unique_ptr<Component>> TakeComponents() && { return std::move(components_); }
  /// Visits each component, and those of nested networks.
  void ForEachComponent(FunctionRef<void(Component&)> visit);

  Device GetDevice() const { return device_; }
  DataType Type() const { return type_; }
  void MoveTo(Device device, DataType type = DataType::kFloat);
  /// Packs the large weights and frees their originals, which halves the memory, or more at a low
  /// precision. The network can then no longer be trained, moved, copied or written.
  void KeepOnlyForInference();

  /// Named as in "2.bias", counting components from `first_number`.
  std::vector<ParameterSlot> Parameters(int first_number = 1);

  /// One utterance. For batches, streams and training, use an NnetPass.
  MatrixBuffer Forward(ConstMatrixView in) const;

 private:
  std::vector<std::unique_ptr<Component>> components_;
  Links links_;
  Device device_;
  DataType type_ = DataType::kFloat;
};

/// "component 3 <Sigmoid>", for messages.
std::string ComponentLabel(int index, std::string_view marker);

/// Throws unless the features are finite and, unless `dim` is 0, that wide. Empty ones pass.
void CheckFeatures(ConstMatrixView features, int dim);

}  // namespace linnet
