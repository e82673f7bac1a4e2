#include "linnet/audio/resampler.h"

#include <soxr.h>

#include <array>

#include "linnet/base/error.h"

namespace linnet {

Resampler::Resampler(double from_rate, double to_rate) {
  if (from_rate == to_rate) return;
  CheckRates(from_rate, to_rate);
  soxr_error_t error = nullptr;
  state_.reset(soxr_create(from_rate, to_rate, 1, &error, nullptr, nullptr, nullptr), soxr_delete);
  if (error != nullptr)
    throw Error("cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate, error);
}

void Resampler::Accept(std::span<const float> samples, bool last, std::vector<float>& out) {
  if (!state_) {
    out.insert(out.end(), samples.begin(), samples.end());
    return;
  }
  std::array<float, 4096> block;
  for (size_t made = 1; !samples.empty() || made > 0;) {
    // To soxr, a null input means the end.
    const float* in = !samples.empty() ? samples.data() : last ? nullptr : block.data();
    size_t used = 0;
    if (const soxr_error_t error =
            soxr_process(static_cast<soxr_t>(state_.get()), in, samples.size(), &used, block.data(),
                         block.size(), &made))
      throw Error("cannot resample: {}", error);
    out.insert(out.end(), block.begin(), block.begin() + made);
    samples = samples.subspan(used);
    made += used;
  }
}

}  // namespace linnet
