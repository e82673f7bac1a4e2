#include "linnet/feat/frontend.h"

#include <kiss_fftr.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <numeric>

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/matrix/ops.h"

namespace linnet {
namespace {

using std::numbers::pi;

float SafeLog(float energy) {
  return std::log(std::max(energy, std::numeric_limits<float>::epsilon()));
}

float LogEnergy(std::span<const float> window) {
  return SafeLog(
      static_cast<float>(std::inner_product(window.begin(), window.end(), window.begin(), 0.0)));
}

double Taper(const FrontendOptions& options, double angle) {
  const std::string& type = options.window_type;
  const double hann = 0.5 - 0.5 * std::cos(angle);
  if (type == "povey") return std::pow(hann, 0.85);
  if (type == "hanning") return hann;
  if (type == "hamming") return 0.54 - 0.46 * std::cos(angle);
  if (type == "sine") return std::sin(angle / 2);
  if (type == "rectangular") return 1;
  if (type == "blackman") {
    return options.blackman_coeff - 0.5 * std::cos(angle) +
           (0.5 - options.blackman_coeff) * std::cos(2 * angle);
  }
  throw Error("window type: {}",
              Mismatch(type, "povey, hamming, hanning, sine, blackman or rectangular"));
}

std::vector<float> CepstrumRow(const FrontendOptions& options, int index) {
  const int bands = options.num_mel_bins;
  const double lifter = options.cepstral_lifter;
  double scale = std::sqrt((index > 0 || options.htk_compat ? 2.0 : 1.0) / bands);
  if (lifter != 0) scale *= 1 + lifter / 2 * std::sin(pi * index / lifter);
  std::vector<float> row(bands);
  for (int band = 0; band < bands; ++band)
    row[band] = static_cast<float>(scale * std::cos(pi * index * (band + 0.5) / bands));
  return row;
}

/// A normal number, looked up: computing one for each sample would take most of the front end's
/// time.
float Noise(Random& random) {
  static const auto table = [] {
    std::array<float, 8192> values;
    Random source(0);
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = index % 2 == 0 ? source.Gaussian() : -values[index - 1];
    return values;
  }();
  return table[random.Bits() % table.size()];
}

/// Beyond its ends, a recording runs backward and forward in turn.
int64_t Mirrored(int64_t index, int64_t total) {
  const int64_t place = (index < 0 ? -1 - index : index) % (2 * total);
  return place < total ? place : 2 * total - 1 - place;
}

class Spectrum {
 public:
  explicit Spectrum(int size)
      : plan_(kiss_fftr_alloc(size, 0, nullptr, nullptr), std::free),
        bins_(size / 2 + 1),
        values_(bins_.size()) {
    if (!plan_) throw std::bad_alloc();
  }

  std::span<const float> Compute(std::span<const float> window, bool power) {
    kiss_fftr(plan_.get(), window.data(), bins_.data());
    std::ranges::transform(bins_, values_.begin(), [power](kiss_fft_cpx bin) {
      const float square = bin.r * bin.r + bin.i * bin.i;
      return power ? square : std::sqrt(square);
    });
    return values_;
  }

