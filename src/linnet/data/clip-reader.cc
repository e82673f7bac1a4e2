#include "linnet/data/clip-reader.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "linnet/audio/sample-queue.h"
#include "linnet/base/checksum.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {
namespace {

/// The clips of one channel, and the samples that they still need.
class ChannelCutter {
 public:
  ChannelCutter(const AudioReader& reader, const std::vector<AudioClip>& clips, int channel,
                double rate)
      : clips_(clips),
        rate_(rate),
        mixer_(channel, reader.Name()),
        resampler_(reader.Rate(), rate) {}

  /// In the order of their starts.
  void Add(size_t clip) { waiting_.push_back(clip); }

  /// A null block is the end.
  void Accept(const Audio* block, DataProblems& problems,
              FunctionRef<void(const ClipSamples&)> take) {
    if (waiting_.empty()) return;
    const bool last = block == nullptr;
    samples_.PushResampled(resampler_, last ? std::vector<float>() : mixer_.Pick(*block), last);
    const auto size = static_cast<double>(samples_.End());
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const AudioClip& clip = clips_[*next];
      if (!last && clip.start * rate_ > size) break;
      if (!last && (clip.end < 0 || std::round(clip.end * rate_) > size)) {
        ++next;
        continue;
      }
      if (problems.Try([&] { RequireInside(clip, size); })) take(Cut(*next, size));
      next = waiting_.erase(next);
    }
    const auto needed = static_cast<int64_t>(
        waiting_.empty() ? size : std::min(clips_[waiting_.front()].start * rate_, size));
    samples_.DropBefore(needed);
  }

 private:
  void RequireInside(const AudioClip& clip, double size) const {
    constexpr double kOvershootSeconds = 0.5;  // As in Kaldi's extract-segments.
    const double needed = clip.end_is_limit ? clip.start : clip.end - kOvershootSeconds;
    Require(std::max(clip.start, needed) * rate_ <= size,
            "{}: the segment from {} to {} s lies beyond its recording of {:.2f} s", clip.position,
            clip.start, clip.end, size / rate_);
  }

  ClipSamples Cut(size_t index, double size) const {
    const AudioClip& clip = clips_[index];
    const int64_t first = std::llround(clip.start * rate_);
    const int64_t end = std::llround(clip.end < 0 ? size : std::min(clip.end * rate_, size));
    return {index, samples_.Between(first, end), first};
  }

  const std::vector<AudioClip>& clips_;
  double rate_;
  ChannelMixer mixer_;
  Resampler resampler_;
  std::list<size_t> waiting_;
  SampleQueue samples_;
};

}  // namespace

std::vector<std::vector<size_t>> ClipsByRecording(const DataListing& listing) {
  std::vector<std::vector<size_t>> clips(listing.audio.size());
  for (size_t index = 0; const AudioClip& clip : listing.clips)
    clips[clip.recording].push_back(index++);
  return clips;
}

uint32_t ReadClips(AudioReader& reader, const std::vector<AudioClip>& clips,
                   std::span<const size_t> wanted, int channel, double rate, DataProblems& problems,
                   FunctionRef<void(const ClipSamples&)> take) {
  std::vector<size_t> by_start(wanted.begin(), wanted.end());
  std::ranges::stable_sort(by_start, {}, [&](size_t clip) { return clips[clip].start; });
  std::map<int, ChannelCutter> cutters;
  for (const size_t clip : by_start) {
    const int own = clips[clip].channel >= 0 ? clips[clip].channel : channel;
    cutters.try_emplace(own, reader, clips, own, rate).first->second.Add(clip);
  }
  for (uint32_t checksum = 0;;) {
    const Audio* block = reader.Next();
    for (auto& [own, cutter] : cutters) cutter.Accept(block, problems, take);
    if (block == nullptr) return checksum;
    checksum = ChecksumOf(block->samples, checksum);
  }
}

void ReadRecording(const KeyedLine& recording, FunctionRef<void(AudioReader&)> read) {
  ScriptOpener().Read(recording, [&](ValueSource& source) { ReadInBlocks(source, read); });
}

}  // namespace linnet
