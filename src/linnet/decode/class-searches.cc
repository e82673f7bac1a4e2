#include "linnet/decode/class-searches.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"

namespace linnet {
namespace {

int64_t FramesIn(double seconds, FrameTimes times) { return std::llround(seconds / times.step); }

class SegmentSearch final : public Search {
 public:
  SegmentSearch(std::vector<FrameClass> classes, const SegmentOptions& options, FrameTimes times)
      : Search(times),
        options_(options),
        least_frames_(FramesIn(options.min_duration, times)),
        padding_(FramesIn(options.padding, times)),
        most_frames_(static_cast<int64_t>(options.max_duration / times.step + 1e-3)),
        // Segments whose padding would touch are one.
        pause_frames_(std::max(FramesIn(options.min_pause, times), 2 * padding_ + 1)) {
    for (FrameClass& each : classes) tracks_.push_back({std::move(each)});
  }

  void Finish() override {
    for (Track& track : tracks_) Close(track, frame_);
  }

  std::vector<Word> Partial() const override {
    std::vector<Word> open;
    for (const Track& track : tracks_) {
      if (IsLongEnough(track)) open.push_back(Padded(track, frame_));
    }
    return open;
  }

  /// A segment that is not yet long enough may still turn out to be one.
  double QuietUntil() const override {
    int64_t first = std::max<int64_t>(frame_ - padding_, 0);
    for (const Track& track : tracks_) {
      if (track.end > track.first) first = std::min(first, PaddedFirst(track));
    }
    return times_.At(first);
  }

 private:
  struct Track {
    FrameClass of;
    int64_t first = 0;
    int64_t end = 0;           // Equal to `first` between segments.
    double sum = 0;            // Of the probabilities from `first` to `end`,
    double sum_in_pause = 0;   // and from there on.
    int64_t earliest = 0;      // Where the segment before has ended.
    bool follows_cut = false;  // Whether it is the rest of one that was too long.
  };

  void Advance(std::span<const float> log_probs) override {
    for (Track& track : tracks_) {
      const double probability = track.of.ProbabilityIn(log_probs);
      const bool is_open = track.end > track.first;
      const bool goes_on = (is_open || track.follows_cut) && track.end == frame_;
      if (probability >= options_.threshold * (goes_on ? options_.release_share : 1)) {
        if (!is_open) {
          track.first = frame_;
          track.sum = track.sum_in_pause = 0;
          track.follows_cut = track.follows_cut && frame_ - track.earliest < pause_frames_;
        }
        track.end = frame_ + 1;
        track.sum += probability + track.sum_in_pause;
        track.sum_in_pause = 0;
      } else if (frame_ + 1 - track.end >= pause_frames_) {
        Close(track, frame_ + 1);
      } else {
        track.sum_in_pause += probability;
      }
      if (options_.max_duration > 0) CutIfLong(track);
    }
  }

  /// In the last quarter of the longest duration, the first dip ends a segment.
  void CutIfLong(Track& track) {
    if (track.end == track.first) return;
    const int64_t frames = frame_ + 1 - PaddedFirst(track);
    const bool dips = track.end <= frame_;
    if (frames < (dips ? most_frames_ * 3 / 4 : most_frames_)) return;
    Close(track, frame_ + 1);
    track.follows_cut = true;
  }

  int64_t PaddedFirst(const Track& track) const {
    return std::max(track.first - padding_, track.earliest);
  }

  bool IsLongEnough(const Track& track) const {
    return track.end - track.first >= std::max<int64_t>(track.follows_cut ? 0 : least_frames_, 1);
  }

  Word Padded(const Track& track, int64_t frames) const {
    return {track.of.name, times_.At(PaddedFirst(track)),
            times_.At(std::min(track.end + padding_, frames)),
            track.sum / static_cast<double>(track.end - track.first)};
  }

  void Close(Track& track, int64_t frames) {
    if (IsLongEnough(track)) {
      final_words_.push_back(Padded(track, frames));
      track.earliest = std::min(track.end + padding_, frames);
    }
    track.first = track.end;
  }

  SegmentOptions options_;
  int64_t least_frames_;
  int64_t padding_;
  int64_t most_frames_;  // With the padding.
  int64_t pause_frames_;
  std::vector<Track> tracks_;
};

class PeakSearch final : public Search {
 public:
  PeakSearch(std::vector<FrameClass> classes, double threshold, FrameTimes times, bool from_rise)
      : Search(times), threshold_(threshold), from_rise_(from_rise) {
    for (FrameClass& each : classes) tracks_.push_back({std::move(each)});
  }

  void Finish() override {
    for (Track& track : tracks_) Report(track);
  }

  double QuietUntil() const override {
    int64_t first = frame_;
    for (const Track& track : tracks_) {
      if (track.is_waiting) first = std::min(first, track.first_frame);
    }
    return times_.At(first);
  }

