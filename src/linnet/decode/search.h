// Searches take an utterance's log-probabilities a frame at a time, and give up words as soon as
// no later frame can change them.
#pragma once

#include <memory>
#include <span>

#include "linnet/nnet/nnet.h"
#include "linnet/nnet/symbols.h"

namespace linnet {

struct Word {
  std::string text;
  int64_t first_frame = 0;
  int64_t end_frame = 0;
  double confidence = 0;  // From 0 to 1.
};

class Search {
 public:
  virtual ~Search() = default;

  void Accept(std::span<const float> log_probs) {
    Advance(log_probs);
    ++frame_;
  }
  /// Takes the frames of a network's output, on the CPU, whether it ends in a softmax or not.
  void AcceptOutputs(const Nnet& nnet, ConstMatrixView outputs);
  /// Settles the rest.
  virtual void Finish() = 0;
  virtual std::vector<Word> TakeSettled() { return std::exchange(settled_, {}); }
  /// How the next word surely starts.
  virtual std::string_view Begun() const { return ""; }

 protected:
  virtual void Advance(std::span<const float> log_probs) = 0;

  int64_t frame_ = 0;
  std::vector<Word> settled_;

 private:
  MatrixBuffer log_probs_;
};

/// CTC's best path, where a word's confidence is the geometric mean of its symbols' probabilities.
/// If there is no blank, one label for the utterance: the best by its mean log-probability. The
/// symbols must outlive it.
std::unique_ptr<Search> NewDefaultSearch(const Symbols& symbols);

}  // namespace linnet
