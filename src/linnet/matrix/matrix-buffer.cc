#include "linnet/matrix/matrix-buffer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

// Far beyond any memory, and small enough that a count of bytes cannot overflow.
constexpr int64_t kMostElements = int64_t{1} << 48;

}  // namespace

MatrixBuffer::MatrixBuffer(ConstMatrixView source, DataType type, Device device) {
  Assign(source, type, device);
}

MatrixBuffer::MatrixBuffer(const std::shared_ptr<void>& owner, MatrixView view)
    : memory_(owner, view.Data()), capacity_(view.Size() * SizeOf(view.Type())), view_(view) {
  Require(view.IsDense(), "a buffer cannot take a view with gaps between its rows");
}

MatrixBuffer::MatrixBuffer(const MatrixBuffer& other) { Assign(other); }

MatrixBuffer::MatrixBuffer(MatrixBuffer&& other) noexcept
    : memory_(std::move(other.memory_)),
      capacity_(std::exchange(other.capacity_, 0)),
      view_(std::exchange(other.view_, {})) {}

MatrixBuffer& MatrixBuffer::operator=(MatrixBuffer other) noexcept {
  std::swap(memory_, other.memory_);
  std::swap(capacity_, other.capacity_);
  std::swap(view_, other.view_);
  return *this;
}

MatrixView MatrixBuffer::Resize(int rows, int cols, DataType type, Device device) {
  Require(rows >= 0 && cols >= 0 && int64_t{rows} * cols <= kMostElements,
          "cannot make a matrix of {} x {}", rows, cols);
  const int64_t bytes = int64_t{rows} * cols * SizeOf(type);
  if (bytes > capacity_ || device != view_.GetDevice()) {
    // A buffer that grows in small steps leaves holes in the heap. Untouched pages cost nothing.
    const bool grows_on_cpu = device == view_.GetDevice() && !device.IsGpu();
    Reallocate(grows_on_cpu ? std::max(bytes, 2 * capacity_) : bytes, device);
  }
  view_ = MatrixView(memory_.get(), rows, cols, cols, type, device);
  return {memory_.get(), rows, cols, cols, type, device};
}

void MatrixBuffer::Reallocate(int64_t bytes, Device device) {
  *this = MatrixBuffer();
  if (bytes == 0) return;
  Backend& backend = device.GetBackend();
  memory_.reset(backend.Allocate(bytes),
                [&backend, bytes](std::byte* memory) { backend.Free(memory, bytes); });
  capacity_ = bytes;
}

MatrixView MatrixBuffer::Assign(ConstMatrixView source, DataType type, Device device) {
  const auto held = memory_;  // The source may be a part of this buffer.
  Copy(source, Resize(source.NumRows(), source.NumCols(), type, device));
  return view_;
}

void MatrixBuffer::AppendRows(ConstMatrixView rows) {
  if (rows.NumRows() == 0) return;
  const int old_rows = NumRows();
  const int cols = rows.NumCols();
  Require(old_rows == 0 || cols == NumCols(), "AppendRows: found {} columns, expected {}", cols,
          NumCols());
  constexpr int64_t kMostRows = std::numeric_limits<int>::max();
  const int64_t total = int64_t{old_rows} + rows.NumRows();
  Require(total <= kMostRows, "AppendRows: {} rows are too many for one matrix", total);
  const auto held = memory_;  // The rows may be a part of this buffer.
  if (total * cols * SizeOf(view_.Type()) > capacity_) {
    MatrixBuffer larger;
    const int64_t room = std::clamp(int64_t{2} * old_rows, total, kMostRows);
    larger.Resize(static_cast<int>(room), cols, view_);
    if (old_rows > 0) Copy(view_, larger.View().Rows(0, old_rows));
    *this = std::move(larger);
  }
  Copy(rows, Resize(static_cast<int>(total), cols, view_).Rows(old_rows, rows.NumRows()));
}

}  // namespace linnet
