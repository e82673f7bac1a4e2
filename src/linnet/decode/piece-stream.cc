#include "linnet/decode/piece-stream.h"

#include <algorithm>
#include <numeric>

namespace linnet {

PieceStream::PieceStream(const SearchPlan& plan, ModelStream& stream, const WindowSizes& window,
                         double rate, double offset)
    : plan_(plan),
      stream_(stream),
      longest_(window.samples),
      rate_(plan.GetModel().CheckedFrontend().sample_frequency),
      offset_(offset),
      resampler_(rate, rate_) {}

void PieceStream::Accept(std::span<const float> samples, bool last) {
  const int64_t before = samples_.End();
  samples_.PushResampled(resampler_, samples, last);
  pacer_.Hear(TimeOf(samples_.End()) - TimeOf(before));
  while (samples_.End() - samples_.Begin() > longest_) {
    const int64_t limit = samples_.Begin() + longest_;
    const int64_t cut = QuietestPlace(limit - longest_ / 3, limit);
    EndPiece(cut, WordsBefore(cut));
    read_until_ = cut;
  }
  if (last) EndPiece(samples_.End(), WordsBefore(samples_.End()));
}

void PieceStream::Update() {
  if (pacer_.IsDue()) pacer_.Run([&] { ReadLatest(); });
}

double PieceStream::QuietUntil() const {
  return partial_.empty() ? TimeOf(read_until_) : partial_.front().start;
}

void PieceStream::ReadLatest() {
  // Without words, a piece keeps at least this much, in which speech may have begun.
  constexpr double kKeptSeconds = 3;
  constexpr double kLoudestPause = 0.1;
  const int64_t end = samples_.End();
  partial_ = WordsBefore(end);
  read_until_ = end;
  if (partial_.empty()) {
    const int64_t kept = SamplesIn(kKeptSeconds);
    if (end - samples_.Begin() > 2 * kept)
      samples_.DropBefore(QuietestPlace(end - 2 * kept, end - kept));
    return;
  }
  const int64_t pause_start = SampleAt(partial_.back().end);
  if (end - pause_start < SamplesIn(plan_.Settings().endpoint_seconds)) return;
  // Speech that the model has passed over in this run is no pause.
  const double speech_power = PowerOf(SampleAt(partial_.front().start), pause_start);
  if (PowerOf(pause_start, end) > kLoudestPause * speech_power) return;
  // The next word may have begun, though it has not been written.
  EndPiece(QuietestPlace(pause_start, end), partial_);
}

std::vector<Word> PieceStream::WordsBefore(int64_t end) {
  const std::unique_ptr<Search> search = plan_.NewSearch(TimeOf(samples_.Begin()));
  search->AcceptOutputs(plan_.GetTask(),
                        stream_.AcceptAudio(samples_.Between(samples_.Begin(), end), 0));
  search->AcceptOutputs(plan_.GetTask(), stream_.Finish());
  search->Finish();
  std::vector<Word> words;
  for (Word& word : search->TakeFinal()) {
    // Punctuation that came after a long pause can still join its word here.
    if (word.joined && IsPunctuation(word.text) && !words.empty()) {
      words.back().text += word.text;
      continue;
    }
    // The last row may reach past the audio.
    word.end = std::max(word.start, std::min(word.end, TimeOf(end)));
    words.push_back(std::move(word));
  }
  return words;
}

double PieceStream::PowerOf(int64_t first, int64_t end) const {
  const std::span<const float> stretch = samples_.Between(first, end);
  const double energy = std::inner_product(stretch.begin(), stretch.end(), stretch.begin(), 0.0);
  return stretch.empty() ? 0 : energy / static_cast<double>(stretch.size());
}

int64_t PieceStream::QuietestPlace(int64_t first, int64_t end) const {
  // Longer than the closure of a stop consonant, which is silent too.
  constexpr double kStretchSeconds = 0.3;
  constexpr int kPlacesInStretch = 10;
  const int64_t length = std::min(SamplesIn(kStretchSeconds), end - first);
  const int64_t step = length / kPlacesInStretch + 1;
  int64_t quietest = first;
  double least = HUGE_VAL;
  for (int64_t start = first; start + length <= end; start += step) {
    const double power = PowerOf(start, start + length);
    if (power < least) {
      least = power;
      quietest = start;
    }
  }
  return quietest + length / 2;
}

void PieceStream::EndPiece(int64_t end, std::vector<Word> words) {
  std::ranges::move(words, std::back_inserter(final_words_));
  partial_.clear();
  samples_.DropBefore(end);
}

}  // namespace linnet
