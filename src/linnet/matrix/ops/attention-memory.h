// Keys and values that are kept for later queries, in passes without a backward pass. Rows have
// their heads side by side.
#pragma once

#include <optional>
#include <span>

#include "linnet/matrix/inference-kernels.h"

namespace linnet {

/// Laid out by head, and only appended to. A copy goes on by itself.
class KeyValueCache {
 public:
  struct Workspace {
    MatrixBuffer query;
    MatrixBuffer weights;  // Of the latest query: a row for each head.
  };

  void Append(ConstMatrixView keys, ConstMatrixView values, int heads);
  /// One query sees all the keys so far, of which there must be some.
  void Attend(ConstMatrixView query, double scale, Workspace& memory, MatrixView out) const;

 private:
  void Grow(int capacity, ConstMatrixView like);

  // Each head has `capacity_` rows of both. Stacked products take only writable views.
  mutable MatrixBuffer keys_, values_;
  int heads_ = 0;
  int size_ = 0;
  int capacity_ = 0;
};

/// Keys and values that are all known at once. A CPU packs them for its fused kernel.
class FixedKeysAndValues {
 public:
  /// Whether the fused kernel takes such rows. It is then the fastest way for many queries too.
  static bool CanFuse(ConstMatrixView rows);

  /// There must be some. A CPU that has `precision` computes at that, whatever its device's.
  void Assign(ConstMatrixView keys, ConstMatrixView values, int heads,
              std::optional<Precision> precision);
  /// Each query sees all the keys. For each of `watched_heads`, a row of `weights` gets how much
  /// the last query took of each value.
  void Attend(ConstMatrixView queries, double scale, MatrixView out,
              std::span<const int> watched_heads = {}, MatrixView weights = {}) const;

  int Size() const { return size_; }

 private:
  int size_ = 0;
  int width_ = 0;
  const InferenceKernels* fused_ = nullptr;
  MatrixBuffer packed_;
  KeyValueCache unpacked_;  // Where there is no fused kernel.
};

}  // namespace linnet
