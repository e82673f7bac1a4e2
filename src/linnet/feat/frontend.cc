#include "linnet/feat/frontend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "linnet/base/random.h"
#include "linnet/matrix/ops/basic.h"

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

/// The same without repeating the samples at the ends, as PyTorch and NumPy reflect.
int64_t Reflected(int64_t index, int64_t total) {
  const int64_t period = std::max<int64_t>(2 * (total - 1), 1);
  const int64_t place = std::abs(index) % period;
  return place < total ? place : period - place;
}

void PreEmphasize(float coefficient, std::span<float> window) {
  if (coefficient == 0) return;
  // From the end, so that each sample's predecessor is still as it was. Blocks are vectorised.
  constexpr size_t kBlock = 8;
  size_t end = window.size();
  for (; end > kBlock; end -= kBlock) {
    std::array<float, kBlock> before;
    std::copy_n(&window[end - kBlock - 1], kBlock, before.begin());
    float* const block = &window[end - kBlock];
    for (size_t i = 0; i < kBlock; ++i) block[i] -= coefficient * before[i];
  }
  for (; end > 1; --end) window[end - 1] -= coefficient * window[end - 2];
  window[0] -= coefficient * window[0];
}

std::span<float> AllValues(MatrixView dense) {
  Require(dense.Size() <= std::numeric_limits<int>::max(),
          "{} values are too many for one utterance", dense.Size());
  return dense.Reshaped(1, static_cast<int>(dense.Size())).HostRow<float>(0);
}

void SubtractMeans(MatrixView frames) {
  CuVector<float> sums(frames.NumCols(), Device::Cpu());
  AddColumnSums(frames, sums);
  AddScaled(1, frames, -1.0 / frames.NumRows(), sums, frames);
}

/// Gives each column mean 0 and variance 1. It sums in double, because a column of raw samples has
/// millions of rows.
void Standardize(MatrixView frames, const FrontendOptions& options) {
  const double epsilon = options.variance_epsilon;
  const double count = frames.NumRows();
  const std::span<float> values = AllValues(frames);
  const size_t cols = frames.NumCols();
  for (size_t col = 0; col < cols; ++col) {
    double sum = 0;
    double squares = 0;
    for (size_t i = col; i < values.size(); i += cols) {
      sum += values[i];
      squares += double{values[i]} * values[i];
    }
    const double mean = sum / count;
    const double variance = std::max(squares / count - mean * mean, 0.0);
    const double bessel = count / std::max(count - 1, 1.0);
    const double factor = 1 / (options.sample_deviation ? std::sqrt(variance * bessel) + epsilon
                                                        : std::sqrt(variance + epsilon));
    for (size_t i = col; i < values.size(); i += cols)
      values[i] = static_cast<float>((values[i] - mean) * factor);
  }
}

constexpr float kLogPower = std::numbers::ln10_v<float> / 10;  // Of one decibel.

float LogPerDecibel(const FrontendOptions& options) {
  return options.log_scale * (options.use_power ? kLogPower : kLogPower / 2);
}

/// Whether the frames, one after another, are just the recording.
bool OnlyCuts(const FrontendOptions& options) {
  return options.IsSamples() && options.WindowSamples() == options.ShiftSamples() &&
         options.dither == 0 && !options.remove_dc_offset && options.preemphasis_coefficient == 0;
}

}  // namespace

Frontend::Workspace::Workspace(const FrontendOptions& options)
    : padded(options.PaddedSamples()),
      spectra(options),
      bands(options.IsSamples() ? 0 : kFftLanes * options.NumSpectra() * options.NumBands()) {}

Frontend::Frontend(const FrontendOptions& options) : options_(options), filters_(options) {
  if (!options.IsSamples()) taper_ = TaperOf(options);
  if (!options.IsMfcc()) return;
  options_.use_power = options_.use_log_fbank = true;
  for (int index = 0; index < options.num_ceps; ++index)
    cosines_.push_back(CepstrumRow(options, index));
}

std::vector<float> Frontend::Adapt(const Audio& audio) const {
  return Resample(audio.Mono(), audio.rate, options_.sample_frequency);
}

int64_t Frontend::CountFrames(int64_t samples) const {
  if (samples == 0) return 0;
  samples = std::max<int64_t>(samples, options_.LeastSamples());
  const int shift = options_.ShiftSamples();
  const int64_t padded = options_.pad_left + samples + options_.pad_right;
  const int64_t covered =
      options_.snip_edges ? padded - options_.WindowSamples() + shift : samples + shift / 2;
  return std::max<int64_t>(covered / shift, 0);
}

