#include "linnet/feat/cmvn.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// In frames, of which there are usually 100 a second.
constexpr int kFramesToStartWith = 200;
constexpr int kFramesRemembered = 6000;

}  // namespace

CmvnStats::CmvnStats(std::span<const float> mean, std::span<const float> variance, double count)
    : count_(count) {
  for (size_t col = 0; col < mean.size(); ++col) {
    sums_.push_back(count * mean[col]);
    squares_.push_back(count * (variance[col] + double{mean[col]} * mean[col]));
  }
}

void CmvnStats::Add(ConstMatrixView frames) {
  if (frames.NumRows() == 0) return;
  sums_.resize(frames.NumCols());
  squares_.resize(frames.NumCols());
  for (int row = 0; row < frames.NumRows(); ++row) {
    const std::span<const float> values = frames.HostRow<float>(row);
    for (size_t col = 0; col < values.size(); ++col) {
      sums_[col] += values[col];
      squares_[col] += double{values[col]} * values[col];
    }
  }
  count_ += frames.NumRows();
}

void CmvnStats::LimitTo(double count) {
  if (count_ <= count) return;
  for (double& sum : sums_) sum *= count / count_;
  for (double& sum : squares_) sum *= count / count_;
  count_ = count;
}

double CmvnStats::Variance(int col) const {
  return std::max(squares_[col] / count_ - Mean(col) * Mean(col), 0.0);
}

void CmvnStats::Normalize(const FrontendOptions& options, MatrixView frames) const {
  if (frames.NumRows() == 0) return;
  float* const first_row = frames.HostRow<float>(0).data();
  for (int col = 0; col < frames.NumCols(); ++col) {
    const double mean = Mean(col);
    const double factor =
        options.divide_by_deviation ? 1 / std::sqrt(Variance(col) + options.variance_epsilon) : 1;
    for (int64_t row = 0; row < frames.NumRows(); ++row) {
      float& value = first_row[row * frames.Stride() + col];
      value = static_cast<float>((value - mean) * factor);
    }
  }
}

CmvnStream::CmvnStream(const FrontendOptions& options)
    : options_(options), frontend_(options.WithoutCmvn()) {
  Restart();
}

void CmvnStream::Restart() {
  measuring_.reset();
  measured_ = {};
  running_ = options_.typical_mean.empty()
                 ? CmvnStats()
                 : CmvnStats(options_.typical_mean, options_.typical_variance, kFramesToStartWith);
  frames_to_wait_ = options_.typical_mean.empty() ? kFramesToStartWith : 0;
  pauses_ = PauseFinder(frontend_);
  waiting_.Resize(0, 0);
}

void CmvnStream::Measure(std::span<const float> samples, double rate) {
  if (!measuring_) measuring_.emplace(frontend_, rate);
  measured_.Add(measuring_->Accept(samples, /*last=*/false));
}

ConstMatrixView CmvnStream::Accept(ConstMatrixView frames, bool last) {
  if (measuring_) measured_.Add(measuring_->Accept({}, /*last=*/true));
  measuring_.reset();
  if (measured_.Count() > 0) {
    ready_.Assign(frames);
    measured_.Normalize(options_, ready_);
    return ready_;
  }
  ready_.Resize(0, 0);
  // A frame at a time, so that the sizes of the chunks make no difference.
  for (int row = 0; row < frames.NumRows(); ++row) AcceptLive(frames.Rows(row, 1));
  if (last) ReleaseWaiting();
  return ready_;
}

void CmvnStream::AcceptLive(ConstMatrixView frame) {
  // A microphone hears mostly pauses. By their statistics, noise would come to look like speech.
  if (!pauses_.IsInPause(frame.HostRow<float>(0))) running_.Add(frame);
  running_.LimitTo(kFramesRemembered);
  waiting_.AppendRows(frame);
  if (running_.Count() > 0 && frames_to_wait_ > 0) --frames_to_wait_;
  if (frames_to_wait_ == 0 || waiting_.NumRows() >= kFramesRemembered) ReleaseWaiting();
}

void CmvnStream::ReleaseWaiting() {
  if (waiting_.NumRows() == 0) return;
  if (running_.Count() > 0) {
    running_.Normalize(options_, waiting_);
  } else {
    CmvnStats own;
    own.Add(waiting_);
    own.Normalize(options_, waiting_);
  }
  ready_.AppendRows(waiting_);
  waiting_.Resize(0, 0);
}

}  // namespace linnet
