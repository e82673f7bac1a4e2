#pragma once

#include <memory>

#include "linnet/feat/audio.h"

namespace linnet {

/// Reads any format that libsndfile does, a block at a time. From a pipe, WAV and raw samples come
/// as they arrive, and other formats are first read whole.
class AudioReader {
 public:
  /// With a `raw_rate`, data that is not a WAV file is one channel of 16-bit little-endian samples.
  explicit AudioReader(Input& input, int raw_rate = 0);
  ~AudioReader();

  int Rate() const { return block_.rate; }
  /// Null at the end. The block lasts until the next call.
  const Audio* Next();
  Audio ReadRest();

 private:
  struct Decoder;

  bool TryWavHeader();

  Input& input_;
  std::unique_ptr<Decoder> decoder_;
  Audio block_;
  // Where the input's bytes are plain samples, and are decoded a run at a time:
  int raw_format_ = 0;
  size_t frame_bytes_ = 0;
  size_t bytes_left_ = std::string::npos;
  bool size_is_known_ = false;
};

}  // namespace linnet
