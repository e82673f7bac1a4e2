// The ways from an input's bytes to samples. All warn if they cannot give all that there is.
#pragma once

#include <memory>

#include "linnet/audio/audio.h"
#include "linnet/io/input.h"

namespace linnet {

inline constexpr size_t kSamplesPerBlock = 32768;

class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// Replaces the block's samples with the next, between -1 and 1. False at the end.
  virtual bool Next(std::vector<float>& samples) = 0;
  /// How much of a file has been read, from 0 to 1. It means nothing for a pipe.
  virtual double ShareRead() const = 0;

  int rate = 0;
  int channels = 1;
};

/// One channel of 16-bit little-endian samples, as they arrive.
std::unique_ptr<SampleSource> OpenRawSamples(Input& input, int rate);
/// The plain samples of a WAV file, as they arrive. Null, with nothing read, for other data.
std::unique_ptr<SampleSource> TryOpenWav(Input& input);
/// Any format that libsndfile reads, and several files of it in a row; or one of the FFmpeg
/// module's. A pipe is first read whole.
std::unique_ptr<SampleSource> OpenContainer(Input& input);

/// The advice for a format that we cannot decode.
std::string FfmpegAdvice(std::string_view file);

}  // namespace linnet