int64_t Frontend::CountKnownFrames(int64_t samples) const {
  // The padding before the recording reflects as many samples after its first.
  if (options_.pad_mode == "reflect" && samples <= options_.pad_left) return 0;
  const int64_t spare = samples - StartOf(0) - options_.WindowSamples();
  return spare < 0 ? 0 : std::min(spare / options_.ShiftSamples() + 1, CountFrames(samples));
}

int64_t Frontend::StartOf(int64_t frame) const {
  const int shift = options_.ShiftSamples();
  return frame * shift +
         (options_.snip_edges ? -options_.pad_left : shift / 2 - options_.WindowSamples() / 2);
}

float Frontend::SampleOutside(Excerpt excerpt, int64_t index) const {
  const int64_t total = excerpt.first + std::ssize(excerpt.samples);
  if (!options_.snip_edges) return excerpt.samples[Mirrored(index, total) - excerpt.first];
  return options_.pad_mode == "reflect" ? excerpt.samples[Reflected(index, total) - excerpt.first]
                                        : 0;
}

void Frontend::CutWindow(Excerpt excerpt, int64_t frame, std::span<float> window) const {
  const int64_t total = excerpt.first + std::ssize(excerpt.samples);
  const float scale = options_.full_scale / Audio::kFullScale;
  const int64_t start = StartOf(frame);
  const int64_t size = std::ssize(window);
  const int64_t first_inside = std::clamp<int64_t>(-start, 0, size);
  const int64_t end_inside = std::clamp(total - start, first_inside, size);
  for (int64_t i = 0; i < first_inside; ++i) window[i] = scale * SampleOutside(excerpt, start + i);
  for (int64_t i = first_inside; i < end_inside; ++i)
    window[i] = scale * excerpt.samples[start + i - excerpt.first];
  for (int64_t i = end_inside; i < size; ++i) window[i] = scale * SampleOutside(excerpt, start + i);
  if (options_.dither != 0) {
    Random noise(frame);
    for (float& value : window) value += options_.dither * Noise(noise);
  }
  if (options_.remove_dc_offset) {
    const double sum = std::reduce(window.begin(), window.end(), 0.0, std::plus<double>());
    const float mean = static_cast<float>(sum) / static_cast<float>(window.size());
    for (float& value : window) value -= mean;
  }
}

/// The frame lies in the middle already. Zeros are there from the start.
void Frontend::PadFrame(std::span<float> padded) const {
  if (options_.frame_pad_mode != "reflect") return;
  const int first = options_.frame_pad_left;
  const int last = first + options_.WindowSamples() - 1;
  for (int i = 1; i <= options_.frame_pad_left; ++i) padded[first - i] = padded[first + i];
  for (int i = 1; i <= options_.frame_pad_right; ++i) padded[last + i] = padded[last - i];
}

void Frontend::PadAfterPreemphasis(Excerpt excerpt, int64_t frame, std::span<float> window) const {
  const int64_t total = excerpt.first + std::ssize(excerpt.samples);
  const int64_t start = StartOf(frame);
  if (options_.pad_mode != "reflect") {
    const int64_t first_zero = total - start;
    if (first_zero >= 0 && first_zero < std::ssize(window)) window[first_zero] = 0;
    return;
  }
  const float scale = options_.full_scale / Audio::kFullScale;
  for (int64_t index = start; index < start + std::ssize(window); ++index) {
    if (index > 0 && index < total) continue;
    const int64_t source = Reflected(index, total);
    const float sample = excerpt.samples[source - excerpt.first];
    const float before = source > 0 ? excerpt.samples[source - 1 - excerpt.first] : 0;
    window[index - start] = scale * (sample - options_.preemphasis_coefficient * before);
  }
}

float Frontend::StartFrame(Excerpt excerpt, int64_t frame, Workspace& memory,
                           std::span<float> bands) const {
  const std::span<float> padded = memory.padded;
  const auto window = padded.subspan(options_.frame_pad_left, options_.WindowSamples());
  CutWindow(excerpt, frame, window);
  const float raw_log_energy = options_.use_energy ? LogEnergy(window) : 0;
  PreEmphasize(options_.preemphasis_coefficient, window);
  if (options_.pad_after_preemphasis) PadAfterPreemphasis(excerpt, frame, window);
  PadFrame(padded);
  const size_t size = options_.NumBands();
  for (size_t index = 0; index * size < bands.size(); ++index) {
    memory.spectra.Add(SpectrumSteps(), padded.subspan(index * options_.SpectrumShift()),
                       bands.subspan(index * size, size));
  }
  if (!options_.use_energy || options_.raw_energy) return raw_log_energy;
  std::ranges::transform(window, taper_, window.begin(), std::multiplies());
  return LogEnergy(window);
}

