#pragma once

#include <span>
#include <string>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// The <Hybrid> block. It makes a network's outputs the pdfs of Kaldi's HMMs, so that a decoding
/// graph can be searched with them. The transitions' probabilities are in that graph.
struct Hybrid {
  static constexpr int kExit = -1;

  /// What one of Kaldi's transition-ids stands for.
  struct Transition {
    bool IsSelfLoop() const { return next_state == state; }

    int phone;
    int state;       // Of the phone's HMM, from 0.
    int next_state;  // Or kExit, where the phone ends.
    int pdf;
  };

  /// Reads what follows <Hybrid>.
  static Hybrid Read(Reader& reader);
  /// Writes the whole block.
  void Write(Writer& writer) const;
  /// Throws unless the parts fit each other.
  void Check() const;

  int NumPdfs() const { return static_cast<int>(frame_counts.size()); }
  int NumIds() const { return static_cast<int>(transitions.size()); }
  const Transition& Of(int id) const { return transitions[id - 1]; }

  std::vector<double> frame_counts;     // Of each pdf in training. They give the priors.
  std::vector<std::string> phones;      // Their names, that of phone 1 first. It may be empty.
  std::vector<Transition> transitions;  // That of id 1 first.
};

inline constexpr float kKaldiPriorFloor = 1e-10F;

/// What to add to log posteriors to get scaled likelihoods. A class whose prior is under the floor
/// is disabled. Throws unless these are counts.
std::vector<float> PriorOffsets(std::span<const double> counts, float scale = 1,
                                float floor = kKaldiPriorFloor);

}  // namespace linnet
