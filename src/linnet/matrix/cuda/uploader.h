#pragma once

#include <cuda_runtime_api.h>

#include <array>

#include "linnet/matrix/cuda/launchers.h"
#include "linnet/matrix/view.h"

namespace linnet::cuda {

/// Sends matrices through a ring of pinned memory, so that the host need not wait for the stream.
/// Large ones cross the bus on a stream of their own, while the steps before them still run. Small
/// ones wait for each other, and are fetched by one kernel.
class Uploader {
 public:
  explicit Uploader(cudaStream_t stream);

  /// `from` may change as soon as this returns.
  void Upload(ConstMatrixView from, MatrixView to);
  /// Puts the uploads that are waiting on the stream. It must come before any other use of that.
  void Deliver();

 private:
  static constexpr size_t kPartBytes = size_t{4} << 20;
  static constexpr int kParts = 8;

  /// The offset in the ring of room for up to kPartBytes.
  size_t Reserve(size_t bytes);
  void UploadPiece(ConstMatrixView from, MatrixView to);
  void AddParcel(const std::byte* from, std::byte* to, size_t bytes);

  cudaStream_t stream_;
  cudaStream_t side_stream_ = nullptr;
  cudaEvent_t arrived_ = nullptr;
  std::byte* pinned_ = nullptr;
  std::byte* landing_ = nullptr;  // The ring's twin on the device.
  std::array<cudaEvent_t, kParts> part_is_free_{};
  Deliveries waiting_{};
  int part_ = 0;
  size_t used_ = 0;
};

inline size_t RowBytes(ConstMatrixView view) {
  return static_cast<size_t>(view.NumCols()) * SizeOf(view.Type());
}
inline size_t Pitch(ConstMatrixView view) { return view.Stride() * SizeOf(view.Type()); }

}  // namespace linnet::cuda
