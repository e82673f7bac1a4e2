#include "linnet/decode/speech-gate.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

// A detector's usual threshold of 0.5 lets in cries, sneezes and barks.
const float kSureActivity = getenv("SURE") ? atof(getenv("SURE")) : 0.8F;
const double kSureSeconds = getenv("SURES") ? atof(getenv("SURES")) : 0.1;
constexpr float kWeakActivity = 0.25F;
// A shorter pause stays in, because its length tells the model where sentences end.
constexpr double kLongPauseSeconds = 1.5;
constexpr double kMarginSeconds = 0.5;
constexpr double kLookBackSeconds = 5;

}  // namespace

Speech Speech::TakeFirst(int count) {
  const auto end_of_rows = rows.begin() + count;
  const auto end_of_samples = samples.begin() + std::ssize(samples) / NumRows() * count;
  Speech first{{rows.begin(), end_of_rows}, {samples.begin(), end_of_samples}};
  rows.erase(rows.begin(), end_of_rows);
  samples.erase(samples.begin(), end_of_samples);
  return first;
}

SpeechGate::SpeechGate(const DecoderPlan& plan) : plan_(plan) {
  if (plan.detector != nullptr) detector_.emplace(*plan.detector);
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
  const FrameTimes times = FrameTimes::Of(*plan_.detector);
  const double middle = (static_cast<double>(judged_) + 0.5) * plan_.row_seconds;
  const auto wanted = static_cast<int64_t>(std::max(middle - times.first, 0.0) / times.step);
  for (; first_probability_ < wanted && probabilities_.size() > 1; ++first_probability_)
    probabilities_.pop_front();
  if (!last && (probabilities_.empty() || first_probability_ < wanted)) return std::nullopt;
  return probabilities_.empty() ? 0 : probabilities_.front();
}

/// Into `speech`, or else to nowhere.
void SpeechGate::Release(int64_t end, Speech* speech) {
  for (; first_held_ < end; ++first_held_, held_.pop_front()) {
    if (speech == nullptr) continue;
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
    sure_rows_ = 0;
  }
  if (activity >= kWeakActivity) latest_sign_ = row;
  if (activity >= kSureActivity) ++sure_rows_;
  const int margin = plan_.RowsIn(kMarginSeconds);
  if (!is_open_) {
    Release(std::max(first_sign_, row - plan_.RowsIn(kLookBackSeconds)) - margin, nullptr);
    is_open_ = sure_rows_ >= std::max(plan_.RowsIn(kSureSeconds), 1);
  }
  if (is_open_) Release(std::min(row, latest_sign_ + margin) + 1, &speech);
}

void SpeechGate::Accept(std::span<const float> samples, bool last, Speech& speech,
                        FunctionRef<void()> after_row) {
  samples_.Push(samples);
  if (detector_) {
    Detect(detector_->AcceptAudio(samples, plan_.frontend.Settings().sample_frequency));
    if (last) Detect(detector_->Finish());
  }
  if (last)
    samples_.PushZeros((plan_.row_samples - samples_.End() % plan_.row_samples) %
                       plan_.row_samples);
  while (const std::optional<float> activity = NextActivity(last)) {
    Judge(*activity, speech);
    after_row();
  }
  samples_.DropBefore(first_held_ * plan_.row_samples);
}

}  // namespace linnet
