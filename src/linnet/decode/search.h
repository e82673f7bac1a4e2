// Searches take an utterance's log-probabilities a frame at a time, and give up words as soon as
// no later frame can change them.
#pragma once

#include <memory>
#include <span>

#include "linnet/model/model.h"

namespace linnet {

/// A word, a keyword, a label or a segment.
struct Word {
  std::string text;
  int64_t first_frame = 0;
  int64_t end_frame = 0;
  double confidence = 0;  // From 0 to 1.
  bool joined = false;    // Whether it follows the word before without a space.
};

struct Hypothesis {
  std::vector<Word> words;
  double score = 0;  // A log-probability, with any weights and bonuses.
};

/// After this long without a symbol, a word is taken to have ended.
inline constexpr double kWordPauseSeconds = 0.7;

class Search {
 public:
  virtual ~Search() = default;

  void Accept(std::span<const float> log_probs) {
    Advance(log_probs);
    ++frame_;
  }
  /// Takes the frames of a network's output, on the CPU, whether it ends in a softmax or not.
  void AcceptOutputs(const Nnet& nnet, ConstMatrixView outputs);
  int64_t Frames() const { return frame_; }
  /// Settles the rest.
  virtual void Finish() = 0;
  virtual std::vector<Word> TakeFinal() { return std::exchange(final_words_, {}); }
  /// The likeliest words after those that TakeFinal has just given.
  virtual std::vector<Word> Partial() const { return {}; }
  /// Whether later frames can only add to the guess.
  virtual bool PartialOnlyGrows() const { return false; }
  /// After Finish, where the N best were asked for. The best comes first.
  virtual std::vector<Hypothesis> Alternatives() const { return {}; }

 protected:
  virtual void Advance(std::span<const float> log_probs) = 0;
  /// Whether the outputs of a last <Sigmoid> are probabilities that need not sum to 1.
  virtual bool TakesSigmoids() const { return false; }

  int64_t frame_ = 0;
  std::vector<Word> final_words_;

 private:
  MatrixBuffer log_probs_;
};

/// CTC's best path, where a word's confidence is the geometric mean of its symbols' probabilities.
/// If there is no blank, one label for the utterance: the best by its mean log-probability. The
/// symbols must outlive it.
std::unique_ptr<Search> NewDefaultSearch(const Symbols& symbols, double frame_seconds);
/// The same, but a detector gives segments.
std::unique_ptr<Search> NewDefaultSearch(const Model& model);

/// Adds a word to a transcript, after a space unless it is joined.
void AppendWord(std::string_view word, bool joined, std::string& text);

}  // namespace linnet
