#pragma once

#include "linnet/base/options.h"
#include "linnet/base/random.h"
#include "linnet/data/utterance-store.h"
#include "linnet/feat/fft.h"
#include "linnet/feat/frontend.h"

namespace linnet {

struct SoundAugmentOptions {
  float speed_change = 0;
  std::string rooms;  // A folder of impulse responses, or "simulated".
  float rooms_share = 0.5F;
  std::string noise;  // Folders, with commas between.
  float noise_share = 0.8F;
  float min_snr = 0;
  float max_snr = 20;
  float volume = 0;

  void Register(Options& options);
  bool Any() const { return speed_change > 0 || !rooms.empty() || !noise.empty() || volume > 0; }
};

/// Makes a new variation of an utterance's samples each time, and its features: speed, a room,
/// noise and volume, in that order. The noises and responses lie in the store, not in memory.
class SoundAugmenter {
 public:
  /// The store must outlive this.
  SoundAugmenter(const SoundAugmentOptions& options, const FrontendOptions& frontend,
                 UtteranceStore& store);

  /// Of the noises and responses.
  uint64_t Digest() const { return digest_; }
  /// The samples that an utterance of this many will have.
  int DrawLength(int samples, Random& random) const;
  int FramesIn(int samples) const { return static_cast<int>(frontend_.CountFrames(samples)); }
  std::vector<float> Vary(std::vector<float> samples, int length, Random& random);
  CuMatrix<float> Frames(const Utterance& utterance, int length, Random& random);

 private:
  std::vector<StorePlace> StoreFolder(const std::string& folder);
  std::vector<float> DrawResponse(Random& random) const;
  void Convolve(std::span<const float> response, std::vector<float>& samples);
  std::vector<float> DrawNoise(int length, Random& random) const;

  SoundAugmentOptions options_;
  Frontend frontend_;
  double rate_;
  UtteranceStore& store_;
  uint64_t digest_ = 0;
  std::vector<std::vector<StorePlace>> noises_;  // Of each folder.
  std::vector<StorePlace> responses_;
  int block_;  // The longest response.
  RealFft fft_;
};

}  // namespace linnet
