// Operations that move values by index. Indices are checked on the CPU when they are set, so the
// kernels can trust them. Outputs must not overlap inputs.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

/// For each output row, the input row that it copies, or -1 for zeros.
class RowMap {
 public:
  void Assign(const std::vector<int>& sources, int input_rows, Device device);
  int NumRows() const { return sources_.NumCols(); }

  void Gather(ConstMatrixView in, MatrixView out, Write write = Write::kSet) const;
  /// Only the output rows from `first` on that `out` has room for.
  void GatherFrom(int first, ConstMatrixView in, MatrixView out) const;

 private:
  MatrixBuffer sources_;
  int input_rows_ = 0;
};

/// For each output column, the input columns that it pools. Its tables are built on first use, so
/// the sizes in a model's header cost no memory until data of that width has come.
class ColumnGroups {
 public:
  /// The `k`th input column of a group.
  using Member = std::function<int(int group, int k)>;

  ColumnGroups() = default;
  ColumnGroups(int groups, int group_size, int input_cols, Member member, Device device);

  /// Each group's sum, times `scale`.
  void Sum(ConstMatrixView in, double scale, MatrixView out) const;
  void SumBackward(ConstMatrixView out_diff, double scale, MatrixView in_diff) const;
  void Max(ConstMatrixView in, MatrixView out) const;
  /// Every tied maximum gets the whole derivative.
  void MaxBackward(ConstMatrixView in, ConstMatrixView out, ConstMatrixView out_diff,
                   MatrixView in_diff) const;

 private:
  struct Tables;

  const Tables& Built() const;

  std::shared_ptr<Tables> tables_;
};

/// Distinct positions in a matrix: the shape of a sparse one.
class Entries {
 public:
  struct Position {
    int row;
    int col;
  };

  void Assign(const std::vector<Position>& positions, ConstMatrixView matrix);

  /// Reads the entries of `matrix` into a vector.
  void Pick(ConstMatrixView matrix, MatrixView values) const;
  void AddTo(ConstMatrixView values, MatrixView matrix) const;

 private:
  int Size() const { return positions_.NumCols() / 2; }

  MatrixBuffer positions_;
  int rows_ = 0;
  int cols_ = 0;
};

}  // namespace linnet
