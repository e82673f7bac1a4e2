#include <algorithm>
#include <cmath>

#include "linnet/decode/decoder-stream.h"
#include "linnet/decode/token-words.h"

namespace linnet {
namespace {

class SequentialStream final : public DecoderStream {
 public:
  SequentialStream(const DecoderPlan& plan, double rate)
      : DecoderStream(plan, rate), memory_(frontend_.Settings()) {}

  bool IsFull() const override { return NumWaiting() > 0; }

 private:
  void Cut(std::span<const float> samples, bool last) override {
    samples_.Push(samples);
    has_ended_ = last;
    if (last && samples_.End() <= frontend_.Settings().LeastSamples()) {
      if (samples_.End() > 0) AddWindow(frontend_.Frames(samples_.All()), samples_.End());
    } else if (NumWaiting() == 0) {
      CutNext();
    }
  }

  void CutNext() {
    const int64_t total = samples_.End();
    const int64_t known =
        has_ended_ ? frontend_.CountFrames(total) : frontend_.CountKnownFrames(total);
    const auto count = static_cast<int>(std::min<int64_t>(known - next_frame_, window_frames_));
    if (count < (has_ended_ ? 1 : window_frames_)) return;
    // As in transformers, the last window is filled with features of 0, not with silence.
    CuMatrix<float> features(window_frames_, frontend_.Settings().Dim(), Device::Cpu());
    const MatrixView frames = features.View().Rows(0, count);
    frontend_.ComputeFrames({samples_.All(), samples_.Begin()}, next_frame_, memory_, frames);
    frontend_.LimitRange(frames, loudest_);
    AddWindow(std::move(features), int64_t{count} * frontend_.Settings().ShiftSamples());
    windows_.back().with_timestamps = true;
  }

  void AddWindow(CuMatrix<float> features, int64_t samples) {
    Window& window = windows_.emplace_back(Window{.features = std::move(features)});
    for (int64_t row = 0; row * plan_.row_samples < samples; ++row)
      window.speech.rows.push_back({FirstUncutRow() + row, /*activity=*/1});
  }

  /// Where a segment has begun and not ended, it is dropped, and the next window starts with it.
  /// Returns the rows that are done.
  int DropUnfinishedSegment(std::vector<Reading::Token>& tokens) const {
    const int first_time = plan_.decoder.FirstTimestamp();
    const auto is_time = [&](int index) { return tokens[index].id >= first_time; };
    const auto count = static_cast<int>(tokens.size()) - 1;
    const bool ends_segment = count >= 2 && is_time(count - 1) && !is_time(count - 2);
    for (int second = count - 1; second > 0 && !ends_segment; --second) {
      if (!is_time(second) || !is_time(second - 1)) continue;
      tokens.resize(second + 1);
      return std::max(tokens[second - 1].id - first_time, 1);
    }
    return plan_.window_rows;
  }

  void Interpret(Reading reading, Windows::iterator window) override {
    std::vector<Reading::Token>& tokens = reading.tokens;
    const int done = window->with_timestamps ? DropUnfinishedSegment(tokens) : plan_.window_rows;
    const int end = std::min(done, window->speech.NumRows());
    window->words = WordsOfTokens(plan_.decoder.tokens, tokens, TokenStarts(tokens, 0, end));
    if (!window->with_timestamps) return;
    next_frame_ += int64_t{done} * row_frames_;
    samples_.DropBefore(frontend_.StartOf(next_frame_) - frontend_.Settings().WindowSamples());
    CutNext();
  }

  int64_t FirstUncutRow() const override { return next_frame_ / row_frames_; }

  const Frontend& frontend_ = plan_.frontend;
  int row_frames_ = plan_.row_samples / frontend_.Settings().ShiftSamples();
  int window_frames_ = plan_.window_rows * row_frames_;
  Frontend::Workspace memory_;
  SampleQueue samples_;
  bool has_ended_ = false;
  int64_t next_frame_ = 0;
  float loudest_ = -HUGE_VALF;
};

}  // namespace

std::unique_ptr<DecoderStream> NewSequentialStream(const DecoderPlan& plan, double rate) {
  return std::make_unique<SequentialStream>(plan, rate);
}

}  // namespace linnet
