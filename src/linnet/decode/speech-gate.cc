#include "linnet/decode/speech-gate.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// A detector's usual threshold of 0.5 lets in cries, sneezes and barks. So its log-odds are summed
// over time, less a drift and never below zero (Page's CUSUM), until they are sure.
constexpr double kDriftLogOdds = 0.5;
constexpr double kSureLogOddsSeconds = 0.3;
constexpr float kSurestActivity = 0.999F;
// A detector is slow to answer, and would miss a word that fills its recording.
constexpr double kSilentEndSeconds = 0.256;
constexpr float kWeakActivity = 0.25F;
// A shorter pause stays in, because its length tells the model where sentences end.
constexpr double kLongPauseSeconds = 1.5;
constexpr double kMarginSeconds = 0.5;
constexpr double kLookBackSeconds = 5;

}  // namespace

int Speech::ActiveRows(int first) const {
  const auto rest = std::span(rows).subspan(std::min(first, NumRows()));
  return static_cast<int>(
      std::ranges::count_if(rest, [](Row row) { return row.activity >= kActive; }));
}

std::optional<int> Speech::PauseFrom(int first, int least_rows) const {
  for (int start = first, end = first; end < NumRows(); ++end) {
    if (rows[end].activity < kActive) continue;
    if (end - start >= least_rows) return (start + end) / 2;
    start = end + 1;
  }
  return std::nullopt;
}

Speech Speech::TakeFirst(int count) {
  const auto end_of_rows = rows.begin() + count;
  const auto end_of_samples = samples.begin() + std::ssize(samples) / NumRows() * count;
  Speech first{{rows.begin(), end_of_rows}, {samples.begin(), end_of_samples}};
  rows.erase(rows.begin(), end_of_rows);
  samples.erase(samples.begin(), end_of_samples);
  return first;
}

SpeechGate::SpeechGate(const DecoderPlan& plan) : plan_(plan) {
  if (plan.detector == nullptr) return;
  detector_.emplace(*plan.detector);
  Detect(detector_->AcceptAudio(Silence(), plan.frontend.Settings().sample_frequency));
}

std::vector<float> SpeechGate::Silence() const {
  return std::vector<float>(
      std::lround(kSilentEndSeconds * plan_.frontend.Settings().sample_frequency));
}

void SpeechGate::Detect(ConstMatrixView outputs) {
  if (outputs.Empty()) return;
  const Model& detector = *plan_.detector;
  CuMatrix<float> log_probs(outputs, Device::Cpu());
  Task::Of(detector, Task::Kind::kFrameClasses).ToLogProbabilities(log_probs);
  const FrameClass speech = SpeechClass(detector.symbols);
  for (int row = 0; row < log_probs.NumRows(); ++row)
    probabilities_.push_back(static_cast<float>(speech.ProbabilityIn(log_probs.HostRow(row))));
}

std::optional<float> SpeechGate::NextActivity(bool last) {
  const int64_t first_sample = judged_ * plan_.row_samples;
  if (first_sample + plan_.row_samples > samples_.End()) return std::nullopt;
  if (!detector_) {
    const auto samples = samples_.Between(first_sample, first_sample + plan_.row_samples);
    return std::ranges::any_of(samples, [](float sample) { return std::abs(sample) > 1; }) ? 1 : 0;
  }
  const FrameTimes times = FrameTimes::Of(*plan_.detector, -kSilentEndSeconds);
  const double middle = (static_cast<double>(judged_) + 0.5) * plan_.row_seconds;
  const auto wanted = static_cast<int64_t>(std::max(middle - times.first, 0.0) / times.step);
  for (; first_probability_ < wanted && probabilities_.size() > 1; ++first_probability_)
    probabilities_.pop_front();
  if (!last && (probabilities_.empty() || first_probability_ < wanted)) return std::nullopt;
  return probabilities_.empty() ? 0 : probabilities_.front();
}

int64_t SpeechGate::FirstPossibleSpeech() const {
  const auto is_sign = [](float activity) { return activity >= kWeakActivity; };
  return first_held_ + (std::ranges::find_if(held_, is_sign) - held_.begin());
}

/// Into `speech`, or else to nowhere.
void SpeechGate::Release(int64_t end, Speech* speech) {
  for (; first_held_ < end; ++first_held_, held_.pop_front()) {
    if (speech == nullptr || first_held_ >= end_row_) continue;
    speech->rows.push_back({first_held_, held_.front()});
    const int64_t first_sample = first_held_ * plan_.row_samples;
    const auto samples = samples_.Between(first_sample, first_sample + plan_.row_samples);
    speech->samples.insert(speech->samples.end(), samples.begin(), samples.end());
  }
}

void SpeechGate::Judge(float activity, Speech& speech) {
  const int64_t row = judged_++;
  held_.push_back(activity);
  if (row - latest_sign_ > plan_.RowsIn(kLongPauseSeconds)) {
    is_open_ = false;
    first_sign_ = row;
  }
  if (activity >= kWeakActivity) latest_sign_ = row;
  const double probability = std::clamp(activity, 1 - kSurestActivity, kSurestActivity);
  const double log_odds = std::log(probability / (1 - probability));
  evidence_ = std::clamp(evidence_ + (log_odds - kDriftLogOdds) * plan_.row_seconds, 0.0,
                         kSureLogOddsSeconds);
  const int margin = plan_.RowsIn(kMarginSeconds);
  if (!is_open_) {
    Release(std::max(first_sign_, row - plan_.RowsIn(kLookBackSeconds)) - margin, nullptr);
    is_open_ = evidence_ == kSureLogOddsSeconds || (!detector_ && activity > 0);
  }
  if (is_open_) Release(std::min(row, latest_sign_ + margin) + 1, &speech);
}

void SpeechGate::Accept(std::span<const float> samples, bool last, Speech& speech,
                        FunctionRef<void()> after_row) {
  const double rate = plan_.frontend.Settings().sample_frequency;
  samples_.Push(samples);
  if (detector_) Detect(detector_->AcceptAudio(samples, rate));
  if (last) {
    end_row_ = (samples_.End() + plan_.row_samples - 1) / plan_.row_samples;
    samples_.PushZeros(Silence().size() + plan_.row_samples);
  }
  if (last && detector_) {
    ModelStream& detector = *detector_;
    Detect(detector.AcceptAudio(Silence(), rate));
    Detect(detector.Finish());
  }
  while (const std::optional<float> activity = NextActivity(last)) {
    Judge(*activity, speech);
    after_row();
  }
  samples_.DropBefore(first_held_ * plan_.row_samples);
}

}  // namespace linnet
