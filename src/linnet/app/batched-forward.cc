#include "linnet/app/batched-forward.h"

#include <algorithm>

#include "linnet/base/thread-pool.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet {
namespace {

// Enough sequences that a recurrent step is no longer bound by reading its weights.
constexpr size_t kMostUtterances = 32;
// Of the widest layer's output: 64 MB.
constexpr int kMostValues = 1 << 24;
// An utterance of several minutes is run alone and in chunks, where its network allows that.
constexpr int kLongRows = 16384;
constexpr int kTailRows = 384;

int HeadSize(const Nnet& nnet) {
  int size = nnet.NumComponents();
  while (size > 0 && !nnet.GetComponent(size - 1).IsRecurrent()) --size;
  while (!nnet.CanCutBefore(size)) ++size;
  // The tail could not tell that its rows are pooled.
  return nnet.GetLinks().MapBefore(size).pooled ? nnet.NumComponents() : size;
}

int WidestLayer(const Nnet& nnet, int components) {
  int widest = std::max(nnet.InputDim(), 1);
  for (int index = 0; index < components; ++index)
    widest = std::max(widest, nnet.GetComponent(index).OutputDim());
  return widest;
}

}  // namespace

BatchedForward::BatchedForward(const Nnet& nnet, Consumer consumer)
    : nnet_(nnet),
      consumer_(consumer),
      overlaps_(NumThreads() > 1),
      head_size_(HeadSize(nnet)),
      most_rows_(kMostValues / WidestLayer(nnet, head_size_)),
      head_(nnet, {}, nnet.NumComponents() - head_size_),
      tail_(nnet, {}, 0, head_size_) {}

void BatchedForward::Add(const std::string& key, ConstMatrixView features) {
  if (features.NumRows() >= kLongRows && !nnet_.Empty() && !nnet_.GetContext().whole) {
    Flush();
    RunInChunks(key, features);
    return;
  }
  if (features.NumRows() > most_rows_ - waiting_.rows.NumRows()) StartBatch();
  waiting_.keys.push_back(key);
  waiting_.lengths.push_back(features.NumRows());
  waiting_.rows.AppendRows(features);
  const bool enough = waiting_.keys.size() == kMostUtterances ||
                      (head_size_ == 0 && waiting_.rows.NumRows() >= kTailRows);
  // An empty network takes any width, so its utterances may not fit together.
  if (enough || nnet_.Empty()) StartBatch();
  while (ConsumeGroup(/*wait=*/false)) {
  }
}

void BatchedForward::RunInChunks(const std::string& key, ConstMatrixView features) {
  NnetStream stream(nnet_);
  CuMatrix<float> output(static_cast<int>(nnet_.GetFrameMap().Rows(features.NumRows())),
                         nnet_.OutputDim(), Device::Cpu());
  for (int read = 0, written = 0; read < features.NumRows();) {
    const ConstMatrixView chunk =
        features.Rows(read, std::min(kTailRows, features.NumRows() - read));
    read += chunk.NumRows();
    const ConstMatrixView known = stream.Accept(chunk, /*last=*/read == features.NumRows());
    Copy(known, output.View().Rows(written, known.NumRows()));
    written += known.NumRows();
  }
  consumer_(key, output);
}

void BatchedForward::Flush() {
  StartBatch();
  while (unconsumed_ > 0) ConsumeGroup(/*wait=*/true);
}

void BatchedForward::StartBatch() {
  if (waiting_.keys.empty()) return;
  // The last group is left for later, so that the network is not idle while it is written.
  while (unconsumed_ > 1) ConsumeGroup(/*wait=*/true);
  background_.Await();
  std::swap(waiting_, running_);
  waiting_.keys.clear();
  waiting_.lengths.clear();
  waiting_.rows.Resize(0, 0);
  const std::vector<Group> groups = GroupsOf(LengthsBefore(head_size_));
  unconsumed_ += std::ssize(groups);
  if (!overlaps_) {
    Compute(groups);
    return;
  }
  background_.Start([this, groups] {
    try {
      Compute(groups);
    } catch (...) {
      finished_.Close();
      throw;
    }
  });
}

std::vector<int> BatchedForward::LengthsBefore(int component) const {
  const FrameMap map = nnet_.GetLinks().MapBefore(component);
  std::vector<int> lengths = running_.lengths;
  for (int& length : lengths) length = static_cast<int>(map.Rows(length));
  return lengths;
}

std::vector<BatchedForward::Group> BatchedForward::GroupsOf(const std::vector<int>& lengths) {
  std::vector<Group> groups;
  for (int index = 0, row = 0; index < std::ssize(lengths); row += lengths[index++]) {
    if (groups.empty() || groups.back().rows >= kTailRows) groups.push_back({index, index, row, 0});
    ++groups.back().end;
    groups.back().rows += lengths[index];
  }
  return groups;
}

void BatchedForward::Compute(const std::vector<Group>& groups) {
  ConstMatrixView hidden = running_.rows;
  if (head_size_ > 0 && !hidden.Empty())
    hidden = head_.Forward(hidden, SequenceLayout(running_.lengths));
  const std::vector<int> hidden_lengths = LengthsBefore(head_size_);
  const std::vector<int> output_lengths = LengthsBefore(nnet_.NumComponents());
  for (const auto [first, end, first_row, rows] : groups) {
    const std::vector<int> lengths(hidden_lengths.begin() + first, hidden_lengths.begin() + end);
    ConstMatrixView output = hidden.Rows(first_row, rows);
    if (rows > 0) output = tail_.Forward(output, SequenceLayout(lengths));
    Utterances* done = finished_.StartFilling();
    if (done == nullptr) return;
    done->keys.assign(running_.keys.begin() + first, running_.keys.begin() + end);
    done->lengths.assign(output_lengths.begin() + first, output_lengths.begin() + end);
    done->rows.Assign(output);
    finished_.FinishFilling();
    if (!overlaps_) ConsumeGroup(/*wait=*/false);
  }
}

bool BatchedForward::ConsumeGroup(bool wait) {
  Utterances* done = finished_.StartEmptying(wait);
  if (done == nullptr) {
    if (wait) background_.Await();  // Only a failure ends a wait with nothing.
    return false;
  }
  WithoutPool([&] {
    for (int index = 0, row = 0; index < std::ssize(done->keys); row += done->lengths[index++]) {
      consumer_(done->keys[index], done->rows.View().Rows(row, done->lengths[index]));
    }
  });
  finished_.FinishEmptying();
  --unconsumed_;
  return true;
}

}  // namespace linnet