 private:
  // A peak is over when the probability has fallen by this factor, or has not risen for a while.
  static constexpr double kProminence = 2;
  static constexpr double kLongestWaitSeconds = 0.4;
  // So soon after a detection, only a far higher peak is another.
  static constexpr double kRefractorySeconds = 1;

  struct Track {
    FrameClass of;
    int64_t first_frame = 0;
    // The highest point of the latest peak.
    int64_t peak_frame = 0;
    double peak = 0;
    bool is_waiting = false;  // Whether that peak has yet to be reported.
    double trough = 0;        // The least probability since the last report.
  };

  void Advance(std::span<const float> log_probs) override {
    for (Track& track : tracks_) {
      const double probability = track.of.ProbabilityIn(log_probs);
      const double since_peak = times_.SecondsIn(frame_ - track.peak_frame);
      track.trough = std::min(track.trough, probability);
      const double least_new =
          kProminence * (since_peak < kRefractorySeconds ? track.peak : track.trough);
      if (probability >= threshold_ && probability > (track.is_waiting ? track.peak : least_new)) {
        const bool rises = !track.is_waiting || probability > kProminence * track.peak;
        if (rises || !from_rise_) track.first_frame = frame_;
        track.peak_frame = frame_;
        track.peak = probability;
        track.is_waiting = true;
      } else if (probability < track.peak / kProminence || since_peak >= kLongestWaitSeconds) {
        Report(track);
      }
    }
  }

  void Report(Track& track) {
    if (!track.is_waiting) return;
    final_words_.push_back(
        {track.of.name, times_.At(track.first_frame), times_.At(track.peak_frame + 1), track.peak});
    track.is_waiting = false;
    track.trough = track.peak;
  }

  double threshold_;
  bool from_rise_;
  std::vector<Track> tracks_;
};

class LabelSearch final : public Search {
 public:
  LabelSearch(const Symbols& symbols, FrameTimes times)
      : Search(times), symbols_(symbols), sums_(symbols.Size()) {}

  void Finish() override {
    if (frame_ == 0) return;
    const auto best = std::ranges::max_element(sums_);
    double total = 0;
    for (const double sum : sums_) total += std::exp((sum - *best) / frame_);
    final_words_.push_back(
        {symbols_.Names()[best - sums_.begin()], times_.At(0), Seconds(), 1 / total});
  }

 private:
  void Advance(std::span<const float> log_probs) override {
    std::ranges::transform(sums_, log_probs, sums_.begin(), std::plus());
  }

  const Symbols& symbols_;
  std::vector<double> sums_;
};

}  // namespace

double FrameClass::ProbabilityIn(std::span<const float> log_probs) const {
  const double own = std::exp(double{log_probs[output]});
  double others = 0;
  for (int other = 0; other < std::ssize(log_probs); ++other) {
    if (other != output) others += std::exp(double{log_probs[other]});
  }
  // Near 1 a float has no digits left, but the small probabilities of a softmax's others have.
  const bool sums_to_one = log_probs.size() > 1 && std::abs(own + others - 1) < 1e-4;
  const double probability = sums_to_one ? own / (own + others) : own;
  return inverted ? 1 - probability : probability;
}

std::vector<FrameClass> ClassesNamed(const Symbols& symbols, std::string_view list) {
  std::vector<FrameClass> classes;
  if (list == "all" && !symbols.Find(list)) {
    for (int output = 0; const std::string& name : symbols.Names()) {
      if (name != Symbols::kNone) classes.push_back({name, output});
      ++output;
    }
    return classes;
  }
  for (const std::string& item : Split(list, ",")) {
    const std::string name = Join(Split(NormalizeText(item)), "_");
    const std::optional<int> output = symbols.Find(name);
    if (!output) {
      throw Error("found {}, expected one of the model's classes: {}", Quoted(name),
                  Quoted(Join(symbols.Names(), " ")));
    }
    classes.push_back({name, *output});
  }
  return classes;
}

FrameClass SpeechClass(const Symbols& symbols) {
  if (const auto speech = symbols.Find("speech")) return {"speech", *speech};
  if (symbols.Size() == 1) return {"speech", 0};
  if (const auto none = symbols.Find(Symbols::kNone)) return {"speech", *none, /*inverted=*/true};
  throw Error("found the symbols {}, expected a voice detector's: speech, or {}",
              Quoted(Join(symbols.Names(), " ")), Symbols::kNone);
}

std::unique_ptr<Search> NewSegmentSearch(std::vector<FrameClass> classes,
                                         const SegmentOptions& options, FrameTimes times) {
  return std::make_unique<SegmentSearch>(std::move(classes), options, times);
}

std::unique_ptr<Search> NewPeakSearch(std::vector<FrameClass> classes, double threshold,
                                      FrameTimes times, bool from_rise) {
  return std::make_unique<PeakSearch>(std::move(classes), threshold, times, from_rise);
}

std::unique_ptr<Search> NewLabelSearch(const Symbols& symbols, FrameTimes times) {
  return std::make_unique<LabelSearch>(symbols, times);
}

}  // namespace linnet
