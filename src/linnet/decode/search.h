// Searches take an utterance's log-probabilities a frame at a time. A word is final as soon as no
// later frame can change it, and partial until then.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "linnet/base/word.h"
#include "linnet/model/model.h"
#include "linnet/model/task.h"

namespace linnet {

/// Where the frames of a search lie in their recording.
struct FrameTimes {
  /// For the model's output rows, where its input began `offset` seconds into the recording.
  static FrameTimes Of(const Model& model, double offset = 0) {
    return {model.OutputRowSeconds(), offset + model.FirstOutputSeconds()};
  }

  double At(int64_t frame) const { return first + step * static_cast<double>(frame); }
  double SecondsIn(int64_t frames) const { return step * static_cast<double>(frames); }

  // In seconds.
  double step = 0.01;
  double first = 0;
};

struct Hypothesis {
  std::vector<Word> words;
  double score = 0;  // A log-probability, with any weights and bonuses.
};

/// What was said, as a grammar reads it. With no match, it has only its times.
struct Sentence {
  std::vector<Word> words;
  std::string rule;
  std::map<std::string, std::string> tags;
  double misfit = 0;  // How far its log-probability lies under the best free reading's.
  double start = 0;
  double end = 0;
};

class Search {
 public:
  explicit Search(FrameTimes times) : times_(times) {}
  virtual ~Search() = default;

  void Accept(std::span<const float> log_probs) {
    Advance(log_probs);
    ++frame_;
  }
  /// Takes the frames of a network's output, on the CPU.
  void AcceptOutputs(const Task& task, ConstMatrixView outputs);
  /// Gives the next frame this number, where a few are repeated or left out.
  void SetFrame(int64_t frame) { frame_ = frame; }
  /// The time up to which the recording has been searched.
  double Seconds() const { return times_.At(frame_); }
  /// Makes the rest final.
  virtual void Finish() = 0;
  virtual std::vector<Word> TakeFinal() { return std::exchange(final_words_, {}); }
  /// The likeliest words after those that TakeFinal has just given.
  virtual std::vector<Word> Partial() const { return {}; }
  /// When the first word that is not final began. Without one, it is Seconds.
  virtual double QuietUntil() const;
  /// Whether later frames can only add to the partial result.
  virtual bool PartialOnlyGrows() const { return false; }
  /// After Finish, where the N best were asked for. The best comes first.
  virtual std::vector<Hypothesis> Alternatives() const { return {}; }

  /// Tells it that someone waits for the words, so it may decide on less evidence.
  virtual void ExpectLiveAudio() {}

  // These are for a grammar, whose sentences' words TakeFinal gives too.

  /// Without this, the utterance is one sentence.
  virtual void EndSentencesAtPauses(double /*seconds*/) {}
  virtual std::vector<Sentence> TakeSentences() { return {}; }

 protected:
  virtual void Advance(std::span<const float> log_probs) = 0;

  FrameTimes times_;
  int64_t frame_ = 0;
  std::vector<Word> final_words_;

 private:
  MatrixBuffer log_probs_;
};

/// Adds a word to a transcript, after a space unless it is joined.
void AppendWord(const Word& word, std::string& text);
std::string TextOf(std::span<const Word> words);

}  // namespace linnet
