#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "linnet/matrix/ops/products.h"
#include "linnet/matrix/ops/updates.h"

namespace linnet {

/// A learned matrix or vector, with packed copies that follow its changes. Many threads may read
/// one at once.
class Parameter {
 public:
  Parameter() = default;
  Parameter(const Parameter& other) { *this = other; }
  Parameter& operator=(const Parameter& other) {
    if (this != &other) Reset(other.Stored());
    file_precision = other.file_precision;
    return *this;
  }
  ~Parameter() = default;

  int NumRows() const { return rows_; }
  int NumCols() const { return cols_; }
  bool Empty() const { return rows_ == 0 || cols_ == 0; }
  ConstMatrixView Value() const { return Stored(); }
  /// For one change, to be made before the parameter is used again.
  MatrixView Edit() {
    ++version_;
    return value_;
  }
  void Reset(MatrixBuffer value) {
    ++version_;
    value_ = std::move(value);
    rows_ = value_.NumRows();
    cols_ = value_.NumCols();
  }
  /// Frees all but what Transposed(), or else Plain(), needs. Only forward passes work afterwards.
  void KeepOnlyPacked(Transpose transpose = Transpose::kYes);
  /// Becomes int8 weights that are only packed, without their floats ever being in memory at once.
  /// See PackedMatrix::PackRows.
  void ResetToPackedInt8(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                         Device device);
  /// Frees its values, where its owner has packed them in another way.
  void DropValue() { value_ = MatrixBuffer(); }
  bool IsOnlyPacked() const { return value_.NumRows() != rows_; }
  /// KeepOnlyPacked for each of some equal blocks of its columns, which stand for it from now on.
  std::vector<Parameter> KeepOnlyPackedColumns(int parts);
  /// The precision of its products after KeepOnlyPacked, where the CPU has it.
  void PreferPrecision(Precision precision) { precision_ = precision; }
  std::optional<Precision> PreferredPrecision() const { return precision_; }

  /// For in * value^T, the forward pass of a layer whose rows are its outputs.
  const PackedMatrix& Transposed() const { return Packed(Transpose::kYes); }
  /// For out_diff * value.
  const PackedMatrix& Plain() const { return Packed(Transpose::kNo); }

  /// out = in * value^T + bias. Weights that are `training` change at each step, so are not packed.
  void Forward(ConstMatrixView in, ConstMatrixView bias, bool training, MatrixView out,
               const Epilogue& epilogue = {}) const;
  /// in_diff = out_diff * value.
  void Backward(ConstMatrixView out_diff, MatrixView in_diff) const;

  /// That of the file which it was read from.
  Precision file_precision = Precision::kFp32;

 private:
  struct Cache {
    PackedMatrix matrix;
    std::atomic<uint64_t> version = 0;
  };

  const MatrixBuffer& Stored() const {
    Require(!IsOnlyPacked(), "these weights are kept only for forward passes");
    return value_;
  }
  const PackedMatrix& Packed(Transpose transpose) const;

  MatrixBuffer value_;
  int rows_ = 0;
  int cols_ = 0;
  std::optional<Precision> precision_;
  uint64_t version_ = 1;
  mutable std::mutex mutex_;
  mutable std::array<Cache, 2> caches_;
};

/// A step that is known before its gradient is.
struct PlannedUpdate {
  MomentumStep step;
  MatrixView velocity;
  Parameter* parameter = nullptr;  // Null if there is no plan, or no longer.
};

/// The gradients of some parameters, in one buffer. Backward passes add to them.
class Gradients {
 public:
  struct Spent {
    MatrixView gradient;
    /// Whether the taker must set it to zero. Not if the next product will overwrite it anyway.
    bool must_clear;
  };

  Gradients() = default;
  /// All zeros, with the parameters' type and device.
  explicit Gradients(const std::vector<const Parameter*>& parameters);
  Gradients(Gradients&&) = default;
  Gradients& operator=(Gradients&&) = default;

  bool Holds(const Parameter& parameter) const { return entries_.contains(&parameter); }
  /// Nothing if the parameter is not among them.
  std::optional<MatrixView> Of(const Parameter& parameter);
  /// All of them, and some zeros between.
  MatrixView All();
  /// The parameter must be among them.
  PlannedUpdate& PlanFor(const Parameter& parameter) { return entries_.at(&parameter).plan; }

  /// Adds out_diff^T * in, if the weights are among them. If they have a PlannedUpdate, it is
  /// carried out instead. So this must be their whole gradient, and their last use in the pass.
  void AddProduct(const Parameter& weights, ConstMatrixView in, ConstMatrixView out_diff);

  /// For an update, after which the gradient counts as zero. The parameter must be among them.
  Spent Spend(const Parameter& parameter);

  /// What the derivatives that lead to these have been multiplied by.
  float loss_scale = 1;

 private:
  struct Entry {
    MatrixView rows;  // Of the buffer.
    MatrixView gradient;
    // Memory is cleared on first use, so what only planned updates reach is never touched.
    bool touched = false;
    bool stale = false;       // It counts as zero, whatever the memory holds.
    bool by_product = false;  // AddProduct has written it since the last update.
    PlannedUpdate plan;

    MatrixView Cleared();
  };

  MatrixBuffer buffer_;
  std::unordered_map<const Parameter*, Entry> entries_;
};

/// Adds the gradients of out = in * weights^T + bias, for those that `gradients` holds,
/// under the terms of Gradients::AddProduct.
void AddAffineGradients(ConstMatrixView in, ConstMatrixView out_diff, const Parameter& weights,
                        const Parameter& bias, Gradients& gradients);

}  // namespace linnet
