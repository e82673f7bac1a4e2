#include "linnet/decode/transducer-search.h"

#include <algorithm>
#include <cmath>

#include "linnet/decode/transducer-words.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet {
namespace {

/// Runs a transducer's predictor and joiner.
class TransducerScorer {
 public:
  /// The predictor after some symbols.
  struct Prediction {
    NnetState state;
    MatrixBuffer output;
  };
  struct Scores {
    std::span<const float> log_probs;  // Of the symbols, until the next call.
    int duration;                      // The likeliest, or 0 if the model has none.
  };

  explicit TransducerScorer(const Transducer& transducer) : transducer_(transducer) {}

  void Read(int symbol, Prediction& prediction) {
    symbol_.HostRow(0)[0] = static_cast<float>(symbol);
    prediction.output.Assign(predictor_.Accept(symbol_, /*last=*/false, prediction.state));
  }

  Scores Join(std::span<const float> encoded, const Prediction& prediction) {
    const ConstMatrixView predicted = prediction.output;
    std::ranges::copy(encoded, encoded_.HostRow(0).begin());
    Add(predicted, sum_.Assign(encoded_, predicted.Type(), predicted.GetDevice()));
    logits_.Assign(joiner_.Forward(sum_, one_row_));
    Require(AllFinite(logits_), "the joiner's output holds NaN or Inf");
    const int count = transducer_.NumSymbols();
    const MatrixView of_symbols = logits_.View().Cols(0, count);
    Activate(BasicActivation::kLogSoftmax, of_symbols, of_symbols);
    const std::span<const float> all = logits_.HostRow(0);
    const std::span<const float> of_durations = all.subspan(count);
    const auto likeliest = std::ranges::max_element(of_durations) - of_durations.begin();
    return {all.first(count), of_durations.empty() ? 0 : transducer_.durations[likeliest]};
  }

 private:
  const Transducer& transducer_;
  NnetStream predictor_{transducer_.predictor, NnetStream::Rows::kTokens};
  NnetPass joiner_{transducer_.joiner};
  SequenceLayout one_row_ = SequenceLayout::Single(1);
  CuMatrix<float> symbol_{1, 1, Device::Cpu()};
  CuMatrix<float> encoded_{1, transducer_.joiner.InputDim(), Device::Cpu()};
  MatrixBuffer sum_;
  CuMatrix<float> logits_{Device::Cpu()};
};

/// Each path takes its likeliest symbol at each step, so without hot words there is only one. A
/// less likely symbol that goes on with a hot word starts another path. That keeps its bonus only
/// if it finishes the word, so a near miss leaves no trace.
class TransducerSearch final : public Search {
 public:
  TransducerSearch(const Model& model, const HotWords& hot_words, FrameTimes times)
      : Search(times),
        transducer_(model.CheckedTransducer()),
        symbols_(model.symbols),
        hot_words_(hot_words) {
    paths_.push_back({.prediction = std::make_shared<Prediction>(),
                      .unread = symbols_.Blank(),
                      .hot_state = hot_words.Start()});
  }

  void Finish() override {
    paths_.resize(1);
    SettleSharedSymbols();
    words_.Close(frame_, final_words_);
  }

  std::vector<Word> Partial() const override {
    std::vector<Word> words;
    TransducerWords rest = words_;
    for (const Emission& emission : paths_[0].unsettled) rest.Add(emission, words);
    rest.Close(frame_, words);
    return words;
  }
  bool PartialOnlyGrows() const override { return hot_words_.Empty(); }

 private:
  using Prediction = TransducerScorer::Prediction;

  static constexpr size_t kMostPaths = 8;
  // A path is given up this far under the best, in log-probability with its bonuses.
  static constexpr double kBeam = 12;
  // Paths that disagree hold their words back, for at most this many symbols.
  static constexpr size_t kMostUnsettled = 64;
  // Longer than for CTC, because a word's punctuation may come late.
  static constexpr double kFinalAfterSeconds = 1.5;

  struct Path {
    std::shared_ptr<Prediction> prediction;  // Paths share it until they part.
    std::optional<int> unread;               // The latest symbol, until the predictor has read it.
    int hot_state = 0;
    int64_t frame = 0;           // Of its next step.
    int64_t latest_written = 0;  // The frame of its latest symbol.
    double score = 0;
    std::vector<Emission> unsettled;  // Not all paths have these.
  };

