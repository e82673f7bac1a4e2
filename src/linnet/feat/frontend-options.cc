#include "linnet/feat/frontend-options.h"

#include <bit>

#include "linnet/base/text.h"
#include "linnet/io/tagged-values.h"

namespace linnet {
namespace {

constexpr double kLongestWindow = 1 << 20;
constexpr int kMostBins = 4096;
constexpr int kMostStackedFrames = 1000;

/// "num-mel-bins" becomes "<NumMelBins>".
std::string TagFor(std::string_view flag) {
  std::vector<std::string> words = Split(flag, "-");
  for (std::string& word : words) word[0] = static_cast<char>(word[0] - 'a' + 'A');
  return "<" + Join(words, "") + ">";
}

TaggedValues::Target Tagged(Options::Target target) {
  return std::visit([](auto* value) { return TaggedValues::Target(value); }, target);
}

}  // namespace

std::vector<FrontendOptions::Setting> FrontendOptions::Settings() {
  return {
      {"type", &type, "Kind of features: fbank or mfcc"},
      {"sample-frequency", &sample_frequency, "Sample rate in Hz"},
      {"frame-length", &frame_length, "Length of a frame in milliseconds"},
      {"frame-shift", &frame_shift, "Milliseconds from one frame to the next"},
      {"dither", &dither,
       "Deviation of the noise added to each sample; it is the same in every run"},
      {"preemphasis-coefficient", &preemphasis_coefficient,
       "Share of the previous sample to subtract"},
      {"remove-dc-offset", &remove_dc_offset, "Subtract each frame's mean"},
      {"window-type", &window_type, "povey, hamming, hanning, sine, blackman or rectangular"},
      {"blackman-coeff", &blackman_coeff, "Constant term of the Blackman window"},
      {"round-to-power-of-two", &round_to_power_of_two, "Pad the FFT's input to a power of two"},
      {"snip-edges", &snip_edges,
       "Use only frames that fit; otherwise mirror the audio at its ends"},
      {"num-mel-bins", &num_mel_bins, "Number of mel filters"},
      {"low-freq", &low_freq, "Lower edge of the filters in Hz"},
      {"high-freq", &high_freq, "Upper edge in Hz; from 0 down, an offset from half the rate"},
      {"vtln-warp", &vtln_warp, "Factor that warps the frequency axis"},
      {"vtln-low", &vtln_low, "Lower bend of the warp in Hz"},
      {"vtln-high", &vtln_high, "Upper bend in Hz; if negative, an offset from half the rate"},
      {"use-energy", &use_energy,
       "Add the log energy (fbank), or put it in place of C0 (mfcc, where it is on by default)"},
      {"energy-floor", &energy_floor, "Least energy of a frame"},
      {"raw-energy", &raw_energy, "Measure the energy before pre-emphasis and the window"},
      {"htk-compat", &htk_compat, "Put the energy or C0 last, and scale C0 by the root of 2"},
      {"use-log-fbank", &use_log_fbank, "Take the filters' logarithm (fbank)"},
      {"use-power", &use_power, "Filter the power, not the magnitude (fbank)"},
      {"num-ceps", &num_ceps, "Number of cepstra, C0 included (mfcc)"},
      {"cepstral-lifter", &cepstral_lifter, "Constant that scales the cepstra; 0 for none (mfcc)"},
      {"subtract-mean", &subtract_mean, "Subtract each utterance's mean from its features"},
      {"stack-frames", &stack_frames, "Join this many frames into one, lowering the frame rate"},
  };
}

void FrontendOptions::Complete(bool use_energy_was_given) {
  type = ToLower(type);
  window_type = ToLower(window_type);
  if (type != "fbank" && !IsMfcc()) throw Error("type: {}", Mismatch(type, "fbank or mfcc"));
  if (!use_energy_was_given) use_energy = IsMfcc();
  for (const float milliseconds : {frame_length, frame_shift}) {
    const double samples = sample_frequency * 0.001 * milliseconds;
    Require(sample_frequency > 0 && samples >= 2 && samples <= kLongestWindow,
            "found a frame length or shift of {} ms at {} Hz, expected 2 to {} samples",
            milliseconds, sample_frequency, kLongestWindow);
  }
  Require(FftSize() % 2 == 0,
          "found a frame of {} samples, expected an even number, or rounding to a power of two",
          FftSize());
  Require(num_mel_bins >= 3 && num_mel_bins <= kMostBins, "found {} mel bins, expected 3 to {}",
          num_mel_bins, kMostBins);
  Require(!IsMfcc() || (num_ceps >= 1 && num_ceps <= num_mel_bins),
          "found {} cepstra, expected 1 to {}, the number of mel bins", num_ceps, num_mel_bins);
  Require(preemphasis_coefficient >= 0 && preemphasis_coefficient <= 1,
          "found a pre-emphasis of {}, expected 0 to 1", preemphasis_coefficient);
  Require(stack_frames >= 1 && stack_frames <= kMostStackedFrames,
          "found {} stacked frames, expected 1 to {}", stack_frames, kMostStackedFrames);
}

int FrontendOptions::FftSize() const {
  const auto samples = static_cast<unsigned>(WindowSamples());
  return static_cast<int>(round_to_power_of_two ? std::bit_ceil(samples) : samples);
}

FrontendOptions FrontendOptions::Read(Reader& reader, FunctionRef<float()> default_rate) {
  FrontendOptions options;
  TaggedValues values;
  for (const Setting& setting : options.Settings())
    values.Add(TagFor(setting.flag), Tagged(setting.target));
  values.Read(reader);
  if (!reader.TryToken("</Frontend>")) values.RefuseNext(reader, "</Frontend>");
  if (!values.WasGiven("<SampleFrequency>")) options.sample_frequency = default_rate();
  options.Complete(values.WasGiven("<UseEnergy>"));
  return options;
}

void FrontendOptions::Write(Writer& writer) const {
  FrontendOptions written = *this;
  FrontendOptions defaults;
  defaults.use_energy = IsMfcc();
  // These two are always written, because a reader of the file wants to know them.
  defaults.type.clear();
  defaults.sample_frequency = 0;
  const std::vector<Setting> standard = defaults.Settings();
  writer.WriteToken("<Frontend>");
  for (size_t i = 0; const Setting& setting : written.Settings()) {
    const Options::Target other = standard[i++].target;
    if (std::visit([&](auto* value) { return *value == *std::get<decltype(value)>(other); },
                   setting.target))
      continue;
    writer.WriteToken(TagFor(setting.flag));
    TaggedValues::WriteValue(writer, Tagged(setting.target));
  }
  writer.WriteTokenLine("</Frontend>");
}

}  // namespace linnet
