#include "linnet/train/sound-augment.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/checksum.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/data/folder-files.h"

namespace linnet {
namespace {

constexpr std::string_view kSimulated = "simulated";
constexpr double kResponseSeconds = 0.5;

double Power(std::span<const float> samples) {
  return std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) /
         std::max<double>(samples.size(), 1);
}

/// Without the digital silence that pads many recordings.
double PowerOfSound(std::span<const float> samples) {
  const auto sounding = static_cast<double>(std::ssize(samples) - std::ranges::count(samples, 0));
  return sounding > 0 ? Power(samples) * static_cast<double>(samples.size()) / sounding : 0;
}

double FromDecibels(double decibels) { return std::pow(10, decibels / 20); }

void Scale(double factor, std::span<float> samples) {
  for (float& sample : samples) sample *= static_cast<float>(factor);
}

/// The direct sound, and then noise that decays by 60 dB in the reverberation time (Polack's
/// model).
std::vector<float> SimulateResponse(int size, double rate, Random& random) {
  const double reverberation_samples = rate * random.Uniform(0.1, 0.7);
  const double echo_to_direct = FromDecibels(random.Uniform(-12, 3));
  const auto first_echo =
      std::clamp(static_cast<int>(rate * random.Uniform(0.002, 0.015)), 1, size);
  const double decay = FromDecibels(-60 / reverberation_samples);
  std::vector<float> response(size);
  double level = 1;
  for (int index = first_echo; index < size; ++index)
    response[index] = static_cast<float>((level *= decay) * random.Uniform(-1, 1));
  Scale(echo_to_direct / std::sqrt(Power(response) * size + 1e-20), response);
  response[0] = 1;
  return response;
}

}  // namespace

void SoundAugmentOptions::Register(Options& options) {
  constexpr Options::Range kDecibels{-100, 100};
  options.Add("speed-change", &speed_change,
              "Speed perturbation: play each utterance faster or slower by up to this share",
              {0, 0.5});
  options.Add("rooms", &rooms,
              "Reverberation: a folder of room impulse responses (RIRs), or simulated");
  options.Add("rooms-share", &rooms_share, "Share of the utterances that get a room",
              Options::kFraction);
  options.Add("noise", &noise,
              "Folders of noise or music to mix in, separated by commas; each is drawn as often");
  options.Add("noise-share", &noise_share, "Share of the utterances that get such noise",
              Options::kFraction);
  options.Add("min-snr", &min_snr, "Lowest signal-to-noise ratio (SNR), in decibels", kDecibels);
  options.Add("max-snr", &max_snr, "Highest one", kDecibels);
  options.Add("volume", &volume, "Make the samples louder or softer by up to this many decibels",
              {0, 100});
}

SoundAugmenter::SoundAugmenter(const SoundAugmentOptions& options, const FrontendOptions& frontend,
                               UtteranceStore& store)
    : options_(options),
      frontend_(frontend),
      rate_(frontend.sample_frequency),
      store_(store),
      block_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(kResponseSeconds * rate_) + 1))),
      fft_(options.rooms.empty() ? 2 : 4 * block_) {
  Require(options.min_snr <= options.max_snr, "found --min-snr={}, expected at most --max-snr={}",
          options.min_snr, options.max_snr);
  for (const std::string& folder : Split(options.noise, ","))
    noises_.push_back(StoreFolder(folder));
  if (!options.rooms.empty() && options.rooms != kSimulated)
    responses_ = StoreFolder(options.rooms);
}

std::vector<StorePlace> SoundAugmenter::StoreFolder(const std::string& folder) {
  Require(std::filesystem::is_directory(folder), "found {}, expected a folder of audio files",
          Quoted(folder));
  const std::vector<std::filesystem::path> files = AudioAmong(FilesUnder(folder));
  std::vector<StorePlace> places(files.size());
  std::vector<uint32_t> checksums(files.size());
  ParallelFor(static_cast<int>(files.size()), [&](int index) {
    const Audio audio = ReadAudioFile(files[index].native());
    const std::vector<float> samples = frontend_.Adapt(audio);
    checksums[index] = ChecksumOf(audio.samples);
    if (Power(samples) > 0) places[index] = store_.Put(ViewOf(samples));
  });
  digest_ = RandomBits(digest_, ChecksumOf(checksums));
  std::erase_if(places, [](const StorePlace& place) { return place.cols == 0; });
  Require(!places.empty(), "{}: expected audio files that are not silent", folder);
  return places;
}

