#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "linnet/base/function-ref.h"
#include "linnet/base/random.h"
#include "linnet/io/tagged-values.h"
#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/parameter.h"

namespace linnet {

class Nnet;

/// How optimisers treat a parameter. Only SGD follows `momentum`, `clip` and `penalty`.
struct UpdateRule {
  enum class Penalty : uint8_t {
    kNone,
    kAtOwnRate,     // l1 and l2 are scaled by `learn_rate_coef`.
    kAtGlobalRate,  // They are not, so even a frozen parameter decays.
  };

  float learn_rate_coef = 1;
  float max_norm = 0;  // Of each row; 0 is none.
  bool momentum = true;
  float clip = 0;  // Of each element of the momentum; 0 is none.
  Penalty penalty = Penalty::kNone;
  bool sums_to_one = false;  // After each step it is floored at 0 and scaled so.
  bool learned = true;       // If not, optimisers leave it alone, and nnet-info does not count it.
  bool tracked = false;      // A running statistic, which follows the batches in training.
};

/// A parameter's size and its form in a file.
struct Shape {
  enum class Form : uint8_t { kMatrix, kVectors };

  /// As the number of columns, when reading: whatever the file holds.
  static constexpr int kAnySize = -1;

  static Shape Matrix(int rows, int cols) { return {rows, cols, Form::kMatrix}; }
  /// A matrix that inference needs only as Parameter::Transposed.
  static Shape Factor(int rows, int cols) { return {rows, cols, Form::kMatrix, true}; }
  /// A row for each vector.
  static Shape Vectors(int count, int size) { return {count, size, Form::kVectors}; }
  static Shape Vector(int size) { return Vectors(1, size); }

  int rows;
  int cols;
  Form form;
  bool is_factor = false;
};

/// Gives a parameter's first value at a row and column.
using Initializer = FunctionRef<double(Random&, int, int)>;

inline auto Constant(double value) {
  return [value](Random& /*random*/, int /*row*/, int /*col*/) { return value; };
}
inline auto Uniform(double half_width, double centre = 0) {
  return [=](Random& random, int /*row*/, int /*col*/) {
    return centre + half_width * random.Uniform(-1, 1);
  };
}
inline auto Gaussian(double deviation) {
  return
      [=](Random& random, int /*row*/, int /*col*/) { return 0.0 + deviation * random.Gaussian(); };
}

/// The spread of Alibaba's FSMN code: sqrt(6 / (rows + cols)) is the full width, not half of it.
inline auto Xavier(int rows, int cols) {
  return Uniform(std::sqrt(6.0 / std::max(rows + cols, 1)) / 2);
}

/// What a component calls, in file order, to list all it holds. Reading, writing, prototypes,
/// nnet-info and the optimisers are each a Fields that attends to some of the calls.
class Fields {
 public:
  using Target = TaggedValues::Target;

  enum class Use : uint8_t {
    kOptional,
    kRequired,
    kOldName,    // Read but never written.
    kAtDefault,  // Not written, because a reader will assume its value.
    kPrototype,  // Only in prototypes.
    kPrototypeRequired,
  };

  struct Setting {
    std::string_view name;
    Target target;
    std::string_view help;
    Use use;

    bool IsWritten() const { return use == Use::kOptional || use == Use::kRequired; }
    bool IsForPrototypes() const {
      return use == Use::kPrototype || use == Use::kPrototypeRequired;
    }
    bool IsRequired() const { return use == Use::kRequired || use == Use::kPrototypeRequired; }
  };

  /// What a component needs in order to start from a prototype.
  struct Start {
    Random& random;
    /// Builds the network of a prototype file that this one names.
    FunctionRef<Nnet(std::string_view)> from_prototype;
    /// Reads the network of a model file that this one names.
    FunctionRef<Nnet(std::string_view)> from_model;
    /// The width of the value that an earlier <Keep> has named.
    FunctionRef<int(std::string_view)> named_dim;
    /// Not for a line in a stored model.
    bool may_open_files = false;
  };

  virtual ~Fields() = default;

  /// A `<Name> value` pair. Options come first, and may be read in any order.
  void Option(std::string_view name, Target target, std::string_view help,
              Use use = Use::kOptional) {
    Visit({name, target, help, use});
  }
  /// The same, but written only if it differs from `usual`, which must be the member's default. An
  /// option that is new to a released component must be of this kind, so that a model which does
  /// not use it keeps its bytes.
  template <typename T>
  void OptionUnless(const std::type_identity_t<T>& usual, std::string_view name, T* target,
                    std::string_view help) {
    Visit({name, target, help, *target == usual ? Use::kAtDefault : Use::kOptional});
  }
  virtual void Visit(const Setting& /*option*/) {}
  /// Every list has this call. The options and the component's sizes are set when it returns.
  virtual void EndOptions() {}

  // The rest is stored in a fixed order, and is no part of a prototype.

  virtual void Token(std::string_view /*token*/) {}
  virtual void Value(std::string_view /*name*/, Target /*target*/) {}
  virtual void Param(std::string_view /*name*/, Parameter& /*parameter*/, Shape /*shape*/,
                     Initializer /*initializer*/, const UpdateRule& /*rule*/) {}
  /// A matrix that is stored in double and is not learned. It starts as zeros.
  virtual void Counts(std::string_view /*name*/, CuMatrix<double>& /*counts*/, Shape /*shape*/) {}
  virtual void Network(std::string_view /*name*/, Nnet& /*nnet*/) {}
  /// Where Kaldi's text form starts a new line.
  virtual void NewLine() {}

  /// Null unless a prototype is being read.
  virtual const Start* Starting() const { return nullptr; }
  /// Null unless a stored model is being read. A dialect's layout may depend on what comes next.
  virtual Reader* Reading() { return nullptr; }
  /// False for a listing that leaves out values that only number things.
  virtual bool Stores() const { return true; }
};

inline constexpr std::string_view kLearnRateHelp = "factor on the weights' learning rate";
inline constexpr std::string_view kBiasLearnRateHelp = "factor on the biases' learning rate";

/// nnet-info shows the network of this name after the others, as Kaldi does.
inline constexpr std::string_view kSelectorName = "selector";

/// A number that only some writers of a dialect store. A copy has it if the original did.
struct RareOption {
  static constexpr float kAbsent = -1e30F;

  bool Given() const { return value != kAbsent; }
  void List(Fields& fields, std::string_view name, std::string_view help) {
    fields.Option(name, &value, help, Given() ? Fields::Use::kOptional : Fields::Use::kOldName);
  }

  float value = kAbsent;
};

}  // namespace linnet
