// What a component says of itself, so that no other code needs to know it by its marker.
#pragma once

#include <cstdint>

namespace linnet {

/// What a component's outputs mean, if it ends a network.
enum class OutputKind : uint8_t {
  kScores,                // Any numbers, which a softmax would turn into probabilities.
  kProbabilities,         // A frame's sum to 1.
  kLogProbabilities,      // The logarithms of such.
  kBlockProbabilities,    // Each block of columns sums to 1.
  kSeparateProbabilities  // Each stands by itself, as a sigmoid's does.
};

/// What a component does to bring its input to one scale.
enum class Normalizing : uint8_t {
  kNothing,
  kShift,  // A shift and then a scale for each column are together CMVN.
  kScale,
  kFully
};

/// How a component uses the networks in it.
enum class Branching : uint8_t {
  kNone,        // It has no branches, though it may hold a network.
  kSideBySide,  // Each network takes its own columns.
  kMixed        // The first network gives weights for the outputs of the others.
};

struct Traits {
  OutputKind output = OutputKind::kScores;
  Normalizing normalizing = Normalizing::kNothing;
  Branching branching = Branching::kNone;
  /// Kaldi's programs take it off the end of a network when they want logits.
  bool is_kaldi_softmax = false;
  /// Each output has a row of weights over all the inputs, so it can be drawn anew for new classes.
  bool is_fully_connected = false;
  /// In training, it gives other outputs each time for the same input.
  bool is_random_in_training = false;
  /// It compares each frame with each that it sees, so its time grows with the square of those.
  bool is_attention = false;
  /// All that it carries from frame to frame is one RecurrentState.
  bool has_recurrent_state = false;
  /// Its input is a token's number, and its one parameter has a row for each token.
  bool is_embedding = false;
  /// The longest sequence that it takes, if there is a limit.
  int most_frames = 0;
  /// For a convolution: the blocks of rows in its weights.
  int filter_taps = 0;
  /// For an output layer that trains with a margin: what the loss takes off the right class's
  /// logit.
  float logit_margin = 0;
};

}  // namespace linnet
