#pragma once

#include <string>
#include <vector>

#include "linnet/base/background.h"
#include "linnet/base/hand-over.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {

/// Runs utterances through a network several at a time, in bounded memory, and hands over each
/// one's output in the order that they came.
///
/// The layers up to the last recurrent one take many utterances at once. The rest, which tend to be
/// wide, take just enough to pay for reading their weights. With more than one thread, the network
/// runs in the background while the caller reads and the consumer writes.
class BatchedForward {
 public:
  /// The output is on the CPU, and the consumer may change it. It may hold NaN.
  using Consumer = FunctionRef<void(const std::string& key, MatrixView output)>;

  /// The network and the consumer must outlive this.
  BatchedForward(const Nnet& nnet, Consumer consumer);
  ~BatchedForward() { finished_.Close(); }

  /// Throws if the features do not fit the network.
  void Add(const std::string& key, ConstMatrixView features);
  /// Finishes the utterances that are waiting. Call it at the end, and before a wait for input.
  void Flush();

 private:
  struct Utterances {
    std::vector<std::string> keys;
    std::vector<int> lengths;
    CuMatrix<float> rows{Device::Cpu()};
  };

  /// Some of a batch's utterances, which go through the tail together.
  struct Group {
    int first;
    int end;
    int first_row;
    int rows;
  };

  /// Of the running utterances, at the input of this component or past the last.
  std::vector<int> LengthsBefore(int component) const;
  static std::vector<Group> GroupsOf(const std::vector<int>& lengths);
  void RunInChunks(const std::string& key, ConstMatrixView features);
  void StartBatch();
  void Compute(const std::vector<Group>& groups);
  /// False if none is ready.
  bool ConsumeGroup(bool wait);

  const Nnet& nnet_;
  Consumer consumer_;
  bool overlaps_;
  int head_size_;
  int most_rows_;
  NnetPass head_;
  NnetPass tail_;
  Utterances waiting_;
  Utterances running_;
  int64_t unconsumed_ = 0;  // Groups.
  HandOver<Utterances> finished_;
  Background background_;  // Last, because its job uses the rest.
};

}  // namespace linnet
