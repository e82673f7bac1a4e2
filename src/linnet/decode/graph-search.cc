#include "linnet/decode/graph-search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linnet/decode/graph-tokens.h"

namespace linnet {
namespace {

class GraphSearch final : public Search {
 public:
  GraphSearch(const GraphPlan& plan, FrameTimes times)
      : Search(times),
        plan_(plan),
        graph_(plan.graph),
        max_delay_(plan.options.MaxDelay(/*is_live=*/false)),
        active_(graph_.NumStates()),
        aligner_(plan.hybrid, plan.pronunciations) {
    active_.Restart(1);
    active_.Improve(graph_.Start(), 0);
    FollowEpsilons(plan.options.beam);
  }

  void ExpectLiveAudio() override { max_delay_ = plan_.options.MaxDelay(/*is_live=*/true); }

  void Finish() override {
    if (frame_ == 0 || active_.tokens.empty()) return;
    WordAligner rest = AlignerAfter(BestAtEnd());
    AppendWords(rest, final_words_);
    active_.tokens.clear();
  }

  std::vector<Word> Partial() const override {
    std::vector<Word> words;
    if (active_.tokens.empty()) return words;
    WordAligner rest = AlignerAfter(Best(active_.tokens));
    AppendWords(rest, words);
    // The graph may have a word before its first phone.
    while (!words.empty() && words.back().start == words.back().end) words.pop_back();
    return words;
  }

  /// It may also have a word only after its first phones.
  double QuietUntil() const override {
    if (active_.tokens.empty()) return Seconds();
    return times_.At(AlignerAfter(Best(active_.tokens)).StartOfSpeech().value_or(frame_));
  }

 private:
  static constexpr int kFramesBetweenCollections = 20;
  // An arc of infinite cost is no arc, however wide the beam.
  static constexpr float kGreatestCost = std::numeric_limits<float>::max();

  static const GraphToken& Best(const std::vector<GraphToken>& tokens) {
    return *std::ranges::min_element(tokens, {}, &GraphToken::cost);
  }

  /// Where no path has reached a final state, the best of all serves, as under --allow-partial.
  const GraphToken& BestAtEnd() const {
    const auto total = [&](const GraphToken& token) {
      return token.cost + graph_.FinalCost(token.state);
    };
    const GraphToken& best = *std::ranges::min_element(active_.tokens, {}, total);
    return std::isfinite(total(best)) ? best : Best(active_.tokens);
  }

  void Advance(std::span<const float> log_probs) override {
    const float beam = Prune();
    if (frame_ % kFramesBetweenCollections == 0) CollectFinalWords();
    SetAcousticCosts(log_probs);
    step_frame_ = frame_;
    const float cutoff = FollowTransitions(beam);
    Require(!active_.tokens.empty(), "{}: no path through the graph is longer than {} frames",
            plan_.options.graph, frame_);
    FollowEpsilons(cutoff);
  }

  /// Relative to the frame's best, which changes no path's rank.
  void SetAcousticCosts(std::span<const float> log_probs) {
    pdf_costs_.resize(log_probs.size());
    float best = -HUGE_VALF;
    for (size_t pdf = 0; pdf < log_probs.size(); ++pdf) {
      pdf_costs_[pdf] = log_probs[pdf] + plan_.prior_offsets[pdf];
      best = std::max(best, pdf_costs_[pdf]);
    }
    for (float& cost : pdf_costs_) cost = plan_.options.acoustic_scale * (best - cost);
  }

  /// The cost of the active token with this many before it.
  float CostAtRank(int rank) {
    ranked_.clear();
    for (const GraphToken& token : active_.tokens) ranked_.push_back(token.cost);
    std::ranges::nth_element(ranked_, ranked_.begin() + rank);
    return ranked_[rank];
  }

  /// How much more than the best a token may cost: the beam, unless that keeps too many or too few.
  float BeamForLimits(float best) {
    const GraphOptions& options = plan_.options;
    const int64_t within = std::ranges::count_if(
        active_.tokens, [&](const GraphToken& token) { return token.cost - best <= options.beam; });
    const int fewest = std::min(options.min_active, options.max_active);
    if (within > options.max_active) return CostAtRank(options.max_active - 1) - best;
    if (within >= fewest) return options.beam;
    return std::ssize(active_.tokens) > fewest ? CostAtRank(fewest - 1) - best : HUGE_VALF;
  }

  /// Fills `survivors_`, with the best first and at cost 0. Returns the beam for the next frame.
  float Prune() {
    // Tokens at the edge of a beam that was set by their number need room to go on.
    constexpr float kSlack = 0.5F;
    const GraphToken best = Best(active_.tokens);
    const float beam = BeamForLimits(best.cost);
    survivors_.clear();
    for (const GraphToken& token : active_.tokens) {
      if (token.cost - best.cost > beam) continue;
      GraphToken& survivor = survivors_.emplace_back(token);
      survivor.cost -= best.cost;
      RecordStep(survivor);
      if (token.state == best.state) std::swap(survivors_.front(), survivors_.back());
    }
    return beam == plan_.options.beam ? beam : beam + kSlack;
  }

  PathStep LatestStep(const GraphToken& token) const {
    const bool leaves = token.transition != 0 && !plan_.hybrid.Of(token.transition).IsSelfLoop();
    return {step_frame_, leaves ? token.transition : 0, token.word, token.misfit};
  }