int SoundAugmenter::DrawLength(int samples, Random& random) const {
  return static_cast<int>(
      std::lround(samples / (1 + options_.speed_change * random.Uniform(-1, 1))));
}

std::vector<float> SoundAugmenter::DrawResponse(Random& random) const {
  if (responses_.empty()) return SimulateResponse(block_, rate_, random);
  const StorePlace place = responses_[random.Below(static_cast<int>(responses_.size()))];
  std::vector<float> response = store_.Samples(place, 0, place.cols);
  // It starts at the direct sound, so that the targets' times still hold.
  response.erase(response.begin(), std::ranges::max_element(
                                       response, {}, [](float value) { return std::abs(value); }));
  response.resize(block_);
  return response;
}

/// By overlap and add. Each lane's real and imaginary parts hold a block of their own.
void SoundAugmenter::Convolve(std::span<const float> response, std::vector<float>& samples) {
  using Complex = RealFft::Complex;
  std::ranges::fill(fft_.Values(), Complex{});
  for (int index = 0; index < block_; ++index)
    fft_.Values()[index].real += response[index] / static_cast<float>(2 * block_);
  fft_.Transform();
  const std::vector<Complex> filter(fft_.Values().begin(), fft_.Values().end());
  const size_t size = samples.size();
  const size_t block = block_;
  const size_t round = block * 2 * kFftLanes;
  samples.resize((size + round - 1) / round * round);
  std::vector<float> sums(samples.size() + block);
  for (size_t first = 0; first < size; first += round) {
    std::span<Complex> values = fft_.Values();
    std::ranges::fill(values, Complex{});
    for (size_t lane = 0, from = first; lane < kFftLanes; ++lane, from += 2 * block) {
      for (size_t index = 0; index < block; ++index) {
        values[index].real[lane] = samples[from + index];
        values[index].imag[lane] = samples[from + block + index];
      }
    }
    fft_.Transform();
    // The inverse transform is the transform with the two parts swapped.
    for (size_t bin = 0; Complex & value : fft_.Values()) {
      const Complex& factor = filter[bin++];
      value = {value.real * factor.imag + value.imag * factor.real,
               value.real * factor.real - value.imag * factor.imag};
    }
    fft_.Transform();
    values = fft_.Values();
    for (size_t lane = 0, to = first; lane < kFftLanes; ++lane, to += 2 * block) {
      for (size_t index = 0; index < 2 * block; ++index) {
        sums[to + index] += values[index].imag[lane];
        sums[to + block + index] += values[index].real[lane];
      }
    }
  }
  sums.resize(size);
  samples = std::move(sums);
}

std::vector<float> SoundAugmenter::DrawNoise(int length, Random& random) const {
  const std::vector<StorePlace>& folder = noises_[random.Below(static_cast<int>(noises_.size()))];
  const StorePlace place = folder[random.Below(static_cast<int>(folder.size()))];
  std::vector<float> noise;
  for (int first = random.Below(place.cols); std::ssize(noise) < length; first = 0) {
    const int count = std::min(place.cols - first, length - static_cast<int>(noise.size()));
    std::ranges::copy(store_.Samples(place, first, count), std::back_inserter(noise));
  }
  return noise;
}

std::vector<float> SoundAugmenter::Vary(std::vector<float> samples, int length, Random& random) {
  const double power = PowerOfSound(samples);
  const auto size = static_cast<double>(samples.size());
  samples = Resample(std::move(samples), size, length);
  samples.resize(length);
  if (!options_.rooms.empty() && random.Uniform() < options_.rooms_share) {
    const double dry_power = Power(samples);
    Convolve(DrawResponse(random), samples);
    Scale(std::sqrt(dry_power / (Power(samples) + 1e-20)), samples);
  }
  if (!noises_.empty() && random.Uniform() < options_.noise_share) {
    const std::vector<float> noise = DrawNoise(length, random);
    const double ratio = FromDecibels(random.Uniform(options_.min_snr, options_.max_snr));
    const auto factor =
        static_cast<float>(std::sqrt(power / (PowerOfSound(noise) + 1e-20)) / ratio);
    for (int index = 0; index < length; ++index) samples[index] += factor * noise[index];
  }
  if (options_.volume > 0) Scale(FromDecibels(options_.volume * random.Uniform(-1, 1)), samples);
  return samples;
}

CuMatrix<float> SoundAugmenter::Frames(const Utterance& utterance, int length, Random& random) {
  return frontend_.Frames(
      Vary(store_.Samples(utterance.samples, 0, utterance.samples.cols), length, random));
}

}  // namespace linnet
