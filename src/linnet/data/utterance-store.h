#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "linnet/io/descriptor.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

enum class Targets : uint8_t { kTranscripts, kFrameClasses, kUtteranceLabels };

/// Where a matrix lies in an UtteranceStore.
struct StorePlace {
  int64_t offset = 0;
  int rows = 0;
  int cols = 0;
};

struct Utterance {
  std::string key;
  StorePlace frames;  // Before stacking.
  /// A transcript's symbols, or classes spread evenly over the frames.
  StorePlace labels;
  /// The frames that its labels need, after stacking.
  int fewest_rows = 1;
  StorePlace samples;  // Where they are kept for augmentation.
  /// The outputs of the frozen components at the network's start, where those are cached.
  StorePlace hidden;
};

/// Keeps features and labels in a file without a name, so that memory does not grow with the data,
/// and nothing is left behind however the run ends. Threads may share one.
class UtteranceStore {
 public:
  explicit UtteranceStore(const std::string& folder);

  /// Of a dense matrix of float or int32 on the CPU.
  StorePlace Put(ConstMatrixView matrix);
  CuMatrix<float> Matrix(StorePlace place) const;
  CuMatrix<float> Frames(const Utterance& utterance) const { return Matrix(utterance.frames); }
  /// Some of a single row.
  std::vector<float> Samples(StorePlace place, int first, int count) const;
  std::vector<int> Labels(const Utterance& utterance) const;

 private:
  void Get(StorePlace place, void* to) const;

  std::string folder_;
  Descriptor file_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace linnet
