#include "linnet/decode/token-rules.h"

#include <algorithm>
#include <cmath>

#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

void Forbid(std::span<float> scores) { std::ranges::fill(scores, -HUGE_VALF); }

/// Each segment of text lies between two timestamps, and these never go back.
void KeepTimestampsInOrder(const Decoder& decoder, std::span<const Reading::Token> written,
                           std::span<float> logits) {
  const int first_time = decoder.FirstTimestamp();
  const std::span<float> times = logits.subspan(first_time);
  logits[decoder.no_timestamps] = -HUGE_VALF;
  if (written.empty()) {
    Forbid(logits.first(first_time));
    const int latest = decoder.latest_first_timestamp;
    if (latest >= 0 && latest < std::ssize(times)) Forbid(times.subspan(latest + 1));
    return;
  }
  const auto is_time = [&](const Reading::Token& token) { return token.id >= first_time; };
  const bool after_time = is_time(written.back());
  const bool after_segment = after_time && written.size() > 1 && !is_time(written.end()[-2]);
  if (after_time) Forbid(after_segment ? logits.first(decoder.end) : times);
  const auto latest = std::find_if(written.rbegin(), written.rend(), is_time);
  // A segment may start where the last has ended, but it must take some time.
  if (latest != written.rend())
    Forbid(times.first(latest->id - first_time + (after_segment ? 0 : 1)));
}

/// Neighbouring timestamps share their probability, so they count together against each word.
void PreferLikelyTimestamps(int first_time, std::span<float> log_probs) {
  float of_times = 0;
  for (const float log_prob : log_probs.subspan(first_time)) of_times += std::exp(log_prob);
  const std::span<float> others = log_probs.first(first_time);
  if (std::log(of_times) > std::ranges::max(others)) Forbid(others);
}

}  // namespace

float SuppressedShare(const Decoder& decoder, ConstMatrixView logits) {
  CuMatrix<float> probabilities(logits, Device::Cpu());
  Activate(BasicActivation::kSoftmax, probabilities, probabilities);
  float share = 0;
  for (const int token : decoder.suppress) share += probabilities.HostRow(0)[token];
  return share;
}

void ApplyTokenRules(const Decoder& decoder, std::span<const Reading::Token> written,
                     bool with_timestamps, MatrixView logits) {
  const std::span<float> scores = logits.HostRow<float>(0);
  for (const int token : decoder.suppress) scores[token] = -HUGE_VALF;
  if (written.empty()) {
    for (const int token : decoder.suppress_first) scores[token] = -HUGE_VALF;
  }
  if (with_timestamps) KeepTimestampsInOrder(decoder, written, scores);
  Activate(BasicActivation::kLogSoftmax, logits, logits);
  if (with_timestamps) PreferLikelyTimestamps(decoder.FirstTimestamp(), scores);
}

}  // namespace linnet
