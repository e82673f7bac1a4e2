// Beam search over a decoder's tokens, for several windows of audio at once.
#pragma once

#include <deque>

#include "linnet/decode/decoder-plan.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet {

/// What the decoder wrote for one window.
struct Reading {
  struct Token {
    int id;
    float log_prob;
    /// In choosing it, how much each alignment head took of each row of audio. May be null.
    std::shared_ptr<const CuMatrix<float>> attention;
    /// The row that they took most of, or 0.
    int peak_row = 0;
  };

  /// The last is not a part of the text: it is the end token, or where the text was cut short.
  std::vector<Token> tokens;
  /// Whether it began to loop or ran out of positions, so that more may have been said.
  bool is_cut_short = false;
  /// The probability that the first token would have been a suppressed one. Those are mostly the
  /// brackets and notes with which Whisper describes a sound.
  float suppressed_share = 0;
};

/// Where the last tokens only repeat a phrase over and over: the count up to the end of its first
/// time. Otherwise 0. A repeat for which the attention has moved on was said again, and starts
/// anew.
int LengthBeforeLoop(std::span<const Reading::Token> tokens);

/// It keeps its memory from one call to the next, and belongs to one thread at a time.
class TokenSearch {
 public:
  struct Window {
    ConstMatrixView features;
    int audio_rows;  // Of the encoder's output. The rest are padding.
    bool with_timestamps;
    /// Its recording's. Decoder::kNoToken is replaced by the one that is heard.
    int* language;
  };

  /// The plan must outlive this.
  explicit TokenSearch(const DecoderPlan& plan);

  /// The windows share the decoder's steps. On a CPU, each gets the reading that it would alone.
  std::vector<Reading> Read(std::span<const Window> windows);

 private:
  struct Hypothesis {
    NnetState state;
    Reading reading;
    double score = 0;
    int hot_state = 0;
  };
  struct Beam {
    Window window;
    int room = 0;  // For tokens after the prompt.
    std::vector<Hypothesis> live;
    std::vector<Hypothesis> finished;
  };
  struct Candidate {
    int parent;
    int token;
    float log_prob;
    double score;
    int hot_state;
  };

  /// Encodes the window and takes the prompt. It adds a row to `outputs_`.
  Beam Start(const Window& window);
  int LanguageHeard(NnetState state);
  ConstMatrixView Feed(std::span<const int> tokens, NnetState& state);
  /// Each hypothesis takes its last token. It replaces `outputs_` with a row for each.
  void Step(std::span<Hypothesis* const> hypotheses);
  /// On the CPU.
  MatrixView Logits(ConstMatrixView outputs);

  /// `logits` has a row for each live hypothesis.
  void Extend(Beam& beam, MatrixView logits) const;
  std::vector<Candidate> Candidates(const Beam& beam, MatrixView logits) const;
  /// Whether it is finished. If so, its reading is put in order.
  bool Ends(const Beam& beam, Reading& reading) const;

  const DecoderPlan& plan_;
  const Decoder& decoder_;
  NnetPass encoder_;
  std::deque<NnetStream> streams_;  // One for each hypothesis that steps.
  MatrixBuffer outputs_;
  MatrixBuffer logits_;
  CuMatrix<float> host_logits_{Device::Cpu()};
};

}  // namespace linnet
