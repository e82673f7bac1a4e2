#pragma once

#include "linnet/decode/word-stream.h"

namespace linnet {

/// The stream of the C, C++ and Python interfaces: a network's own output rows, and on request the
/// text that a Session would give for the same audio.
///
/// The rows are those of one pass. Usually the text is read from them. Audio that a Session would
/// cut into windows is kept instead, and goes through the windows only when its text is asked for.
class OutputStream {
 public:
  /// The model must outlive this.
  explicit OutputStream(const Model& model);

  // These return the rows that are now known, on the CPU, until the next of these calls.
  ConstMatrixView AcceptFeatures(ConstMatrixView frames);
  /// One channel between -1 and 1. A `rate` of 0 is the model's.
  ConstMatrixView AcceptAudio(std::span<const float> samples, double rate);
  /// Ends the utterance. The next chunk starts another.
  ConstMatrixView Finish();

  /// The latest utterance's text so far. It lasts until the next call.
  const std::string& Text();

 private:
  /// What is known of the latest utterance's text.
  struct Transcript {
    std::vector<float> unread_samples;  // Kept in case the text needs windows.
    double rate = 0;
    bool needs_windows = false;
    bool has_unread_end = false;
    std::string text;
    size_t final_size = 0;  // Of the text. The rest is partial.
  };

  /// Runs a step of the network, and passes its rows on to the search while they serve for text.
  ConstMatrixView Step(bool last, FunctionRef<ConstMatrixView()> step);
  void KeepForWindows(std::span<const float> samples, double rate);
  void RunWindows();

  const Model& model_;
  ModelStream rows_{model_};
  std::vector<float> scaled_;
  bool has_features_ = false;  // In the latest utterance.
  // Both are null if the model gives no text.
  std::unique_ptr<SearchPlan> plan_;
  std::unique_ptr<WordStream> words_;
  Transcript transcript_;
};

}  // namespace linnet
