#pragma once

#include <any>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/matrix/sequence-layout.h"
#include "linnet/nnet/fields.h"

namespace linnet {

class NnetPass;
struct ComponentKind;

struct PassOptions {
  /// Whether dropout is on.
  bool training = false;
  /// Whether a backward pass may follow. Without one, components share their working memory.
  bool keep_for_backward = false;
  /// Whether each stream continues from where it ended in the previous batch.
  bool carry_state = false;
  /// Kaldi's trainers depart from the exact derivative: softmax passes its error through,
  /// derivatives are clipped and boosted, and <RecurrentComponent> carries no state.
  bool kaldi_habits = false;
};

/// All that changes while one component runs. The caller owns it, so threads can share a model.
class ComponentPass {
 public:
  explicit ComponentPass(PassOptions options = {}, SequenceLayout layout = {}, uint64_t seed = 0)
      : options(options), layout(std::move(layout)), seed(seed) {}

  /// Working memory, which lasts from a forward pass to its backward pass.
  template <typename T>
  T& Saved() {
    return Find<T>(shared != nullptr && !options.keep_for_backward ? *shared : saved_);
  }
  /// Memory that lasts from one batch to the next.
  template <typename T>
  T& State() {
    return Find<T>(state_);
  }
  /// The pass of the component's `index`th nested network, with this pass's options.
  NnetPass& Nested(int index, const Nnet& nnet);

  PassOptions options;
  SequenceLayout layout;  // If it has no streams, the rows are one sequence.
  uint64_t seed;
  std::list<std::any>* shared = nullptr;

 private:
  template <typename T>
  static T& Find(std::list<std::any>& objects) {
    for (std::any& object : objects) {
      if (T* found = std::any_cast<T>(&object)) return *found;
    }
    return objects.emplace_back().emplace<T>();
  }

  std::list<std::any> saved_;
  std::list<std::any> state_;
};

struct BackwardArgs {
  ConstMatrixView in;
  ConstMatrixView out;
  ConstMatrixView out_diff;
  MatrixView in_diff;    // To be set; empty if nobody needs it.
  Gradients& gradients;  // To be added to, for the parameters that it holds.
};

/// The frames that a frame's output depends on.
struct Reach {
  int64_t past = 0;
  int64_t future = 0;
  bool by_state = false;  // All of the past, through recurrent state.
  bool whole = false;     // No output is known before the sequence ends.
};

/// A parameter as optimisers see it.
struct ParameterSlot {
  std::string name;
  Parameter* parameter;
  Shape::Form form;
  UpdateRule rule;
};

/// One layer. It holds its options and parameters, and nothing that changes during a pass.
class Component {
 public:
  /// From its stored text, and from a prototype's line. Both go to the default device.
  static std::unique_ptr<Component> Read(std::string_view text);
  static std::unique_ptr<Component> Init(std::string_view line, uint64_t seed = 0);

  virtual ~Component() = default;
  virtual std::unique_ptr<Component> Clone() const = 0;

  std::string_view Marker() const;
  int InputDim() const { return input_dim_; }
  int OutputDim() const { return output_dim_; }
  const ComponentKind& GetKind() const { return *kind_; }
  /// Whether a frame's output depends on other frames. Nested networks answer for themselves.
  virtual bool LooksAcrossFrames() const { return false; }
  /// Whether it, or a network in it, takes frames one by one, and so gains from many streams.
  bool IsRecurrent() const { return GetReach().by_state; }
  /// Unless overridden, the widest of its nested networks'.
  virtual Reach GetReach() const;

  /// Checks the shapes and runs the forward pass, sizing `out`.
  void Propagate(ConstMatrixView in, MatrixBuffer& out, ComponentPass& pass) const;
  /// The backward pass of the last Propagate with this `pass`.
  void Backpropagate(const BackwardArgs& args, ComponentPass& pass) const;

  /// Those of nested networks too.
  std::vector<ParameterSlot> Parameters();
  std::vector<const Parameter*> Parameters() const;
  std::vector<Nnet*> NestedNetworks();
  /// Sets the number that is stored after `name`; false if the component has none.
  bool SetOption(std::string_view name, float value);
  void MoveTo(Device device, DataType type = DataType::kFloat);
  /// See Nnet::KeepOnlyForInference.
  virtual void KeepOnlyPacked() {}

  virtual void Describe(Fields& fields) = 0;
  /// Describe, for Fields that change nothing.
  void Inspect(Fields& fields) const;

 protected:
  virtual void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const = 0;
  virtual void Backward(const BackwardArgs& args, ComponentPass& pass) const = 0;
  /// Builds the tables that follow from the options, whenever the component moves.
  virtual void Prepare(Device /*device*/, DataType /*type*/) {}

  /// Gives the output this size if a prototype has left it open. Otherwise it throws unless the
  /// output has that size, which `reason` explains.
  void DeriveOutputDim(int64_t size, std::string_view reason);
  bool OutputDimIsOpen() const { return output_dim_is_open_; }
  void RequireEqualDims() { DeriveOutputDim(input_dim_, "the same as the input"); }

 private:
  friend struct ComponentHeader;

  const ComponentKind* kind_ = nullptr;
  int input_dim_ = 0;
  int output_dim_ = 0;
  bool output_dim_is_open_ = false;  // Only while a prototype's line is being read.
};

/// The base of each concrete component.
template <typename Derived, typename Base = Component>
class ComponentImpl : public Base {
 public:
  std::unique_ptr<Component> Clone() const final {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

 private:
  friend Derived;
  ComponentImpl() = default;
};

/// The most inputs, outputs or cells that a component may have.
inline constexpr int kLargestDim = 1 << 24;

/// Throws unless a size that a file gave is from 1 to kLargestDim.
void RequireDim(std::string_view name, int64_t dim);

/// Lets readers fill in what a file's header says.
struct ComponentHeader {
  const ComponentKind* kind;
  int input_dim = 0;
  int output_dim = 0;
  bool output_dim_is_open = false;  // The component may then change it.

  void ApplyTo(Component& component) const;
};

}  // namespace linnet
