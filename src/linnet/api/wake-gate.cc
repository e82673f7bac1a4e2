#include "linnet/api/wake-gate.h"

namespace linnet {

std::optional<Word> WakeGate::Accept(std::span<const float> samples, double rate, bool last) {
  constexpr double kKeptSeconds = 5;
  rate_ = rate;
  // Dropping moves the rest, so it is done seldom.
  const int64_t kept = std::llround(kKeptSeconds * rate);
  if (samples_.End() - samples_.Begin() > 2 * kept) samples_.DropBefore(samples_.End() - kept);
  samples_.Push(samples);
  detector_.Accept(samples, rate);
  if (last) detector_.Finish();
  const std::vector<Word> found = detector_.TakeFinal();
  return found.empty() ? std::nullopt : std::optional(found.back());
}

double WakeGate::Rewind(double seconds) {
  next_sample_ = samples_.Clamp(std::llround(seconds * rate_));
  return static_cast<double>(next_sample_) / rate_;
}

std::span<const float> WakeGate::TakeSamples() {
  return samples_.Between(std::exchange(next_sample_, samples_.End()), samples_.End());
}

void WakeGate::Reset() {
  detector_.Reset();
  samples_.Restart();
  next_sample_ = 0;
  rate_ = 0;
}

}  // namespace linnet
