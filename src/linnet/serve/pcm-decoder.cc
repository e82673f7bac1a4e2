#include "linnet/serve/pcm-decoder.h"

#include <cstring>

#include "linnet/base/error.h"

namespace linnet::serve {

PcmDecoder::PcmDecoder(int64_t width, int64_t channels)
    : width_(static_cast<int>(width)), channels_(static_cast<int>(channels)) {
  constexpr int kMostChannels = 32;
  Require(width >= 2 && width <= 4, "found a width of {} bytes, expected 2, 3 or 4", width);
  Require(channels >= 1 && channels <= kMostChannels, "found {} channels, expected 1 to {}",
          channels, kMostChannels);
}

std::vector<float> PcmDecoder::Decode(std::string_view bytes) {
  undecoded_ += bytes;
  Audio block{.channels = channels_};
  block.samples.resize(undecoded_.size() / width_ / channels_ * channels_);
  for (size_t index = 0; index < block.samples.size(); ++index) {
    uint32_t bits = 0;
    std::memcpy(&bits, &undecoded_[index * width_], width_);
    const auto in_32_bits = static_cast<int32_t>(bits << (32 - 8 * width_));
    block.samples[index] = static_cast<float>(in_32_bits) / (1 << 16);
  }
  undecoded_.erase(0, block.samples.size() * width_);
  return mixer_.Pick(block);
}

}  // namespace linnet::serve