void Frontend::ComputeFew(Excerpt excerpt, int64_t first_frame, Workspace& memory,
                          MatrixView out) const {
  const size_t size = memory.bands.size() / kFftLanes;
  const auto bands_of = [&](int row) { return std::span(memory.bands).subspan(row * size, size); };
  std::array<float, kFftLanes> log_energies{};
  for (int row = 0; row < out.NumRows(); ++row)
    log_energies[row] = StartFrame(excerpt, first_frame + row, memory, bands_of(row));
  memory.spectra.Flush(SpectrumSteps());
  const float least = options_.energy_floor > 0 ? std::log(options_.energy_floor) : -HUGE_VALF;
  for (int row = 0; row < out.NumRows(); ++row) {
    if (options_.use_log_fbank) {
      for (float& band : bands_of(row))
        band = std::log(std::max(band + options_.log_offset, options_.log_floor));
    }
    if (options_.log_scale != 1 || options_.log_shift != 0) {
      for (float& band : bands_of(row)) band = options_.log_scale * band + options_.log_shift;
    }
    Finish(std::max(log_energies[row], least), bands_of(row), out.HostRow<float>(row));
  }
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

void Frontend::ComputeFrames(Excerpt excerpt, int64_t first_frame, Workspace& memory,
                             MatrixView out) const {
  if (OnlyCuts(options_)) {
    CutWindow(excerpt, first_frame, AllValues(out));
    return;
  }
  if (options_.IsSamples()) {
    for (int row = 0; row < out.NumRows(); ++row) {
      CutWindow(excerpt, first_frame + row, out.HostRow<float>(row));
      PreEmphasize(options_.preemphasis_coefficient, out.HostRow<float>(row));
    }
    return;
  }
  for (int row = 0; row < out.NumRows(); row += kFftLanes) {
    ComputeFew(excerpt, first_frame + row, memory,
               out.Rows(row, std::min(kFftLanes, out.NumRows() - row)));
  }
}

void Frontend::ComputeFilled(std::span<const float> samples, Workspace& memory,
                             MatrixView out) const {
  std::vector<float> filled(options_.LeastSamples());
  std::ranges::copy(samples, filled.begin());
  // Without dither, the frames that hear only the silence are all the same.
  int different = out.NumRows();
  while (options_.dither == 0 && different > 1 &&
         StartOf(different - 2) >= std::ssize(samples) + options_.WindowSamples())
    --different;
  ComputeFrames({filled}, 0, memory, out.Rows(0, different));
  for (int row = different; row < out.NumRows(); ++row)
    Copy(out.Rows(different - 1, 1), out.Rows(row, 1));
}

void Frontend::LimitRange(MatrixView frames, float& loudest) const {
  if (options_.dynamic_range == 0) return;
  const std::span<float> values = AllValues(frames);
  for (const float value : values) loudest = std::max(loudest, value);
  const float floor = loudest - options_.dynamic_range * LogPerDecibel(options_);
  for (float& value : values) value = std::max(value, floor);
}

CuMatrix<float> Frontend::Frames(std::span<const float> samples) const {
  const int64_t count = CountFrames(std::ssize(samples));
  Require(count <= std::numeric_limits<int>::max(), "{} samples are too many for one utterance",
          samples.size());
  CuMatrix<float> frames(static_cast<int>(count), options_.FrameDim(), Device::Cpu());
  Workspace memory(options_);
  if (std::ssize(samples) < options_.LeastSamples()) {
    ComputeFilled(samples, memory, frames);
  } else {
    ComputeFrames({samples}, 0, memory, frames);
  }
  float loudest = -HUGE_VALF;
  LimitRange(frames, loudest);
  if (!options_.subtract_mean || frames.NumRows() == 0) return frames;
  options_.divide_by_deviation ? Standardize(frames, options_) : SubtractMeans(frames);
  return frames;
}

CuMatrix<float> Frontend::Features(std::span<const float> samples) const {
  return StackFrames(Frames(samples), options_.stack_frames);
}

std::vector<float> Frontend::ChangePerDecibel() const {
  Require(options_.use_log_fbank, "a change of gain needs logarithmic features");
  std::vector<float> change(options_.FrameDim());
  const std::vector<float> bands(static_cast<size_t>(options_.NumSpectra()) * options_.NumBands(),
                                 LogPerDecibel(options_));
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
