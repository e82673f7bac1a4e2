#include "linnet/matrix/gather.h"

#include "linnet/matrix/launch.h"

namespace linnet {
namespace {

void GatherRows(ConstMatrixView sources, int input_rows, ConstMatrixView in, MatrixView out,
                Write write) {
  const Operation op("GatherRows", out);
  op.Run(kernels::GatherRows{op.In(in, input_rows, out.NumCols()),
                             op.Indices(sources, out.NumRows()), op.Out(out),
                             write == Write::kAdd});
}

}  // namespace

void RowMap::Assign(const std::vector<int>& sources, int input_rows, Device device) {
  for (const int row : sources) {
    Require(row >= -1 && row < input_rows, "found row {}, expected one below {}", row, input_rows);
  }
  sources_.Assign(ViewOf(sources), DataType::kInt32, device);
  input_rows_ = input_rows;
}

void RowMap::Gather(ConstMatrixView in, MatrixView out, Write write) const {
  GatherRows(sources_, input_rows_, in, out, write);
}

void RowMap::GatherFrom(int first, ConstMatrixView in, MatrixView out) const {
  GatherRows(sources_.View().Cols(first, out.NumRows()), input_rows_, in, out, Write::kSet);
}

void ColumnGroups::Lists::Assign(const std::vector<std::vector<int>>& lists, Device device) {
  std::vector<int> offsets = {0};
  std::vector<int> joined;
  for (const std::vector<int>& list : lists) {
    joined.insert(joined.end(), list.begin(), list.end());
    offsets.push_back(static_cast<int>(joined.size()));
  }
  starts.Assign(ViewOf(offsets), DataType::kInt32, device);
  members.Assign(ViewOf(joined), DataType::kInt32, device);
}

void ColumnGroups::Lists::Pool(ConstMatrixView in, int input_cols, bool maximum, double scale,
                               MatrixView out) const {
  const Operation op("PoolColumns", out);
  op.Run(kernels::PoolColumns{op.In(in, out.NumRows(), input_cols),
                              {op.Indices(starts), op.Indices(members)},
                              op.Out(out, out.NumRows(), Size()),
                              maximum,
                              scale});
}

ColumnGroups::ColumnGroups(const std::vector<std::vector<int>>& groups, int input_cols,
                           Device device) {
  std::vector<std::vector<int>> inverse(input_cols);
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const int col : groups[group]) {
      Require(col >= 0 && col < input_cols, "found column {}, expected one below {}", col,
              input_cols);
      inverse[col].push_back(group);
    }
  }
  groups_.Assign(groups, device);
  inverse_.Assign(inverse, device);
}

void ColumnGroups::Sum(ConstMatrixView in, double scale, MatrixView out) const {
  groups_.Pool(in, inverse_.Size(), /*maximum=*/false, scale, out);
}

void ColumnGroups::SumBackward(ConstMatrixView out_diff, double scale, MatrixView in_diff) const {
  inverse_.Pool(out_diff, groups_.Size(), /*maximum=*/false, scale, in_diff);
}

void ColumnGroups::Max(ConstMatrixView in, MatrixView out) const {
  groups_.Pool(in, inverse_.Size(), /*maximum=*/true, 1, out);
}

void ColumnGroups::MaxBackward(ConstMatrixView in, ConstMatrixView out, ConstMatrixView out_diff,
                               MatrixView in_diff) const {
  const Operation op("MaxColumnsBackward", in_diff);
  const int rows = in_diff.NumRows();
  op.Run(kernels::MaxColumnsBackward{op.In(in),
                                     op.In(out, rows, groups_.Size()),
                                     op.In(out_diff, rows, groups_.Size()),
                                     {op.Indices(inverse_.starts), op.Indices(inverse_.members)},
                                     op.Out(in_diff, rows, inverse_.Size())});
}

void Entries::Assign(const std::vector<Position>& positions, ConstMatrixView matrix) {
  rows_ = matrix.NumRows();
  cols_ = matrix.NumCols();
  std::vector<int> pairs;
  pairs.reserve(2 * positions.size());
  for (const auto [row, col] : positions) {
    Require(row >= 0 && row < rows_ && col >= 0 && col < cols_,
            "the entry ({}, {}) is outside a {} x {} matrix", row, col, rows_, cols_);
    pairs.insert(pairs.end(), {row, col});
  }
  positions_.Assign(ViewOf(pairs), DataType::kInt32, matrix.GetDevice());
}

void Entries::Pick(ConstMatrixView matrix, MatrixView values) const {
  const Operation op("PickEntries", values);
  op.Run(kernels::PickEntries{op.In(matrix, rows_, cols_), op.Indices(positions_),
                              op.Out(values, 1, Size())});
}

void Entries::AddTo(ConstMatrixView values, MatrixView matrix) const {
  const Operation op("AddToEntries", values);
  op.Run(kernels::AddToEntries{op.In(values, 1, Size()), op.Indices(positions_),
                               op.Out(matrix, rows_, cols_)});
}

}  // namespace linnet
