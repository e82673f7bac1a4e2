#include "linnet/api/result-stream.h"

#include <algorithm>

namespace linnet {
namespace {

Result ResultOf(std::vector<Word> words) {
  std::string text = TextOf(words);
  return {std::move(text), std::move(words)};
}

}  // namespace

ResultStream::ResultStream(const SearchPlan& plan, const SearchPlan* wake_plan, double wake_timeout)
    : plan_(plan),
      gate_(wake_plan != nullptr ? std::make_unique<WakeGate>(*wake_plan) : nullptr),
      wake_timeout_(wake_timeout) {
  stream_.ExpectLiveAudio();
}

void ResultStream::CheckRate(double rate) const {
  rate = stream_.CheckedRate(rate);
  if (gate_) gate_->CheckRate(rate);
}

void ResultStream::Accept(std::span<const float> samples, double rate) {
  if (!gate_) {
    stream_.Accept(samples, rate);
    return;
  }
  // In short pieces, so that wake words and endpoints come in the order of time.
  constexpr double kPieceSeconds = 0.1;
  rate = stream_.CheckedRate(rate);
  const auto piece = static_cast<size_t>(std::ceil(kPieceSeconds * rate));
  for (size_t first = 0; first < samples.size(); first += piece)
    AcceptBehindGate(samples.subspan(first, std::min(piece, samples.size() - first)), rate,
                     /*last=*/false);
}

void ResultStream::Finish() {
  if (!gate_) {
    FinishWords();
  } else if (gate_->Rate() != 0) {
    AcceptBehindGate({}, gate_->Rate(), /*last=*/true);
    gate_->Reset();
  }
}

void ResultStream::FinishWords() {
  stream_.Finish();
  Collect();
  const std::vector<Hypothesis> ranked = stream_.Alternatives();
  if (ranked.empty()) {
    CloseResult();
    return;
  }
  Result& result = results_.emplace_back(ResultOf(std::exchange(open_, {})));
  for (const Hypothesis& hypothesis : ranked)
    result.alternatives.push_back({TextOf(hypothesis.words), hypothesis.score});
}

void ResultStream::Abandon() {
  if (gate_) {
    open_.clear();  // Half a command is none.
    gate_->Reset();
  }
  CloseResult();
  stream_.Reset();
  is_awake_ = false;
}

void ResultStream::AcceptBehindGate(std::span<const float> samples, double rate, bool last) {
  if (std::optional<Word> wake_word = gate_->Accept(samples, rate, last)) {
    if (is_awake_) {
      const size_t first = results_.size();
      FinishWords();
      EndCommand(first, (wake_word->start + wake_word->end) / 2);
    }
    is_awake_ = true;
    command_start_ = gate_->Rewind(wake_word->end);
    results_.emplace_back(ResultOf({*wake_word})).is_wake_word = true;
  }
  if (!is_awake_) return;
  const size_t first = results_.size();
  stream_.Accept(gate_->TakeSamples(), rate);
  if (last) {
    FinishWords();
  } else {
    stream_.Update();
    Collect();
  }
  const bool has_timed_out = open_.empty() && stream_.QuietUntil() >= wake_timeout_;
  if (last || has_timed_out || results_.size() > first) EndCommand(first);
}

void ResultStream::EndCommand(size_t first, double limit) {
  results_.resize(first + 1);
  Result& command = results_.back();
  PlaceInRecording(command);
  if (!command.words.empty() && command.words.back().end > limit) command = {};
  open_.clear();
  stream_.Reset();
  is_awake_ = false;
}

void ResultStream::PlaceInRecording(Result& result) const {
  for (Word& word : result.words) {
    word.start += command_start_;
    word.end += command_start_;
  }
}

void ResultStream::Collect() {
  if (plan_.GetKind() == SearchPlan::Kind::kSentences) {
    CollectSentences();
  } else {
    CollectWords();
  }
}

void ResultStream::CollectSentences() {
  stream_.TakeFinal();
  for (Sentence& sentence : stream_.TakeSentences()) {
    Result& result = results_.emplace_back(ResultOf(std::move(sentence.words)));
    result.rule = std::move(sentence.rule);
    result.tags = std::move(sentence.tags);
    result.misfit = sentence.misfit;
  }
}

/// Moves the words that are final into results, where a pause follows them.
void ResultStream::CollectWords() {
  constexpr double kLongestResultSeconds = 30;
  const bool groups = plan_.GetKind() == SearchPlan::Kind::kWords;
  const bool has_endpoints = plan_.Settings().beam.nbest == 1;
  const double pause = plan_.Settings().endpoint_seconds;
  const auto close_before = [&](double start) {
    if (!open_.empty() && has_endpoints && start - open_.back().end >= pause) CloseResult();
  };
  for (Word& word : stream_.TakeFinal()) {
    close_before(word.start);
    // Speech without a pause would make each partial result longer than the last.
    if (has_endpoints && !open_.empty() &&
        word.end - open_.front().start > std::max(kLongestResultSeconds, pause))
      CloseResult();
    open_.push_back(std::move(word));
    if (!groups) CloseResult();
  }
  if (!open_.empty()) close_before(stream_.QuietUntil());
}

void ResultStream::CloseResult() {
  if (!open_.empty()) results_.push_back(ResultOf(std::exchange(open_, {})));
}

std::vector<Result> ResultStream::TakeResults() {
  if (!gate_) {
    // A command is wanted at once, whether or not its partial words are.
    if (plan_.GetKind() == SearchPlan::Kind::kSentences) stream_.Update();
    Collect();
  }
  return std::exchange(results_, {});
}

Result ResultStream::Partial() {
  if (!gate_) {
    stream_.Update();
    Collect();
  }
  std::vector<Word> words = open_;
  std::ranges::move(stream_.Partial(), std::back_inserter(words));
  Result result = ResultOf(std::move(words));
  PlaceInRecording(result);
  return result;
}

}  // namespace linnet