  /// Self-loops leave no trace, so a long silence takes no memory.
  void RecordStep(GraphToken& token) {
    const PathStep step = LatestStep(token);
    token.transition = token.word = 0;
    if (step.transition == 0 && step.word == 0) return;
    token.path = tree_.Extend(token.path, step);
    token.misfit = 0;
  }

  /// Takes the survivors over the arcs that use up this frame. Returns the greatest cost to keep.
  float FollowTransitions(float beam) {
    active_.Restart(survivors_.size());
    float cutoff = kGreatestCost;
    for (const GraphToken token : survivors_) {
      for (const DecodingGraph::Arc& arc : graph_.ArcsOf(token.state)) {
        if (arc.transition == 0) continue;
        const float acoustic = pdf_costs_[plan_.hybrid.Of(arc.transition).pdf];
        const float cost = token.cost + arc.cost + acoustic;
        if (cost > cutoff) continue;
        cutoff = std::min(cutoff, cost + beam);
        if (GraphToken* next = active_.Improve(arc.next, cost))
          *next = {arc.next, cost, token.path, arc.transition, arc.word, token.misfit + acoustic};
      }
    }
    return cutoff;
  }

  /// Takes the active tokens over the arcs that use no frame, in rounds, until none gets better.
  void FollowEpsilons(float cutoff) {
    improved_.clear();
    for (int index = 0; index < std::ssize(active_.tokens); ++index) {
      if (graph_.HasEpsilons(active_.tokens[index].state)) improved_.push_back(index);
    }
    for (size_t round = 0; !improved_.empty(); ++round) {
      // A best path passes each state once at most.
      Require(round <= active_.tokens.size(),
              "{}: found a cycle of arcs that have no input and a cost below 0, at state {}",
              plan_.options.graph, active_.tokens[improved_[0]].state);
      std::swap(in_round_, improved_);
      improved_.clear();
      std::ranges::sort(in_round_);
      in_round_.erase(std::ranges::unique(in_round_).begin(), in_round_.end());
      for (const int index : in_round_) FollowEpsilonsOf(index, cutoff);
    }
  }

  void FollowEpsilonsOf(int index, float cutoff) {
    if (active_.tokens[index].cost > cutoff) return;
    for (const DecodingGraph::Arc& arc : graph_.ArcsOf(active_.tokens[index].state)) {
      if (arc.transition != 0) continue;
      // A step has room for one word.
      if (arc.word != 0 && active_.tokens[index].word != 0) RecordStep(active_.tokens[index]);
      const GraphToken from = active_.tokens[index];
      const float cost = from.cost + arc.cost;
      GraphToken* next = cost <= cutoff ? active_.Improve(arc.next, cost) : nullptr;
      if (next == nullptr) continue;
      const int word = arc.word != 0 ? arc.word : from.word;
      *next = {arc.next, cost, from.path, from.transition, word, from.misfit};
      if (graph_.HasEpsilons(arc.next))
        improved_.push_back(static_cast<int>(next - active_.tokens.data()));
    }
  }

  /// Steps are final when all survivors share them. Rivals can last through any amount of silence,
  /// so after the longest delay the best path decides.
  void CollectFinalWords() {
    std::vector<int> paths;
    for (const GraphToken& token : survivors_) paths.push_back(token.path);
    const int64_t decided_until = frame_ - std::llround(max_delay_ / times_.step);
    if (decided_until > 0) tree_.DropRivals(paths[0], decided_until, paths);
    for (const PathStep& step : tree_.TakeShared(paths)) aligner_.Add(step);
    for (size_t index = 0; index < paths.size(); ++index) survivors_[index].path = paths[index];
    std::erase_if(survivors_,
                  [](const GraphToken& token) { return token.path == PathTree::kDropped; });
    AppendWords(aligner_, final_words_);
  }

  /// The aligner as it would be if the audio ended now, with this token's path.
  WordAligner AlignerAfter(const GraphToken& token) const {
    WordAligner aligner = aligner_;
    for (const PathStep& step : tree_.StepsOf(token.path)) aligner.Add(step);
    aligner.Add(LatestStep(token));
    aligner.Finish(frame_);
    return aligner;
  }

  void AppendWords(WordAligner& aligner, std::vector<Word>& words) const {
    for (const auto& [word, start, end, misfit] : aligner.TakeWords()) {
      const double confidence =
          end > start ? std::exp(-misfit / static_cast<double>(end - start)) : 0;
      words.push_back({*plan_.words.Find(word), times_.At(start), times_.At(end), confidence});
    }
  }

  const GraphPlan& plan_;
  const DecodingGraph& graph_;
  double max_delay_;
  GraphTokens active_;
  int64_t step_frame_ = 0;  // Of the active tokens' latest steps.
  PathTree tree_;
  WordAligner aligner_;  // It has the steps that are final.

  // Working memory.
  std::vector<GraphToken> survivors_;
  std::vector<float> pdf_costs_;
  std::vector<float> ranked_;
  std::vector<int> improved_;
  std::vector<int> in_round_;
};

}  // namespace

std::unique_ptr<Search> NewGraphSearch(const GraphPlan& plan, FrameTimes times) {
  return std::make_unique<GraphSearch>(plan, times);
}

}  // namespace linnet
