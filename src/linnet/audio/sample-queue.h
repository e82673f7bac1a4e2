#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "linnet/audio/resampler.h"

namespace linnet {

/// The part of a recording that is still needed. Samples are added at the end and dropped at the
/// start, and each keeps the index that it has in the recording.
class SampleQueue {
 public:
  /// `begin` is the index of the first sample that will be added.
  explicit SampleQueue(int64_t begin = 0) : begin_(begin) {}

  int64_t Begin() const { return begin_; }
  int64_t End() const { return begin_ + std::ssize(samples_); }
  /// The index itself if it lies from Begin to End, and otherwise the nearer of the two.
  int64_t Clamp(int64_t index) const { return std::clamp(index, Begin(), End()); }

  // These last until the queue changes.
  std::span<const float> All() const { return samples_; }
  /// Those from `first` up to `end`, as far as the queue holds them.
  std::span<const float> Between(int64_t first, int64_t end) const {
    first = Clamp(first);
    return All().subspan(first - begin_, std::max(Clamp(end), first) - first);
  }

  void Reserve(size_t count) { samples_.reserve(count); }
  void Push(std::span<const float> samples) {
    samples_.insert(samples_.end(), samples.begin(), samples.end());
  }
  void PushZeros(size_t count) { samples_.resize(samples_.size() + count); }
  /// Adds what the resampler makes of these samples.
  void PushResampled(Resampler& resampler, std::span<const float> samples, bool last) {
    resampler.Accept(samples, last, samples_);
  }

  void DropBefore(int64_t index) {
    index = Clamp(index);
    samples_.erase(samples_.begin(), samples_.begin() + static_cast<ptrdiff_t>(index - begin_));
    begin_ = index;
  }
  /// Readies it for another recording, and keeps the memory.
  void Restart() {
    samples_.clear();
    begin_ = 0;
  }

 private:
  std::vector<float> samples_;
  int64_t begin_;
};

}  // namespace linnet
