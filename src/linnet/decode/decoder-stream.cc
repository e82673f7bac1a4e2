#include "linnet/decode/decoder-stream.h"

#include <algorithm>
#include <cmath>

namespace linnet {

std::unique_ptr<DecoderStream> DecoderStream::New(const DecoderPlan& plan, double rate) {
  return plan.options.guards ? NewGuardedStream(plan, rate) : NewSequentialStream(plan, rate);
}

DecoderStream::DecoderStream(const DecoderPlan& plan, double rate)
    : plan_(plan),
      language_(plan.language),
      resampler_(rate, plan.frontend.Settings().sample_frequency) {}

void DecoderStream::Accept(std::span<const float> samples, bool last) {
  resampled_.clear();
  resampler_.Accept(samples, last, resampled_);
  const double seconds =
      static_cast<double>(resampled_.size()) / plan_.frontend.Settings().sample_frequency;
  seconds_ += seconds;
  pacer_.Hear(seconds);
  Cut(resampled_, last);
}

int DecoderStream::NumWaiting() const {
  return static_cast<int>(std::ranges::count(windows_, false, &Window::is_read));
}

void DecoderStream::DecodeTogether(std::span<DecoderStream* const> streams, TokenSearch& search) {
  for (;;) {
    std::vector<std::pair<DecoderStream*, Windows::iterator>> batch;
    std::vector<TokenSearch::Window> inputs;
    for (DecoderStream* stream : streams) {
      for (auto window = stream->windows_.begin(); window != stream->windows_.end(); ++window) {
        if (window->is_read || batch.size() == kBatchWindows) continue;
        batch.emplace_back(stream, window);
        inputs.push_back({window->features, window->speech.NumRows(), window->with_timestamps,
                          &stream->language_});
      }
    }
    if (batch.empty()) return;
    std::vector<Reading> readings = search.Read(inputs);
    for (size_t index = 0; const auto& [stream, window] : batch) {
      window->is_read = true;
      stream->Interpret(std::move(readings[index++]), window);
    }
  }
}

void DecoderStream::PlaceInRecording(const Speech& speech, Word& word, double& latest_end) const {
  // The decoder gives each pause to a word beside it.
  constexpr float kLeastActivity = 0.2F;
  const int last_row = speech.NumRows() - 1;
  int first = std::min(static_cast<int>(word.start), last_row);
  int last = std::clamp(static_cast<int>(std::ceil(word.end)) - 1, first, last_row);
  const auto is_active = [&](int row) { return speech.rows[row].activity >= kLeastActivity; };
  // Of the stretches of speech that it touches, it belongs to the longest.
  std::pair<int, int> longest = {first, first - 1};
  for (int row = first, begin = first; row <= last; ++row) {
    const bool follows_cut = row > begin && speech.rows[row].place > speech.rows[row - 1].place + 1;
    if (!is_active(row) || follows_cut) begin = is_active(row) ? row : row + 1;
    if (row - begin > longest.second - longest.first) longest = {begin, row};
  }
  if (longest.second >= longest.first) std::tie(first, last) = longest;
  const auto time_of = [&](int64_t place) {
    return std::min(static_cast<double>(place) * plan_.row_seconds, seconds_);
  };
  word.joined = word.joined && latest_end >= 0;
  word.start = std::max(time_of(speech.rows[first].place), latest_end);
  word.end = latest_end = std::max(time_of(speech.rows[last].place + 1), word.start);
}

std::vector<Word> DecoderStream::TakeFinal() {
  std::vector<Word> words;
  for (; !windows_.empty() && windows_.front().is_read; windows_.pop_front()) {
    for (Word& word : windows_.front().words) {
      PlaceInRecording(windows_.front().speech, word, latest_end_);
      words.push_back(std::move(word));
    }
  }
  return words;
}

std::vector<Word> DecoderStream::Partial() const {
  std::vector<Word> words = partial_.words;
  double latest_end = latest_end_;
  for (Word& word : words) PlaceInRecording(partial_.speech, word, latest_end);
  return words;
}

double DecoderStream::QuietUntil() const {
  const int64_t row = windows_.empty() ? FirstUncutRow() : windows_.front().speech.rows[0].place;
  return static_cast<double>(row) * plan_.row_seconds;
}

std::string DecoderStream::Language() const {
  return language_ == Decoder::kNoToken ? "" : plan_.decoder.LanguageCode(language_);
}

}  // namespace linnet
