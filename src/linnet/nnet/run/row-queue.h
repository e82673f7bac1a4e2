#pragma once

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

/// Rows that are added at one end and dropped at the other, and stay adjacent in memory. Once their
/// number stops growing, it allocates nothing.
class RowQueue {
 public:
  /// Whenever it grows, it makes room for this many rows more, so that it soon stops growing.
  void Expect(int rows) { expected_ = rows; }

  int NumRows() const { return end_ - first_; }
  ConstMatrixView Rows() const { return buffer_.View().Rows(first_, NumRows()); }
  void Drop(int count) { first_ += count; }

  void Push(ConstMatrixView rows) {
    if (rows.NumRows() == 0 && buffer_.NumCols() > 0) return;
    if (rows.NumRows() > buffer_.NumRows() - end_ || buffer_.NumCols() == 0) MakeRoom(rows);
    Copy(rows, buffer_.View().Rows(end_, rows.NumRows()));
    end_ += rows.NumRows();
  }

 private:
  /// With twice the room that is needed, each row is moved at most once on average.
  void MakeRoom(ConstMatrixView rows) {
    constexpr int64_t kMostRows = 1 << 29;
    const int64_t needed = int64_t{NumRows()} + rows.NumRows();
    Require(needed <= kMostRows, "a stream cannot hold {} frames back", needed);
    MatrixBuffer larger;
    const bool grows = 2 * needed > buffer_.NumRows() || buffer_.NumCols() == 0;
    if (grows) larger.Resize(static_cast<int>(2 * (needed + expected_)), rows.NumCols(), rows);
    if (NumRows() > 0) Copy(Rows(), (grows ? larger : buffer_).View().Rows(0, NumRows()));
    if (grows) buffer_ = std::move(larger);
    end_ = NumRows();
    first_ = 0;
  }

  int expected_ = 0;
  MatrixBuffer buffer_;
  int first_ = 0;
  int end_ = 0;
};

}  // namespace linnet
