#pragma once

#include <utility>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"

namespace linnet {

/// The shape of each phone's HMM, in Kaldi's <Topology> form.
class Topology {
 public:
  struct State {
    int forward_class = -1;  // Both are -1 in the final state.
    int self_loop_class = -1;
    std::vector<std::pair<int, float>> transitions;  // A destination and its first probability.
  };

  static Topology Read(Reader& reader);
  void Write(Writer& writer) const;

  /// Throws if the phone has no such state.
  const State& StateOf(int phone, int state) const;
  /// Whether some self-loop has a pdf of its own, as in chain models.
  bool HasSelfLoopPdfs() const;

 private:
  void ReadText(Reader& reader);
  void ReadBinary(Reader& reader);
  void WriteText(Writer& writer) const;
  void WriteBinary(Writer& writer) const;
  std::vector<int> PhonesOf(int entry) const;

  std::vector<int> entry_of_phone_;  // -1 for a number that is no phone.
  std::vector<std::vector<State>> entries_;
};

}  // namespace linnet
