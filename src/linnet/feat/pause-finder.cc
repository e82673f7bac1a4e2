#include "linnet/feat/pause-finder.h"

#include <algorithm>
#include <numeric>

namespace linnet {

PauseFinder::PauseFinder(const Frontend& frontend) {
  if (!frontend.Settings().use_log_fbank) return;
  // The gain that best explains a frame, by least squares.
  to_decibels_ = frontend.ChangePerDecibel();
  const float squares =
      std::inner_product(to_decibels_.begin(), to_decibels_.end(), to_decibels_.begin(), 0.0F);
  for (float& weight : to_decibels_) weight /= squares;
}

bool PauseFinder::IsInPause(std::span<const float> frame) {
  constexpr int kFramesInBlock = 200;
  constexpr float kDecibelsOverNoise = 10;
  // Training utterances have about this much silence, so a short one is no pause.
  constexpr int kFramesAfterSound = 60;
  if (to_decibels_.empty()) return false;
  const float level =
      std::inner_product(to_decibels_.begin(), to_decibels_.end(), frame.begin(), 0.0F);
  if (++frames_in_block_ > kFramesInBlock) {
    quietest_before_ = std::exchange(quietest_, HUGE_VALF);
    frames_in_block_ = 1;
  }
  quietest_ = std::min(quietest_, level);
  const bool is_sound = level > std::min(quietest_, quietest_before_) + kDecibelsOverNoise;
  frames_until_pause_ = is_sound ? kFramesAfterSound : std::max(frames_until_pause_ - 1, 0);
  return frames_until_pause_ == 0;
}

}  // namespace linnet
