#pragma once

#include <string>
#include <vector>

#include "linnet/nnet/nnet-pass.h"

namespace linnet {

/// Runs utterances through a network several at a time, in bounded memory, and hands over each
/// one's output in the order that they came.
class BatchedForward {
 public:
  /// The output is on the CPU, and the consumer may change it.
  using Consumer = FunctionRef<void(const std::string& key, MatrixView output)>;

  /// The network and the consumer must outlive this.
  BatchedForward(const Nnet& nnet, Consumer consumer);

  /// Throws if the features do not fit the network.
  void Add(const std::string& key, ConstMatrixView features);
  /// Finishes the utterances that are waiting. Call it at the end, and before a wait for input.
  void Flush();

 private:
  const Nnet& nnet_;
  Consumer consumer_;
  NnetPass pass_;
  int most_rows_;
  std::vector<std::string> keys_;
  std::vector<int> lengths_;
  CuMatrix<float> features_{Device::Cpu()};
  CuMatrix<float> output_{Device::Cpu()};
};

}  // namespace linnet
