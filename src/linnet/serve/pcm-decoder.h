#pragma once

#include <string_view>

#include "linnet/audio/audio.h"

namespace linnet::serve {

/// Takes signed little-endian samples, in pieces that may end anywhere, to one channel on Audio's
/// scale.
class PcmDecoder {
 public:
  /// The width is in bytes.
  explicit PcmDecoder(int64_t width = 2, int64_t channels = 1);

  std::vector<float> Decode(std::string_view bytes);

 private:
  int width_;
  int channels_;
  std::string undecoded_;
  ChannelMixer mixer_{-1, "a stream"};
};

}  // namespace linnet::serve
