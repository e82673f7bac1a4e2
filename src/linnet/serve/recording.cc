#include "linnet/serve/recording.h"

namespace linnet::serve {
namespace {

int CheckedSampleRate(int64_t rate) {
  constexpr int kLowest = 1000;
  constexpr int kHighest = 384'000;
  Require(rate >= kLowest && rate <= kHighest, "found a sample rate of {}, expected {} to {}", rate,
          kLowest, kHighest);
  return static_cast<int>(rate);
}

/// A bidirectional network without windows keeps all of a recording until its end.
bool KeepsAllAudio(const SearchPlan& plan) {
  return plan.TakesWhole(HUGE_VAL) && plan.GetModel().nnet.GetContext().whole;
}

}  // namespace

Recording::Recording(ServedModel& model, const Settings& settings, Connection& client)
    : plan_(model.PlanFor(settings.choices)),
      batcher_(model.BatcherFor(settings.is_live)),
      client_(client),
      rate_(CheckedSampleRate(settings.rate)),
      is_live_(settings.is_live),
      // A microphone may stay on for days, as long as that costs no memory.
      max_seconds_(is_live_ && !KeepsAllAudio(*plan_) ? HUGE_VAL : settings.max_seconds),
      stream_(*plan_, /*wake_plan=*/nullptr, /*wake_timeout=*/0),
      language_(settings.choices.language) {
  // Here a bad rate fails this request alone, and not its whole batch.
  stream_.CheckRate(rate_);
  stream_.Words().ExpectLiveAudio(is_live_);
  if (const auto known = model.Languages(); known.size() == 1) language_ = known[0];
}

void Recording::RequireWithinLimit(int64_t samples) const {
  if (static_cast<double>(samples) > max_seconds_ * rate_)
    throw Refusal(Status::kTooLarge, "found audio of over {} s, the server's limit", max_seconds_);
}

void Recording::Preview(std::span<const float> samples) {
  if (client_.HasLeft()) throw ClientLeft();
  previewed_ += std::ssize(samples);
  RequireWithinLimit(previewed_);
  stream_.Words().Preview(samples, rate_);
}

void Recording::Accept(std::span<const float> samples) {
  // Long audio takes turns with that of others, and can stop after any chunk.
  constexpr int kChunkSeconds = 30;
  constexpr int kMostChunkSamples = 1 << 20;
  const size_t chunk_size = std::min(kChunkSeconds * rate_, kMostChunkSamples);
  accepted_ += std::ssize(samples);
  RequireWithinLimit(accepted_);
  while (!samples.empty()) {
    const auto taken = samples.first(std::min(samples.size(), chunk_size - waiting_.size()));
    waiting_.insert(waiting_.end(), taken.begin(), taken.end());
    samples = samples.subspan(taken.size());
    if (is_live_ || waiting_.size() == chunk_size) RunWaitingSamples(/*is_last=*/false);
  }
}

void Recording::Finish() { RunWaitingSamples(/*is_last=*/true); }

void Recording::RunWaitingSamples(bool is_last) {
  if (client_.HasLeft()) throw ClientLeft();
  Chunk chunk{plan_, stream_.Words(), waiting_, rate_, is_last};
  if (is_live_ || is_last) chunk.collect = [this, is_last] { Collect(is_last); };
  batcher_.Run(chunk, [this] { return client_.HasLeft(); });
  waiting_.clear();
}

void Recording::Collect(bool is_last) {
  // This comes first, because it may make a model run again, and so make words final.
  partial_ = stream_.Partial();
  std::ranges::move(stream_.TakeResults(), std::back_inserter(results_));
  if (!is_last) return;
  // The last words are final, but still wait for the pause that would end their result.
  if (!partial_.words.empty()) results_.push_back(std::exchange(partial_, {}));
  if (std::string heard = stream_.Words().LanguageCode(); !heard.empty())
    language_ = std::move(heard);
}

std::vector<Word> WordsOf(std::span<const Result> results) {
  std::vector<Word> words;
  for (const Result& result : results)
    words.insert(words.end(), result.words.begin(), result.words.end());
  return words;
}

}  // namespace linnet::serve
