#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/matrix/sequence-layout.h"
#include "linnet/nnet/fields.h"
#include "linnet/nnet/objects-by-type.h"
#include "linnet/nnet/traits.h"

namespace linnet {

class NnetPass;
class RunningStatistics;
struct ComponentKind;
struct StreamState;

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
  /// Where batch normalisation keeps its running statistics up to date in training. It then treats
  /// any that are not among them as frozen. If null, none changes.
  const RunningStatistics* statistics = nullptr;
};

/// Rows, and the sequences that they belong to.
struct NamedValue {
  ConstMatrixView rows;
  const SequenceLayout* layout = nullptr;
};

/// All that changes while one component runs. The caller owns it, so threads can share a model.
class ComponentPass {
 public:
  explicit ComponentPass(PassOptions options = {}, SequenceLayout layout = {}, uint64_t seed = 0)
      : options(options), layout(std::move(layout)), seed(seed) {}

  /// Working memory, which lasts from a forward pass to its backward pass.
  template <typename T>
  T& Saved() {
    return options.keep_for_backward ? saved_.Get<T>() : Scratch<T>();
  }
  /// Working memory that lasts only for one call, and which other components use too.
  template <typename T>
  T& Scratch() {
    return (shared != nullptr ? *shared : saved_).Get<T>();
  }
  /// Memory that lasts from one batch to the next.
  template <typename T>
  T& State() {
    return (carried != nullptr ? *carried : state_).Get<T>();
  }
  /// The pass of the component's `index`th nested network, with this pass's options.
  NnetPass& Nested(int index, const Nnet& nnet);

  Framing GetFraming() const { return {layout, out_layout, origin}; }

  PassOptions options;
  SequenceLayout layout;      // Of the input. If it has no streams, the rows are one sequence.
  SequenceLayout out_layout;  // Propagate sets it.
  int origin = 0;             // See Framing.
  NamedValue named;           // For a component that joins one.
  Epilogue epilogue;          // For a component that takes one.
  uint64_t seed;
  // The caller's memory, in place of the pass's own.
  ObjectsByType* shared = nullptr;   // For Scratch.
  ObjectsByType* carried = nullptr;  // For State.

 private:
  ObjectsByType saved_;
  ObjectsByType state_;
};

struct BackwardArgs {
  ConstMatrixView in;
  ConstMatrixView out;
  ConstMatrixView out_diff;
  MatrixView in_diff;     // To be set; empty if nobody needs it.
  Gradients& gradients;   // To be added to, for the parameters that it holds.
  MatrixView named_diff;  // As `in_diff`, for the named value.
};

/// The frames that an output depends on, before and after the one that it belongs to.
struct FrameContext {
  /// More frames than any stream will have.
  static constexpr int64_t kUnlimited = int64_t{1} << 36;

  int64_t past = 0;
  int64_t future = 0;
  bool by_state = false;  // All of the past, through recurrent state.
  bool whole = false;     // No output is known before the sequence ends.
  /// Where outputs come a chunk at a time: the part of `future` that is the rest of the chunk.
  int64_t rest_of_chunk = 0;

  FrameContext Widened(const FrameContext& other) const {
    const int64_t after_chunk =
        std::max(future - rest_of_chunk, other.future - other.rest_of_chunk);
    const int64_t rest = std::max(rest_of_chunk, other.rest_of_chunk);
    return {std::max(past, other.past), after_chunk + rest, by_state || other.by_state,
            whole || other.whole, rest};
  }
};

/// What a component has to do with its network's named values.
struct Wiring {
  enum class Kind : uint8_t {
    kNone,
    kKeep,             // It passes its input on, and names it.
    kTake,             // It passes the named value on.
    kJoin,             // It computes from both, row by row.
    kAttend,           // Each row of its input sees all the rows of the named value.
    kAttendToEncoder,  // The same of the encoder's output, which is given to a pass.
  };
  static constexpr std::string_view kEncoder = "encoder";