 private:
  std::unique_ptr<kiss_fftr_state, void (*)(void*)> plan_;
  std::vector<kiss_fft_cpx> bins_;
  std::vector<float> values_;
};

}  // namespace

Frontend::Frontend(const FrontendOptions& options)
    : options_(options), filters_(options), taper_(options.WindowSamples()) {
  const int length = options.WindowSamples();
  for (int i = 0; i < length; ++i)
    taper_[i] = static_cast<float>(Taper(options, 2 * pi * i / (length - 1)));
  if (!options.IsMfcc()) return;
  options_.use_power = options_.use_log_fbank = true;
  for (int index = 0; index < options.num_ceps; ++index)
    cosines_.push_back(CepstrumRow(options, index));
}

std::vector<float> Frontend::Adapt(const Audio& audio) const {
  return Resample(audio.Mono(), audio.rate, options_.sample_frequency);
}

int64_t Frontend::CountFrames(int64_t samples) const {
  const int shift = options_.ShiftSamples();
  const int64_t covered =
      options_.snip_edges ? samples - options_.WindowSamples() + shift : samples + shift / 2;
  return std::max<int64_t>(covered / shift, 0);
}

int64_t Frontend::StartOf(int64_t frame) const {
  const int shift = options_.ShiftSamples();
  return frame * shift + (options_.snip_edges ? 0 : shift / 2 - options_.WindowSamples() / 2);
}

float Frontend::CutWindow(Excerpt excerpt, int64_t frame, std::span<float> window) const {
  const int64_t total = excerpt.first + std::ssize(excerpt.samples);
  int64_t next = StartOf(frame);
  Random noise(frame);
  double sum = 0;
  for (float& value : window) {
    int64_t index = next++;
    if (index < 0 || index >= total) index = Mirrored(index, total);
    value = excerpt.samples[index - excerpt.first] +
            (options_.dither != 0 ? options_.dither * Noise(noise) : 0);
    sum += value;
  }
  if (options_.remove_dc_offset) {
    const float mean = static_cast<float>(sum) / static_cast<float>(window.size());
    for (float& value : window) value -= mean;
  }
  const float raw_energy = options_.use_energy ? LogEnergy(window) : 0;
  float previous = window[0];
  for (size_t i = 0; i < window.size(); ++i) {
    const float sample = window[i];
    window[i] = (sample - options_.preemphasis_coefficient * previous) * taper_[i];
    previous = sample;
  }
  const float energy = options_.raw_energy ? raw_energy : LogEnergy(window);
  return options_.energy_floor > 0 ? std::max(energy, std::log(options_.energy_floor)) : energy;
}

void Frontend::Finish(float log_energy, std::span<const float> bands, std::span<float> out) const {
  if (options_.IsMfcc()) {
    std::ranges::transform(cosines_, out.begin(), [&](const std::vector<float>& row) {
      return static_cast<float>(std::inner_product(row.begin(), row.end(), bands.begin(), 0.0));
    });
  } else {
    std::ranges::copy(bands, out.last(bands.size()).begin());
  }
  if (options_.use_energy) out[0] = log_energy;
  if (options_.htk_compat && (options_.use_energy || options_.IsMfcc()))
    std::ranges::rotate(out, out.begin() + 1);
}

void Frontend::ComputeFrames(Excerpt excerpt, int64_t first_frame, MatrixView out) const {
  Spectrum spectrum(options_.FftSize());
  std::vector<float> padded(options_.FftSize());
  std::vector<float> bands(options_.num_mel_bins);
  for (int row = 0; row < out.NumRows(); ++row) {
    const float log_energy =
        CutWindow(excerpt, first_frame + row, std::span(padded).first(taper_.size()));
    filters_.Apply(spectrum.Compute(padded, options_.use_power), bands);
    if (options_.use_log_fbank) std::ranges::transform(bands, bands.begin(), SafeLog);
    Finish(log_energy, bands, out.HostRow<float>(row));
  }
}

CuMatrix<float> Frontend::Frames(std::span<const float> samples) const {
  const int64_t count = CountFrames(std::ssize(samples));
  Require(count <= std::numeric_limits<int>::max(), "{} samples are too many for one utterance",
          samples.size());
  CuMatrix<float> frames(static_cast<int>(count), options_.FrameDim(), Device::Cpu());
  ComputeFrames({samples}, 0, frames);
  if (options_.subtract_mean && frames.NumRows() > 0) {
    CuVector<float> sums(frames.NumCols(), Device::Cpu());
    AddColumnSums(frames, sums);
    AddScaled(1, frames, -1.0 / frames.NumRows(), sums, frames);
  }
  return frames;
}

CuMatrix<float> Frontend::Features(std::span<const float> samples) const {
  return StackFrames(Frames(samples), options_.stack_frames);
}

std::vector<float> Frontend::ChangePerDecibel() const {
  Require(options_.use_log_fbank, "a change of gain needs logarithmic features");
  constexpr float kLogPower = std::numbers::ln10_v<float> / 10;
  std::vector<float> change(options_.FrameDim());
  const std::vector<float> bands(options_.num_mel_bins,
                                 options_.use_power ? kLogPower : kLogPower / 2);
  if (!options_.subtract_mean) Finish(kLogPower, bands, change);
  return change;
}

CuMatrix<float> StackFrames(CuMatrix<float> frames, int count) {
  if (count == 1) return frames;
  while (frames.NumRows() % count != 0)
    frames.AppendRows(frames.View().Rows(frames.NumRows() - 1, 1));
  return CuMatrix<float>(frames.View().Reshaped(frames.NumRows() / count, frames.NumCols() * count),
                         frames.GetDevice());
}

}  // namespace linnet
