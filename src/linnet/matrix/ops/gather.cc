#include "linnet/matrix/ops/gather.h"

#include <mutex>
#include <numeric>

#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

void GatherRows(ConstMatrixView sources, int input_rows, ConstMatrixView in, MatrixView out,
                Write write) {
  const Operation op("GatherRows", out);
  op.Run(kernels::GatherRows{op.In(in, input_rows, out.NumCols()),
                             op.Indices(sources, out.NumRows()), op.Out(out),
                             write == Write::kAdd});
}

/// Lists of columns, joined.
struct ColumnLists {
  MatrixBuffer starts;
  MatrixBuffer members;

  void Assign(const std::vector<int>& offsets, const std::vector<int>& joined, Device device) {
    starts.Assign(ViewOf(offsets), DataType::kInt32, device);
    members.Assign(ViewOf(joined), DataType::kInt32, device);
  }

  kernels::Groups For(const Operation& op) const {
    return {op.Indices(starts), op.Indices(members)};
  }

  void Pool(ConstMatrixView in, int input_cols, bool maximum, double scale, MatrixView out) const {
    const Operation op("PoolColumns", out);
    op.Run(kernels::PoolColumns{op.In(in, out.NumRows(), input_cols), For(op),
                                op.Out(out, out.NumRows(), starts.NumCols() - 1), maximum, scale});
  }
};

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

struct ColumnGroups::Tables {
  int groups;
  int group_size;
  int input_cols;
  Member member;
  Device device;

  std::once_flag once;
  ColumnLists forward;
  ColumnLists inverse;  // For each input column, the groups that hold it.

  void Build() {
    std::vector<int> starts = {0};
    std::vector<int> members;
    std::vector<int> inverse_starts(input_cols + 1);
    for (int group = 0; group < groups; ++group) {
      for (int k = 0; k < group_size; ++k) {
        const int col = members.emplace_back(member(group, k));
        Require(col >= 0 && col < input_cols, "found column {}, expected one below {}", col,
                input_cols);
        ++inverse_starts[col + 1];
      }
      starts.push_back(static_cast<int>(members.size()));
    }
    forward.Assign(starts, members, device);

    std::partial_sum(inverse_starts.begin(), inverse_starts.end(), inverse_starts.begin());
    std::vector<int> next = inverse_starts;
    std::vector<int> owners(members.size());
    for (int index = 0; const int col : members) owners[next[col]++] = index++ / group_size;
    inverse.Assign(inverse_starts, owners, device);
  }
};

ColumnGroups::ColumnGroups(int groups, int group_size, int input_cols, Member member, Device device)
    : tables_(new Tables{groups, group_size, input_cols, std::move(member), device}) {}

const ColumnGroups::Tables& ColumnGroups::Built() const {
  std::call_once(tables_->once, &Tables::Build, tables_.get());
  return *tables_;
}

void ColumnGroups::Sum(ConstMatrixView in, double scale, MatrixView out) const {
  Built().forward.Pool(in, tables_->input_cols, /*maximum=*/false, scale, out);
}

void ColumnGroups::SumBackward(ConstMatrixView out_diff, double scale, MatrixView in_diff) const {
  Built().inverse.Pool(out_diff, tables_->groups, /*maximum=*/false, scale, in_diff);
}

void ColumnGroups::Max(ConstMatrixView in, MatrixView out) const {
  Built().forward.Pool(in, tables_->input_cols, /*maximum=*/true, 1, out);
}

void ColumnGroups::MaxBackward(ConstMatrixView in, ConstMatrixView out, ConstMatrixView out_diff,
                               MatrixView in_diff) const {
  const Tables& tables = Built();
  const Operation op("MaxColumnsBackward", in_diff);
  const int rows = in_diff.NumRows();
  op.Run(kernels::MaxColumnsBackward{op.In(in), op.In(out, rows, tables.groups),
                                     op.In(out_diff, rows, tables.groups), tables.inverse.For(op),
                                     op.Out(in_diff, rows, tables.input_cols)});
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