  Kind kind = Kind::kNone;
  std::string_view name;
  int named_dim = 0;        // The width that the named value must have.
  bool broadcasts = false;  // Whether one row for a sequence may meet many.
};

/// How a pass without training may fuse a component into the product before it, or leave it out.
struct Fusion {
  bool passes_through = false;
  bool takes_epilogue = false;           // It applies ComponentPass::epilogue.
  std::optional<Activation> activation;  // It is only this function of each element.
  std::optional<float> sum;              // It is only the named value plus this times its input.
};

/// One component's part in a stream. It holds only working memory; its history is in the state.
class ComponentStream {
 public:
  virtual ~ComponentStream() = default;
  /// Takes the new rows of its input and of any named value. Returns the outputs that are now
  /// known, which last until the next call.
  virtual ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView named, bool last,
                                 StreamState& state) = 0;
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
  /// What flags can choose it by, such as encoder.layers.3.fc1. It may be empty, or shared.
  const std::string& Name() const { return name_of_component_; }
  /// Throws unless it is empty or IsComponentName.
  void SetName(std::string name);
  int InputDim() const { return input_dim_; }
  int OutputDim() const { return output_dim_; }
  const ComponentKind& GetKind() const { return *kind_; }
  /// Whether a frame's output depends on other frames. Nested networks answer for themselves.
  virtual bool LooksAcrossFrames() const { return false; }
  /// Whether it, or a network in it, takes frames one by one, and so gains from many streams.
  bool IsRecurrent() const { return GetContext().by_state; }
  /// Unless overridden, the widest of its nested networks'.
  virtual FrameContext GetContext() const;
  virtual Traits GetTraits() const { return {}; }
  virtual FrameMap GetFrameMap() const { return {}; }
  virtual Wiring GetWiring() const { return {}; }
  virtual Fusion GetFusion() const { return {}; }

  /// Checks the shapes and runs the forward pass, sizing `out`.
  void Propagate(ConstMatrixView in, MatrixBuffer& out, ComponentPass& pass) const;
  /// The backward pass of the last Propagate with this `pass`.
  void Backpropagate(const BackwardArgs& args, ComponentPass& pass) const;

  // NnetStream keeps a component's history by its FrameContext. These let it do so
  // differently.

  /// Null for the usual way.
  virtual std::unique_ptr<ComponentStream> NewStream() const { return nullptr; }
  /// The same for a stream that mostly gets one row at a time, as a decoder's does.
  virtual std::unique_ptr<ComponentStream> NewTokenStream() const { return NewStream(); }
  /// What the history keeps of these new frames, so that no work on them is done twice.
  virtual ConstMatrixView ToHistory(ConstMatrixView in, ComponentPass& /*pass*/) const {
    return in;
  }
  /// Computes the outputs of the pass's Framing.
  virtual void ForwardFromHistory(ConstMatrixView history, MatrixView out,
                                  ComponentPass& pass) const {
    Forward(history, out, pass);
  }

  /// Those of nested networks too.
  std::vector<ParameterSlot> Parameters();
  std::vector<const Parameter*> Parameters() const;
  std::vector<Nnet*> NestedNetworks();
  /// Sets the number that is stored after `name`; false if the component has none.
  bool SetOption(std::string_view name, float value);
  void MoveTo(Device device, DataType type = DataType::kFloat);
  /// See Nnet::KeepOnlyForInference.
  virtual void KeepOnlyPacked() {}
  /// For products that have no weights: the precision of the network's others, in inference.
  virtual void PreferPrecision(Precision /*precision*/) {}
  /// For attention in chunks, whose weights suit any size. Others ignore it.
  virtual void SetChunkSize(int /*frames*/) {}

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
  std::string name_of_component_;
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

inline constexpr std::string_view kNameTag = "<Name>";
/// Whether it is one word that a list of components can hold.
bool IsComponentName(std::string_view name);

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
