#include "linnet/matrix/cuda/uploader.h"

#include <algorithm>
#include <utility>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/cuda/check.h"

namespace linnet::cuda {

Uploader::Uploader(cudaStream_t stream) : stream_(stream) {
  Check(cudaStreamCreateWithFlags(&side_stream_, cudaStreamNonBlocking), "create a stream");
  Check(cudaMallocHost(reinterpret_cast<void**>(&pinned_), kParts * kPartBytes), "pin memory");
  Check(cudaMalloc(reinterpret_cast<void**>(&landing_), kParts * kPartBytes), "allocate memory");
  Check(cudaEventCreateWithFlags(&arrived_, cudaEventDisableTiming), "create an event");
  for (cudaEvent_t& event : part_is_free_)
    Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
}

void Uploader::Upload(ConstMatrixView from, MatrixView to) {
  const int most_cols = static_cast<int>(kPartBytes) / SizeOf(to.Type());
  for (int col = 0, cols = 0; col < to.NumCols(); col += cols) {
    cols = std::min(most_cols, to.NumCols() - col);
    for (int row = 0, rows = 0; row < to.NumRows(); row += rows) {
      rows = std::min(most_cols / cols, to.NumRows() - row);
      UploadPiece(from.Rows(row, rows).Cols(col, cols), to.Rows(row, rows).Cols(col, cols));
    }
  }
}

size_t Uploader::Reserve(size_t bytes) {
  constexpr size_t kAlignment = 256;
  if (used_ + bytes > kPartBytes) {
    Deliver();
    Check(cudaEventRecord(part_is_free_[part_], stream_), "mark an upload");
    part_ = (part_ + 1) % kParts;
    used_ = 0;
    // It waits only if the host is a whole ring ahead.
    Check(cudaEventSynchronize(part_is_free_[part_]), "finish its work");
  }
  return part_ * kPartBytes +
         std::exchange(used_, used_ + (bytes + kAlignment - 1) / kAlignment * kAlignment);
}

void Uploader::UploadPiece(ConstMatrixView from, MatrixView to) {
  constexpr size_t kLargeBytes = size_t{128} << 10;
  const size_t bytes = RowBytes(to) * to.NumRows();
  const size_t offset = Reserve(bytes);
  const std::byte* source = pinned_ + offset;
  from.GetDevice().GetBackend().Copy(from, {pinned_ + offset, to.NumRows(), to.NumCols(),
                                            to.NumCols(), to.Type(), from.GetDevice()});
  if (bytes >= kLargeBytes) {
    Check(cudaMemcpyAsync(landing_ + offset, source, bytes, cudaMemcpyDefault, side_stream_),
          "upload a matrix");
    Check(cudaEventRecord(arrived_, side_stream_), "mark an upload");
    Check(cudaStreamWaitEvent(stream_, arrived_, 0), "order an upload");
    source = landing_ + offset;
  }
  if (to.IsDense()) {
    AddParcel(source, to.Data(), bytes);
    return;
  }
  Deliver();
  Check(cudaMemcpy2DAsync(to.Data(), Pitch(to), source, RowBytes(to), RowBytes(to), to.NumRows(),
                          cudaMemcpyDefault, stream_),
        "upload a matrix");
}

void Uploader::AddParcel(const std::byte* from, std::byte* to, size_t bytes) {
  const Deliveries::Parcel parcel{reinterpret_cast<const uint32_t*>(from),
                                  reinterpret_cast<uint32_t*>(to),
                                  static_cast<int>(bytes / sizeof(uint32_t))};
  // The parcels of one kernel arrive in any order.
  const auto same_place = [&](const Deliveries::Parcel& other) {
    return other.to < parcel.to + parcel.words && parcel.to < other.to + other.words;
  };
  if (waiting_.count == Deliveries::kMost ||
      std::any_of(waiting_.parcels, waiting_.parcels + waiting_.count, same_place))
    Deliver();
  waiting_.parcels[waiting_.count++] = parcel;
}

void Uploader::Deliver() {
  if (waiting_.count == 0) return;
  const cudaError_t status = Start(waiting_, stream_);
  waiting_.count = 0;
  Check(status, "upload a matrix");
}

}  // namespace linnet::cuda
