#include "linnet/decode/token-search.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/decode/token-rules.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

/// The `count` likeliest tokens that are possible at all, the best first.
std::vector<int> LikeliestTokens(std::span<const float> log_probs, size_t count) {
  std::vector<int> best;
  float to_beat = -HUGE_VALF;
  for (int token = 0; token < std::ssize(log_probs); ++token) {
    if (!(log_probs[token] > to_beat)) [[likely]]
      continue;
    const auto log_prob_of = [&](int other) { return log_probs[other]; };
    best.insert(std::ranges::upper_bound(best, log_probs[token], std::greater(), log_prob_of),
                token);
    if (best.size() > count) best.pop_back();
    if (best.size() == count) to_beat = log_probs[best.back()];
  }
  return best;
}

std::shared_ptr<const CuMatrix<float>> AttentionOf(const NnetState& state, int audio_rows) {
  auto heads = std::make_shared<CuMatrix<float>>(Device::Cpu());
  for (const StreamState& step : state.steps) {
    if (step.alignment.NumRows() > 0) heads->AppendRows(step.alignment.View().Cols(0, audio_rows));
  }
  return heads->NumRows() > 0 ? heads : nullptr;
}

int PeakRow(const std::shared_ptr<const CuMatrix<float>>& attention) {
  if (!attention) return 0;
  CuVector<float> sum(attention->NumCols(), Device::Cpu());
  AddColumnSums(*attention, sum);
  const std::span<const float> weights = sum.View().HostRow<float>(0);
  return static_cast<int>(std::ranges::max_element(weights) - weights.begin());
}

/// Whether most tokens of the second phrase look as much later as it takes to say the first.
bool HasMovedOn(std::span<const Reading::Token> phrase, std::span<const Reading::Token> repeat) {
  constexpr int kLeastRowsPerToken = 4;
  const auto size = static_cast<int>(phrase.size());
  int later = 0;
  for (int index = 0; index < size; ++index) {
    if (repeat[index].peak_row >= phrase[index].peak_row + size * kLeastRowsPerToken) ++later;
  }
  return 2 * later > size;
}

}  // namespace

int LengthBeforeLoop(std::span<const Reading::Token> tokens) {
  // People repeat themselves too, but less.
  constexpr int kFewestTimes = 3;
  constexpr int kFewestTokens = 24;
  const auto size = static_cast<int>(tokens.size());
  for (int period = 1; period * kFewestTimes <= size; ++period) {
    int first = size - period;
    while (first > 0 && tokens[first - 1].id == tokens[first - 1 + period].id) --first;
    while (first + 2 * period <= size &&
           HasMovedOn(tokens.subspan(first, period), tokens.subspan(first + period, period)))
      first += period;
    if (size - first >= std::max(period * kFewestTimes, kFewestTokens)) return first + period;
  }
  return 0;
}

TokenSearch::TokenSearch(const DecoderPlan& plan)
    : plan_(plan), decoder_(plan.decoder), encoder_(plan.model.nnet) {
  streams_.emplace_back(decoder_.nnet, NnetStream::Rows::kTokens);
}

ConstMatrixView TokenSearch::Feed(std::span<const int> tokens, NnetState& state) {
  const std::vector<float> numbers(tokens.begin(), tokens.end());
  const auto count = static_cast<int>(tokens.size());
  return streams_[0]
      .Accept(ViewOf(numbers).Reshaped(count, 1), /*last=*/false, state)
      .Rows(count - 1, 1);
}

MatrixView TokenSearch::Logits(ConstMatrixView outputs) {
  Require(AllFinite(outputs), "the decoder's output holds NaN or Inf");
  const Parameter& embedding = decoder_.Embedding();
  embedding.Forward(outputs, {}, /*training=*/false,
                    logits_.Resize(outputs.NumRows(), embedding.NumRows(), outputs));
  if (!outputs.GetDevice().IsGpu() && outputs.Type() == DataType::kFloat) return logits_;
  host_logits_.Assign(logits_);
  return host_logits_;
}

int TokenSearch::LanguageHeard(NnetState state) {
  const std::span<const float> logits = Logits(Feed({&decoder_.start, 1}, state)).HostRow<float>(0);
  return std::ranges::max(decoder_.languages, {}, [&](int token) { return logits[token]; });
}

TokenSearch::Beam TokenSearch::Start(const Window& window) {
  const ConstMatrixView encoded =
      encoder_.Forward(window.features, SequenceLayout::Single(window.features.NumRows()));
  Hypothesis first{.state = streams_[0].StartDecoding(encoded),
                   .hot_state = plan_.hot_words.Start()};
  if (decoder_.IsMultilingual() && *window.language == Decoder::kNoToken)
    *window.language = LanguageHeard(first.state);
  std::vector<int> prompt = plan_.earlier_text;
  for (const int token :
       decoder_.Request(*window.language, plan_.options.translate, window.with_timestamps))
    prompt.push_back(token);
  outputs_.AppendRows(Feed(prompt, first.state));
  Beam beam{window, decoder_.MostTokens() - static_cast<int>(prompt.size())};
  beam.window.audio_rows = std::min(window.audio_rows, encoded.NumRows());
  beam.live.push_back(std::move(first));
  return beam;
}

