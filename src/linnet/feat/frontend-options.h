#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/base/options.h"
#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

/// How audio becomes features. For fbank and mfcc, names and defaults are those of Kaldi's
/// compute-fbank-feats and compute-mfcc-feats. The other two types, samples and spectrum, do
/// nothing to the audio unless asked. In a <Frontend> block, --num-mel-bins is spelt <NumMelBins>,
/// and so on.
struct FrontendOptions {
  /// The types that a setting is for.
  enum class Scope : uint8_t { kAll, kNotSamples, kKaldi, kSpectrum };
  struct Setting {
    std::string_view flag;
    Options::Target target;
    std::string_view help;
    Scope scope = Scope::kAll;
  };
  /// The list that flags, reading and writing all follow.
  std::vector<Setting> Settings();
  void AddFlagsTo(Options& options);

  /// Call once the settings are in. Those that were not given get the defaults of the type.
  void Complete(FunctionRef<bool(std::string_view flag)> was_given);
  void Complete(const Options& given) {
    Complete([&](std::string_view flag) { return given.WasGiven(flag); });
  }
  /// For settings that were made in code.
  void Check() const;

  /// Reads what follows <Frontend>. A block without <SampleFrequency> gets `default_rate`.
  static FrontendOptions Read(Reader& reader, FunctionRef<float()> default_rate);
  /// Writes the whole block: the type, the rate, and what differs from the defaults.
  /// Without `tables`, it shows only their sizes.
  void Write(Writer& writer, bool tables = true) const;

  bool IsMfcc() const { return type == "mfcc"; }
  bool IsKaldi() const { return type == "fbank" || IsMfcc(); }
  bool IsSamples() const { return type == "samples"; }
  bool NeedsWholeUtterance() const {
    return subtract_mean || dynamic_range > 0 || least_seconds > 0;
  }
  /// The same without the mean and the deviation, for a caller that sees to those itself.
  FrontendOptions WithoutCmvn() const;
  int LeastSamples() const {
    return static_cast<int>(std::lround(least_seconds * sample_frequency));
  }

  int WindowSamples() const { return frame_samples != 0 ? frame_samples : SamplesIn(frame_length); }
  int ShiftSamples() const { return shift_samples != 0 ? shift_samples : SamplesIn(frame_shift); }
  int SamplesIn(float milliseconds) const {
    return static_cast<int>(sample_frequency * 0.001 * milliseconds);
  }

  // A frame is padded by itself, and then gives one spectrum or several short ones.
  int PaddedSamples() const { return frame_pad_left + WindowSamples() + frame_pad_right; }
  int SpectrumSamples() const { return spectrum_samples != 0 ? spectrum_samples : PaddedSamples(); }
  int SpectrumShift() const { return spectrum_shift != 0 ? spectrum_shift : SpectrumSamples(); }
  int NumSpectra() const { return (PaddedSamples() - SpectrumSamples()) / SpectrumShift() + 1; }
  int FftSize() const;
  /// Of one spectrum, after any filters.
  int NumBands() const;

  /// Before stacking.
  int FrameDim() const;
  int Dim() const { return FrameDim() * stack_frames; }
  /// From one stacked frame to the next.
  double RowSeconds() const {
    return static_cast<double>(ShiftSamples()) * stack_frames / sample_frequency;
  }

  static constexpr float kDefaultRate = 16000;

  std::string type = "fbank";
  float sample_frequency = kDefaultRate;
  float frame_length = 25;
  float frame_shift = 10;
  float dither = 1;
  float preemphasis_coefficient = 0.97F;
  bool remove_dc_offset = true;
  std::string window_type = "povey";
  float blackman_coeff = 0.42F;
  bool round_to_power_of_two = true;
  bool snip_edges = true;
  int num_mel_bins = 23;
  float low_freq = 20;
  float high_freq = 0;
  float vtln_warp = 1;
  float vtln_low = 100;
  float vtln_high = -500;
  bool use_energy = false;
  float energy_floor = 0;
  bool raw_energy = true;
  bool htk_compat = false;
  bool use_log_fbank = true;
  bool use_power = true;
  int num_ceps = 13;
  float cepstral_lifter = 22;
  bool subtract_mean = false;
  int stack_frames = 1;

  bool divide_by_deviation = false;
  float variance_epsilon = 1e-7F;
  float full_scale = 32768;
  int frame_samples = 0;
  int shift_samples = 0;
  int pad_left = 0;
  int pad_right = 0;
  std::string pad_mode = "constant";
  int frame_pad_left = 0;
  int frame_pad_right = 0;
  std::string frame_pad_mode = "constant";
  int spectrum_samples = 0;
  int spectrum_shift = 0;
  float log_offset = 0;
  float log_floor = std::numeric_limits<float>::epsilon();
  float dynamic_range = 0;
  float log_scale = 1;
  float log_shift = 0;
  float least_seconds = 0;
  bool sample_deviation = false;
  bool pad_after_preemphasis = false;

  // Only a <Frontend> block can give these. They may be empty.
  std::vector<float> window;               // In place of `window_type`.
  CuMatrix<float> filters{Device::Cpu()};  // A row for each band, and a column for each bin.
  // Of the training data before normalisation. CMVN of live audio starts from them.
  std::vector<float> typical_mean;
  std::vector<float> typical_variance;
};

}  // namespace linnet
