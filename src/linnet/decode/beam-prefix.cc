#include "linnet/decode/beam-prefix.h"

#include <algorithm>

#include "linnet/base/random.h"

namespace linnet::beam {
namespace {

// A path this far below the last of the beam would add a twentieth to it at most.
constexpr double kMargin = 3;

uint64_t KeyOf(uint64_t past, const Spelling& spelling) {
  return RandomBits(past, static_cast<uint64_t>(spelling.node) << 32 | spelling.last_symbol);
}

}  // namespace

void Candidates::Clear() {
  all_.clear();
  by_words_.Clear();
  ranked_ = 0;
  best_ = floor_ = -HUGE_VAL;
}

void Candidates::Offer(const Candidate& candidate) {
  if (candidate.score < floor_ || candidate.score == -HUGE_VAL) return;
  best_ = std::max(best_, candidate.score);
  floor_ = std::max(floor_, best_ - kWidth);
  const auto count = static_cast<int>(all_.size());
  const int index = by_words_.Emplace(KeyOf(candidate.digest.hash, candidate), count);
  if (index == count) {
    all_.push_back(candidate);
    return;
  }
  Candidate& kept = all_[index];
  const double ends_in_blank = LogAdd(kept.ends_in_blank, candidate.ends_in_blank);
  const double ends_in_symbol = LogAdd(kept.ends_in_symbol, candidate.ends_in_symbol);
  if (candidate.score > kept.score) kept = candidate;
  const double acoustic = LogAdd(ends_in_blank, ends_in_symbol);
  kept.score += acoustic - kept.acoustic;
  kept.ends_in_blank = ends_in_blank;
  kept.ends_in_symbol = ends_in_symbol;
  kept.acoustic = acoustic;
}

void Candidates::Tighten() {
  if (all_.size() < ranked_ + beam_size_) return;
  if (Survivors().size() == beam_size_)
    floor_ = std::max(floor_, survivors_.back()->score - kMargin);
}

const std::vector<const Candidate*>& Candidates::Survivors() {
  ranked_ = all_.size();
  // Mostly, those within the margin need not be sorted.
  RankFrom(floor_ + kMargin);
  if (survivors_.size() < beam_size_ && floor_ > -HUGE_VAL) RankFrom(floor_);
  return survivors_;
}

void Candidates::RankFrom(double least_score) {
  constexpr double kHopelessGap = 2;
  ranking_.clear();
  for (int index = 0; index < std::ssize(all_); ++index) {
    if (all_[index].score >= least_score) ranking_.emplace_back(-all_[index].score, index);
  }
  std::ranges::sort(ranking_);
  survivors_.clear();
  by_future_.Clear();
  for (int rank = 0; rank < std::ssize(ranking_) && survivors_.size() < beam_size_; ++rank) {
    const auto [cost, index] = ranking_[rank];
    if (cost > ranking_[0].first + kWidth) break;
    const Candidate& candidate = all_[index];
    const int rival = recombines_
                          ? by_future_.Emplace(KeyOf(candidate.digest.future_hash, candidate), rank)
                          : rank;
    if (cost <= ranking_[rival].first + kHopelessGap) survivors_.push_back(&candidate);
  }
}

}  // namespace linnet::beam