void TokenSearch::Step(std::span<Hypothesis* const> hypotheses) {
  const size_t count = hypotheses.size();
  if (count == 1) {
    outputs_.Assign(Feed({&hypotheses[0]->reading.tokens.back().id, 1}, hypotheses[0]->state));
    return;
  }
  while (streams_.size() < count) streams_.emplace_back(decoder_.nnet, NnetStream::Rows::kTokens);
  std::vector<float> tokens(count);
  std::vector<NnetStream*> streams(count);
  std::vector<NnetState*> states(count);
  std::vector<ConstMatrixView> rows(count);
  for (size_t index = 0; index < count; ++index) {
    tokens[index] = static_cast<float>(hypotheses[index]->reading.tokens.back().id);
    streams[index] = &streams_[index];
    states[index] = &hypotheses[index]->state;
    rows[index] = ViewOf(tokens).Cols(static_cast<int>(index), 1);
  }
  NnetStream::AcceptTogether(streams, rows, states);
  outputs_.Resize(0, rows[0].NumCols(), rows[0]);
  for (const ConstMatrixView row : rows) outputs_.AppendRows(row);
}

std::vector<TokenSearch::Candidate> TokenSearch::Candidates(const Beam& beam,
                                                            MatrixView logits) const {
  // A rare word's tokens need a place among them before their bonus can count.
  constexpr int kMoreForHotWords = 64;
  const HotWords& hot_words = plan_.hot_words;
  // One more than the beam holds, because one of them may be the end.
  const int count = plan_.options.beam_size + 1 + (hot_words.Empty() ? 0 : kMoreForHotWords);
  std::vector<Candidate> candidates;
  for (int parent = 0; parent < std::ssize(beam.live); ++parent) {
    const Hypothesis& from = beam.live[parent];
    ApplyTokenRules(decoder_, from.reading.tokens, beam.window.with_timestamps,
                    logits.Rows(parent, 1));
    const std::span<const float> log_probs = logits.HostRow<float>(parent);
    for (const int token : LikeliestTokens(log_probs, count)) {
      Candidate& next = candidates.emplace_back(Candidate{
          parent, token, log_probs[token], from.score + log_probs[token], from.hot_state});
      if (hot_words.Empty()) continue;
      next.score +=
          token == decoder_.end
              ? hot_words.Finish(next.hot_state)
              : hot_words.Read(ForHotWords(decoder_.tokens.BytesOf(token)), next.hot_state);
    }
  }
  Require(!candidates.empty(), "the decoder's <Suppress> leaves no token to write");
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  return candidates;
}

bool TokenSearch::Ends(const Beam& beam, Reading& reading) const {
  std::vector<Reading::Token>& tokens = reading.tokens;
  if (tokens.back().id == decoder_.end) return true;
  if (const int kept = plan_.options.guards ? LengthBeforeLoop(tokens) : 0; kept > 0) {
    tokens.resize(kept + 1);
  } else if (std::ssize(tokens) >= beam.room) {
    tokens.push_back(tokens.back());
  } else {
    return false;
  }
  reading.is_cut_short = true;
  return true;
}

void TokenSearch::Extend(Beam& beam, MatrixView logits) const {
  const size_t width = plan_.options.beam_size;
  Reading& first = beam.live[0].reading;
  if (first.tokens.empty()) first.suppressed_share = SuppressedShare(decoder_, logits);
  std::vector<std::shared_ptr<const CuMatrix<float>>> attention;
  std::vector<int> peak_rows;
  for (const Hypothesis& parent : beam.live) {
    attention.push_back(AttentionOf(parent.state, beam.window.audio_rows));
    peak_rows.push_back(PeakRow(attention.back()));
  }
  std::vector<Hypothesis> children;
  std::vector<int> parents;
  for (const Candidate& next : Candidates(beam, logits)) {
    if (children.size() == width || beam.finished.size() == width) break;
    Hypothesis child{{}, beam.live[next.parent].reading, next.score, next.hot_state};
    child.reading.tokens.push_back(
        {next.token, next.log_prob, attention[next.parent], peak_rows[next.parent]});
    if (Ends(beam, child.reading)) {
      // Its score is compared by the token, or the shortest would always win.
      child.score /= static_cast<double>(beam.live[next.parent].reading.tokens.size() + 1);
      beam.finished.push_back(std::move(child));
    } else {
      children.push_back(std::move(child));
      parents.push_back(next.parent);
    }
  }
  if (beam.finished.size() == width) children.clear();
  // A parent's last child takes its state, and the others get copies.
  for (size_t index = 0; index < children.size(); ++index) {
    NnetState& state = beam.live[parents[index]].state;
    if (std::ranges::count(std::span(parents).subspan(index), parents[index]) > 1) {
      children[index].state = state;
    } else {
      children[index].state = std::move(state);
    }
  }
  beam.live = std::move(children);
}

std::vector<Reading> TokenSearch::Read(std::span<const Window> windows) {
  const Nnet& nnet = decoder_.nnet;
  outputs_.Resize(0, nnet.OutputDim(), nnet.Type(), nnet.GetDevice());
  std::vector<Beam> beams;
  for (const Window& window : windows) beams.push_back(Start(window));
  for (;;) {
    const MatrixView logits = Logits(outputs_);
    std::vector<Hypothesis*> live;
    for (int row = 0; Beam & beam : beams) {
      const auto count = static_cast<int>(beam.live.size());
      if (count > 0) Extend(beam, logits.Rows(row, count));
      row += count;
      for (Hypothesis& hypothesis : beam.live) live.push_back(&hypothesis);
    }
    if (live.empty()) break;
    Step(live);
  }
  std::vector<Reading> readings;
  for (Beam& beam : beams) {
    // A loop is likely token by token, so one that ended by itself goes before it.
    const auto rank = [](const Hypothesis& each) {
      return std::pair(!each.reading.is_cut_short, each.score);
    };
    readings.push_back(std::move(std::ranges::max_element(beam.finished, {}, rank)->reading));
  }
  return readings;
}

}  // namespace linnet
