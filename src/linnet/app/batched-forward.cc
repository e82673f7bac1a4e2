#include "linnet/app/batched-forward.h"

#include <algorithm>

#include "linnet/matrix/ops.h"

namespace linnet {
namespace {

// Enough sequences that a recurrent step is no longer bound by reading its weights.
constexpr size_t kMostUtterances = 32;
// Of the widest layer's output: 64 MB.
constexpr int kMostValues = 1 << 24;

int WidestLayer(const Nnet& nnet) {
  int widest = std::max(nnet.InputDim(), 1);
  for (int index = 0; index < nnet.NumComponents(); ++index)
    widest = std::max(widest, nnet.GetComponent(index).OutputDim());
  return widest;
}

}  // namespace

BatchedForward::BatchedForward(const Nnet& nnet, Consumer consumer)
    : nnet_(nnet), consumer_(consumer), pass_(nnet), most_rows_(kMostValues / WidestLayer(nnet)) {}

void BatchedForward::Add(const std::string& key, ConstMatrixView features) {
  if (features.NumRows() > most_rows_ - features_.NumRows()) Flush();
  keys_.push_back(key);
  lengths_.push_back(features.NumRows());
  features_.AppendRows(features);
  // An empty network takes any width, so its utterances may not fit together.
  if (keys_.size() == kMostUtterances || nnet_.Empty()) Flush();
}

void BatchedForward::Flush() {
  if (features_.NumRows() > 0) output_.Assign(pass_.Forward(features_, SequenceLayout(lengths_)));
  int row = 0;
  for (size_t index = 0; index < keys_.size(); row += lengths_[index++]) {
    const MatrixView output = output_.View().Rows(row, lengths_[index]);
    Require(AllFinite(output), "utterance '{}': the network's output holds NaN or Inf",
            keys_[index]);
    consumer_(keys_[index], output);
  }
  keys_.clear();
  lengths_.clear();
  features_.Resize(0, 0);
}

}  // namespace linnet
