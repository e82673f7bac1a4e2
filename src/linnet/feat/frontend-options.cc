#include "linnet/feat/frontend-options.h"

#include <algorithm>
#include <bit>

#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"
#include "linnet/io/tagged-values.h"

namespace linnet {
namespace {

constexpr double kLongestWindow = 1 << 20;
constexpr int kMostValues = 1 << 24;  // As many as a network can take.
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

FrontendOptions DefaultsOf(const std::string& type) {
  FrontendOptions defaults{.type = type};
  defaults.use_energy = defaults.IsMfcc();
  if (defaults.IsKaldi()) return defaults;
  defaults.full_scale = 1;
  defaults.dither = defaults.preemphasis_coefficient = 0;
  defaults.remove_dc_offset = defaults.round_to_power_of_two = defaults.use_log_fbank = false;
  defaults.window_type = "periodic-hanning";
  return defaults;
}

bool Applies(FrontendOptions::Scope scope, const FrontendOptions& options) {
  using enum FrontendOptions::Scope;
  if (scope == kKaldi) return options.IsKaldi();
  if (scope == kSpectrum) return options.type == "spectrum";
  return scope == kAll || !options.IsSamples();
}

void CheckPadding(std::string_view what, int left, int right, const std::string& mode, int frame) {
  if (mode != "constant" && mode != "reflect")
    throw Error("{}: {}", what, Mismatch(mode, "constant or reflect"));
  for (const int samples : {left, right}) {
    Require(samples >= 0 && samples < frame,
            "found {} samples of {}, expected 0 to {}: less than a frame", samples, what,
            frame - 1);
  }
}

void CheckFraming(const FrontendOptions& options) {
  const int fewest = options.IsSamples() ? 1 : 2;
  Require(options.sample_frequency > 0, "found a sample rate of {} Hz, expected a positive one",
          options.sample_frequency);
  for (const auto& [given, milliseconds] : {std::pair(options.frame_samples, options.frame_length),
                                            {options.shift_samples, options.frame_shift}}) {
    const double samples = given != 0 ? given : options.sample_frequency * 0.001 * milliseconds;
    if (samples >= fewest && samples <= kLongestWindow) continue;
    const std::string found =
        given != 0 ? fmt::format("{} samples", given)
                   : fmt::format("{} ms at {} Hz", milliseconds, options.sample_frequency);
    throw Error("found a frame length or shift of {}, expected {} to {} samples", found, fewest,
                kLongestWindow);
  }
  CheckPadding("padding", options.pad_left, options.pad_right, options.pad_mode,
               options.WindowSamples());
  CheckPadding("a frame's padding", options.frame_pad_left, options.frame_pad_right,
               options.frame_pad_mode, options.WindowSamples());
  Require(options.snip_edges || options.pad_left + options.pad_right == 0,
          "found padding with snip-edges off, which pads in its own way; expected one of them");
}

void CheckSpectra(const FrontendOptions& options) {
  const int samples = options.SpectrumSamples();
  Require(samples >= 2 && samples <= options.PaddedSamples() && options.spectrum_shift >= 0,
          "found spectra of {} samples every {}, expected 2 to the padded frame's {}", samples,
          options.SpectrumShift(), options.PaddedSamples());
  Require(options.FftSize() % 2 == 0,
          "found a frame of {} samples, expected an even number, or rounding to a power of two",
          options.FftSize());
  Require(int64_t{options.NumSpectra()} * options.FftSize() <= kMostValues,
          "found {} spectra of {} samples in a frame, expected at most {} samples in all",
          options.NumSpectra(), options.FftSize(), kMostValues);
  Require(options.window.empty() || std::ssize(options.window) == samples,
          "found {} values in <Window>, expected one for each of a spectrum's {} samples",
          options.window.size(), samples);
  const int bins = options.FftSize() / 2 + 1;
  Require(options.filters.NumRows() == 0 || options.filters.NumCols() == bins,
          "found {} columns in <Filters>, expected one for each of the {} bins",
          options.filters.NumCols(), bins);
  Require(
      options.log_floor > 0 || options.log_offset > 0,
      "found a log floor of {} and offset of {}, expected one above 0, or silence has no logarithm",
      options.log_floor, options.log_offset);
}

void CheckTypicalValues(const FrontendOptions& options) {
  const std::vector<float>& variances = options.typical_variance;
  if (options.typical_mean.empty() && variances.empty()) return;
  Require(
      std::ssize(options.typical_mean) == options.FrameDim() &&
          std::ssize(variances) == options.FrameDim(),
      "found {} values in <TypicalMean> and {} in <TypicalVariance>, expected a frame's {} in each",
      options.typical_mean.size(), variances.size(), options.FrameDim());
  Require(std::ranges::min(variances) >= 0, "found {} in <TypicalVariance>, expected 0 or more",
          std::ranges::min(variances));
}

void ReadValues(Reader& reader, std::string_view /*name*/, void* target) {
  *static_cast<std::vector<float>*>(target) = ReadVector<float>(reader);
}

void ReadFilters(Reader& reader, std::string_view /*name*/, void* target) {
  *static_cast<CuMatrix<float>*>(target) = ReadMatrix<float>(reader);
}

}  // namespace

std::vector<FrontendOptions::Setting> FrontendOptions::Settings() {
  using enum Scope;
  return {
      {"type", &type, "Kind of features: fbank, mfcc, spectrum or samples"},
      {"sample-frequency", &sample_frequency, "Sample rate in Hz"},
      {"frame-length", &frame_length, "Length of a frame in milliseconds"},
      {"frame-shift", &frame_shift, "Milliseconds from one frame to the next"},
      {"dither", &dither,
       "Deviation of the noise added to each sample; it is the same in every run"},
      {"preemphasis-coefficient", &preemphasis_coefficient,
       "Share of the previous sample to subtract"},
      {"remove-dc-offset", &remove_dc_offset, "Subtract each frame's mean"},
      {"window-type", &window_type,
       "povey, hamming, hanning, periodic-hanning, sine, blackman or rectangular", kNotSamples},
      {"blackman-coeff", &blackman_coeff, "Constant term of the Blackman window", kNotSamples},
      {"round-to-power-of-two", &round_to_power_of_two, "Pad the FFT's input to a power of two",
       kNotSamples},
      {"snip-edges", &snip_edges,
       "Use only frames that fit; otherwise mirror the audio at its ends"},
      {"num-mel-bins", &num_mel_bins, "Number of mel filters", kKaldi},
      {"low-freq", &low_freq, "Lower edge of the filters in Hz", kKaldi},
      {"high-freq", &high_freq, "Upper edge in Hz; from 0 down, an offset from half the rate",
       kKaldi},
      {"vtln-warp", &vtln_warp, "Factor that warps the frequency axis", kKaldi},
      {"vtln-low", &vtln_low, "Lower bend of the warp in Hz", kKaldi},
      {"vtln-high", &vtln_high, "Upper bend in Hz; if negative, an offset from half the rate",
       kKaldi},
      {"use-energy", &use_energy,
       "Add the log energy (fbank), or put it in place of C0 (mfcc, where it is on by default)",
       kKaldi},
      {"energy-floor", &energy_floor, "Least energy of a frame", kKaldi},
      {"raw-energy", &raw_energy, "Measure the energy before pre-emphasis and the window", kKaldi},
      {"htk-compat", &htk_compat, "Put the energy or C0 last, and scale C0 by the root of 2",
       kKaldi},
      {"use-log-fbank", &use_log_fbank, "Take the filters' logarithm (fbank, spectrum)",
       kNotSamples},
      {"use-power", &use_power, "Filter the power, not the magnitude (fbank, spectrum)",
       kNotSamples},
      {"num-ceps", &num_ceps, "Number of cepstra, C0 included (mfcc)", kKaldi},
      {"cepstral-lifter", &cepstral_lifter, "Constant that scales the cepstra; 0 for none (mfcc)",
       kKaldi},
      {"subtract-mean", &subtract_mean, "Subtract each utterance's mean from its features"},
      {"stack-frames", &stack_frames, "Join this many frames into one, lowering the frame rate"},
      {"divide-by-deviation", &divide_by_deviation,
       "With --subtract-mean, give each utterance's features variance 1"},
      {"variance-epsilon", &variance_epsilon, "Added to that variance first"},
      {"full-scale", &full_scale,
       "Value of the loudest sample; 1 by default for spectrum and samples"},
      {"frame-samples", &frame_samples, "Length of a frame in samples, in place of --frame-length"},
      {"shift-samples", &shift_samples,
       "Samples from one frame to the next, in place of --frame-shift"},
      {"pad-left", &pad_left, "Samples of padding before the recording"},
      {"pad-right", &pad_right, "Samples of padding after it"},
      {"pad-mode", &pad_mode, "That padding: constant for zeros, or reflect"},
      {"frame-pad-left", &frame_pad_left, "Samples of padding before each frame (spectrum)",
       kSpectrum},
      {"frame-pad-right", &frame_pad_right, "Samples of padding after each frame (spectrum)",
       kSpectrum},
      {"frame-pad-mode", &frame_pad_mode, "That padding: constant or reflect (spectrum)",
       kSpectrum},
      {"spectrum-samples", &spectrum_samples,
       "Length of each short spectrum in a padded frame; 0 for one of all of it (spectrum)",
       kSpectrum},
      {"spectrum-shift", &spectrum_shift,
       "Samples from one short spectrum to the next; 0 for their length (spectrum)", kSpectrum},
      {"log-offset", &log_offset, "Added to each value before its logarithm", kNotSamples},
      {"log-floor", &log_floor, "Least value whose logarithm is taken", kNotSamples},
      {"dynamic-range", &dynamic_range,
       "Floor the logarithms this many decibels under the utterance's loudest; 0 for none "
       "(spectrum)",
       kSpectrum},
      {"log-scale", &log_scale, "Factor on each natural logarithm (spectrum)", kSpectrum},
      {"log-shift", &log_shift, "Added to it after that (spectrum)", kSpectrum},
      {"least-seconds", &least_seconds,
       "Fill a shorter recording with silence to this length (spectrum)", kSpectrum},
      {"sample-deviation", &sample_deviation,
       "Divide by the deviation with Bessel's correction, and add --variance-epsilon to that"},
      {"pad-after-preemphasis", &pad_after_preemphasis,
       "Pad the recording after its pre-emphasis, and not before (spectrum)", kSpectrum},
  };
}

void FrontendOptions::AddFlagsTo(Options& options) {
  for (const Setting& setting : Settings()) options.Add(setting.flag, setting.target, setting.help);
}

void FrontendOptions::Complete(FunctionRef<bool(std::string_view)> was_given) {
  for (std::string* word : {&type, &window_type, &pad_mode, &frame_pad_mode})
    *word = ToLower(*word);
  if (!IsKaldi() && !IsSamples() && type != "spectrum")
    throw Error("type: {}", Mismatch(type, "fbank, mfcc, spectrum or samples"));

  FrontendOptions defaults = DefaultsOf(type);
  defaults.sample_frequency = sample_frequency;  // It may come from the audio.
  const std::vector<Setting> standard = defaults.Settings();
  for (size_t i = 0; const Setting& setting : Settings()) {
    const Options::Target usual = standard[i++].target;
    if (was_given(setting.flag)) {
      Require(Applies(setting.scope, *this), "found {}, which is no setting of the type {}",
              setting.flag, type);
    } else {
      std::visit([&](auto* value) { *value = *std::get<decltype(value)>(usual); }, setting.target);
    }
  }

  const auto choose_unit = [&](int& samples, std::string_view flag_in_milliseconds) {
    Require(samples == 0 || !was_given(flag_in_milliseconds),
            "found {} in both milliseconds and samples, expected one of them",
            flag_in_milliseconds);
    if (IsSamples() && samples == 0 && !was_given(flag_in_milliseconds)) samples = 1;
  };
  choose_unit(frame_samples, "frame-length");
  choose_unit(shift_samples, "frame-shift");
  Require(window.empty() || (!IsSamples() && !was_given("window-type")),
          "found <Window> with {}, expected one of them",
          IsSamples() ? "the type samples" : "<WindowType>");
  Require(filters.NumRows() == 0 || type == "spectrum",
          "found <Filters>, which is no setting of the type {}", type);
  Check();
}

void FrontendOptions::Check() const {
  CheckFraming(*this);
  if (!IsSamples()) CheckSpectra(*this);
  Require(num_mel_bins >= 3 && num_mel_bins <= kMostBins, "found {} mel bins, expected 3 to {}",
          num_mel_bins, kMostBins);
  Require(!IsMfcc() || (num_ceps >= 1 && num_ceps <= num_mel_bins),
          "found {} cepstra, expected 1 to {}, the number of mel bins", num_ceps, num_mel_bins);
  Require(preemphasis_coefficient >= 0 && preemphasis_coefficient <= 1,
          "found a pre-emphasis of {}, expected 0 to 1", preemphasis_coefficient);
  Require(stack_frames >= 1 && stack_frames <= kMostStackedFrames,
          "found {} stacked frames, expected 1 to {}", stack_frames, kMostStackedFrames);
  const int64_t values = IsSamples() ? WindowSamples() : int64_t{NumSpectra()} * NumBands();
  Require(values * stack_frames <= kMostValues,
          "found {} values in a row of features, expected at most {}", values * stack_frames,
          kMostValues);
  Require(full_scale > 0, "found a full scale of {}, expected more than 0", full_scale);
  Require(!divide_by_deviation || subtract_mean,
          "found divide-by-deviation, which needs subtract-mean too");
  Require(!sample_deviation || divide_by_deviation,
          "found sample-deviation, which needs divide-by-deviation too");
  const bool only_emphasizes = dither == 0 && !remove_dc_offset;
  Require(!pad_after_preemphasis || (snip_edges && (pad_mode == "constant" || only_emphasizes)),
          "found pad-after-preemphasis, which is for zeros, or for reflecting plain samples");
  Require(use_log_fbank || (dynamic_range == 0 && log_scale == 1 && log_shift == 0),
          "found a dynamic range, or a scale or shift of logarithms, without use-log-fbank");
  Require(dynamic_range >= 0 && log_scale > 0,
          "found a dynamic range of {} and a log scale of {}, expected 0 or more, and more than 0",
          dynamic_range, log_scale);
  Require(least_seconds >= 0 && least_seconds * sample_frequency <= kMostValues,
          "found least-seconds {}, expected 0 to {} samples", least_seconds, kMostValues);
  Require(variance_epsilon > 0, "found a variance epsilon of {}, expected more than 0",
          variance_epsilon);
  CheckTypicalValues(*this);
}

FrontendOptions FrontendOptions::WithoutCmvn() const {
  FrontendOptions plain = *this;
  plain.subtract_mean = plain.divide_by_deviation = plain.sample_deviation = false;
  return plain;
}

int FrontendOptions::FftSize() const {
  const auto samples = static_cast<unsigned>(SpectrumSamples());
  return static_cast<int>(round_to_power_of_two ? std::bit_ceil(samples) : samples);
}

int FrontendOptions::NumBands() const {
  if (IsKaldi()) return num_mel_bins;
  return filters.NumRows() > 0 ? filters.NumRows() : FftSize() / 2 + 1;
}

int FrontendOptions::FrameDim() const {
  if (IsSamples()) return WindowSamples();
  return IsMfcc() ? num_ceps : NumSpectra() * NumBands() + (use_energy ? 1 : 0);
}

FrontendOptions FrontendOptions::Read(Reader& reader, FunctionRef<float()> default_rate) {
  FrontendOptions options;
  TaggedValues values;
  for (const Setting& setting : options.Settings())
    values.Add(TagFor(setting.flag), Tagged(setting.target));
  values.Add("<Window>", TaggedValues::Custom{&options.window, ReadValues});
  values.Add("<TypicalMean>", TaggedValues::Custom{&options.typical_mean, ReadValues});
  values.Add("<TypicalVariance>", TaggedValues::Custom{&options.typical_variance, ReadValues});
  values.Add("<Filters>", TaggedValues::Custom{&options.filters, ReadFilters});
  values.Read(reader);
  if (!reader.TryToken("</Frontend>")) values.RefuseNext(reader, "</Frontend>");
  if (!values.WasGiven("<SampleFrequency>")) options.sample_frequency = default_rate();
  options.Complete([&](std::string_view flag) { return values.WasGiven(TagFor(flag)); });
  return options;
}

void FrontendOptions::Write(Writer& writer, bool tables) const {
  FrontendOptions written = *this;
  FrontendOptions defaults = DefaultsOf(type);
  // These two are always written, because a reader of the file wants to know them.
  defaults.type.clear();
  defaults.sample_frequency = 0;
  // Without a size in either unit, a frame of the type samples is one sample.
  if (IsSamples() && frame_samples == 0) defaults.frame_length = 0;
  if (IsSamples() && shift_samples == 0) defaults.frame_shift = 0;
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
  const auto write_values = [&](std::string_view tag, const char* name,
                                const std::vector<float>& values) {
    if (values.empty()) return;
    writer.WriteToken(tag);
    tables ? writer.WriteTensor(name, [&](Writer& to) { WriteVector(to, ViewOf(values)); })
           : writer.WriteToken(fmt::format("({} values)", values.size()));
  };
  write_values("<Window>", "window", window);
  write_values("<TypicalMean>", "typical_mean", typical_mean);
  write_values("<TypicalVariance>", "typical_variance", typical_variance);
  if (filters.NumRows() > 0) {
    writer.WriteToken("<Filters>");
    tables ? writer.WriteTensor("filters", [&](Writer& to) { WriteMatrix(to, filters); })
           : writer.WriteToken(fmt::format("({} x {})", filters.NumRows(), filters.NumCols()));
  }
  writer.WriteTokenLine("</Frontend>");
}

}  // namespace linnet
