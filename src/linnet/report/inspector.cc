#include "linnet/report/inspector.h"

#include <algorithm>

#include "linnet/base/edit-distance.h"
#include "linnet/decode/greedy.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

constexpr size_t kMostWorst = 10;
constexpr int kBestExampleFrames = 400;

}  // namespace

std::string Inspector::NameOf(int id) const {
  return symbols_.Empty() ? std::to_string(id) : symbols_.Names().at(id);
}

Inspector::Verdict Inspector::Judge(const Batch& batch, int index, ConstMatrixView logits) {
  const std::string& key = batch.keys[index];
  const std::vector<int>& labels = batch.labels[index];
  classes_wanted.insert(labels.begin(), labels.end());
  if (targets_ == Targets::kUtteranceLabels) {
    CuVector<float> mean(logits.NumCols(), Device::Cpu());
    AddColumnSums(logits, mean);
    ScaleAndShift(mean, 1.0 / logits.NumRows(), 0, mean);
    Activate(BasicActivation::kSoftmax, mean, mean);
    classes_heard.insert(BestClasses(mean)[0]);
    return {key, 1 - ToVector<double>(mean)[labels[0]], NameOf(labels[0]),
            NameOf(BestClasses(mean)[0])};
  }
  const std::vector<int> best = BestClasses(logits);
  classes_heard.insert(best.begin(), best.end());
  if (targets_ == Targets::kTranscripts) {
    const std::vector<int> heard = CollapsePath(best, symbols_.Blank());
    return {
        key,
        static_cast<double>(CountEdits(labels, heard).Total()) / std::max<double>(labels.size(), 1),
        symbols_.Decode(labels), symbols_.Decode(heard)};
  }
  Verdict verdict{key, 0};
  const auto* targets = &batch.targets[batch.OutputLayout().Sequences()[index].first_row];
  for (size_t row = 0; row < best.size(); ++row) {
    const int wanted = targets[row][0].first;
    if (best[row] != wanted) verdict.badness += 1.0 / best.size();
    if (row == 0 || wanted != targets[row - 1][0].first) verdict.wanted += NameOf(wanted) + " ";
    if (row == 0 || best[row] != best[row - 1]) verdict.heard += NameOf(best[row]) + " ";
  }
  return verdict;
}

void Inspector::Note(const Verdict& verdict) {
  worst.insert(std::ranges::upper_bound(worst, verdict.badness, std::greater(), &Verdict::badness),
               verdict);
  if (worst.size() > kMostWorst) worst.pop_back();
}

void Inspector::JudgeTokens(const Batch& batch) {
  const BytePieces& tokens = decoder_loss_->Tokens();
  for (size_t index = 0; const std::vector<int>& heard : decoder_loss_->BestTokens()) {
    const std::vector<int> wanted(batch.labels[index].begin() + 1, batch.labels[index].end());
    const auto errors = static_cast<double>(CountEdits(wanted, heard).Total());
    Note({batch.keys[index++], errors / static_cast<double>(wanted.size()), tokens.Decode(wanted),
          tokens.Decode(heard)});
  }
}

LossTotals Inspector::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  if (decoder_loss_ != nullptr) {
    const LossTotals totals = loss_.Evaluate(batch, output, diff);
    JudgeTokens(batch);
    return totals;
  }
  const CuMatrix<float> all(output, Device::Cpu());
  const SequenceLayout layout = batch.OutputLayout();
  for (const auto [first_row, length, index] : layout.Sequences()) {
    const ConstMatrixView logits = all.View().Rows(first_row, length);
    const Verdict verdict = Judge(batch, index, logits);
    Note(verdict);
    const SequenceLayout::Sequence& input = batch.layout.Sequences()[index];
    const int frames = input.length * stack_frames_;
    if (example.frames.NumRows() > 0 && std::abs(frames - kBestExampleFrames) >=
                                            std::abs(example.frames.NumRows() - kBestExampleFrames))
      continue;
    example.verdict = verdict;
    example.frames.Assign(batch.features.View()
                              .Rows(input.first_row, input.length)
                              .Reshaped(frames, batch.features.NumCols() / stack_frames_));
    Activate(BasicActivation::kSoftmax, logits,
             example.posteriors.Resize(length, logits.NumCols()));
  }
  return loss_.Evaluate(batch, output, diff);
}

}  // namespace linnet