  void Advance(std::span<const float> encoded) override {
    const auto is_here = [&](const Path& path) { return path.frame == frame_; };
    for (int step = 1; std::ranges::any_of(paths_, is_here); ++step) {
      next_paths_.clear();
      for (Path& path : paths_) {
        if (is_here(path)) {
          Extend(std::move(path), encoded, /*must_move=*/step == transducer_.most_per_row);
        } else {
          next_paths_.push_back(std::move(path));
        }
      }
      Prune();
    }
    const Path& best = paths_[0];
    const bool is_pause = times_.SecondsIn(frame_ - best.latest_written) >= kFinalAfterSeconds;
    if (is_pause || best.unsettled.size() > kMostUnsettled) paths_.resize(1);
    SettleSharedSymbols();
    if (is_pause) words_.Close(frame_, final_words_);
  }

  void ReadLatestSymbol(Path& path) {
    if (!path.unread) return;
    if (path.prediction.use_count() > 1)
      path.prediction = std::make_shared<Prediction>(*path.prediction);
    scorer_.Read(*path.unread, *path.prediction);
    path.unread.reset();
  }

  /// Adds to the next paths each way in which this one goes on.
  void Extend(Path path, std::span<const float> encoded, bool must_move) {
    ReadLatestSymbol(path);
    const TransducerScorer::Scores scores = scorer_.Join(encoded, *path.prediction);
    const std::span<const float> log_probs = scores.log_probs;
    const auto best = static_cast<int>(std::ranges::max_element(log_probs) - log_probs.begin());
    const auto add = [&](Path next, int symbol) {
      const bool is_blank = symbol == symbols_.Blank();
      next.frame += std::max(scores.duration, is_blank || must_move ? 1 : 0);
      next.score += log_probs[symbol];
      if (!is_blank) Write({symbol, frame_, scores.duration, log_probs[symbol]}, next);
      next_paths_.push_back(std::move(next));
    };
    for (int symbol = 0; !hot_words_.Empty() && symbol < symbols_.Size(); ++symbol) {
      if (symbol == best || log_probs[symbol] < log_probs[best] - kBeam) continue;
      int state = path.hot_state;
      if (HotBonus(symbol, state) > 0) add(path, symbol);
    }
    add(std::move(path), best);
  }

  double HotBonus(int symbol, int& state) const {
    return hot_words_.Empty() ? 0 : hot_words_.Read(ForHotWords(symbols_.TextOf(symbol)), state);
  }

  void Write(const Emission& emission, Path& path) const {
    path.score += HotBonus(emission.symbol, path.hot_state);
    path.unread = emission.symbol;
    path.latest_written = frame_;
    path.unsettled.push_back(emission);
  }

  /// Chooses among the next paths. First comes the one that is best if the audio ends here, so that
  /// unfinished hot words cannot crowd it out.
  void Prune() {
    const auto if_ended = [&](const Path& path) {
      return path.score + hot_words_.Finish(path.hot_state);
    };
    paths_.clear();
    auto chosen = std::ranges::max_element(next_paths_, {}, if_ended);
    const double least = if_ended(*chosen) - kBeam;
    while (chosen != next_paths_.end() && paths_.size() < kMostPaths) {
      const Path& kept = paths_.emplace_back(std::move(*chosen));
      next_paths_.erase(chosen);
      // Of two at the same place in the audio and in the hot words, the worse has nothing to gain.
      std::erase_if(next_paths_, [&](const Path& path) {
        return path.score < least || (path.frame == kept.frame && path.hot_state == kept.hot_state);
      });
      chosen = std::ranges::max_element(next_paths_, {}, &Path::score);
    }
  }

  /// Hands the symbols that all paths start with on to the words.
  void SettleSharedSymbols() {
    const std::vector<Emission>& best = paths_[0].unsettled;
    auto shared = std::ssize(best);
    for (const Path& path : paths_)
      shared = std::min(shared, std::ranges::mismatch(best, path.unsettled).in1 - best.begin());
    for (const Emission& emission : std::span(best).first(shared))
      words_.Add(emission, final_words_);
    for (Path& path : paths_)
      path.unsettled.erase(path.unsettled.begin(), path.unsettled.begin() + shared);
  }

  const Transducer& transducer_;
  const Symbols& symbols_;
  const HotWords& hot_words_;
  TransducerScorer scorer_{transducer_};
  TransducerWords words_{symbols_, times_};
  std::vector<Path> paths_;  // The best first.
  std::vector<Path> next_paths_;
};

}  // namespace

std::unique_ptr<Search> NewTransducerSearch(const Model& model, const HotWords& hot_words,
                                            FrameTimes times) {
  return std::make_unique<TransducerSearch>(model, hot_words, times);
}

}  // namespace linnet
