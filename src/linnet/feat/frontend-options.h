#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/base/options.h"
#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// How audio becomes features. Names and defaults are those of Kaldi's compute-fbank-feats and
/// compute-mfcc-feats. In a <Frontend> block, --num-mel-bins is spelt <NumMelBins>, and so on.
struct FrontendOptions {
  struct Setting {
    std::string_view flag;
    Options::Target target;
    std::string_view help;
  };

  /// The list that flags, reading and writing all follow.
  std::vector<Setting> Settings();
  /// Call once the settings are in: the default of `use_energy` depends on the type.
  void Complete(bool use_energy_was_given);

  /// Reads what follows <Frontend>. A block without <SampleFrequency> gets `default_rate`.
  static FrontendOptions Read(Reader& reader, FunctionRef<float()> default_rate);
  /// Writes the whole block: the type, the rate, and what differs from the defaults.
  void Write(Writer& writer) const;

  bool IsMfcc() const { return type == "mfcc"; }
  int WindowSamples() const { return static_cast<int>(sample_frequency * 0.001 * frame_length); }
  int ShiftSamples() const { return static_cast<int>(sample_frequency * 0.001 * frame_shift); }
  int FftSize() const;
  /// Before stacking.
  int FrameDim() const { return IsMfcc() ? num_ceps : num_mel_bins + (use_energy ? 1 : 0); }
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
};

}  // namespace linnet
