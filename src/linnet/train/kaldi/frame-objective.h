#pragma once

#include <memory>
#include <string>
#include <vector>

#include "linnet/train/loss.h"

namespace linnet {

/// Kaldi's --objective-function, with the reports that its scripts read.
class FrameObjective final : public Loss {
 public:
  static constexpr int kReportFrames = 1'800'000;

  /// `description` is xent, mse, or multitask followed by KIND,SIZE,WEIGHT for each task. A line
  /// of progress is logged each `report_frames` frames, unless that is 0.
  FrameObjective(const std::string& description, int outputs, int report_frames);

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override;

  /// Counts a loss of the first task that was measured elsewhere.
  void Count(const LossTotals& batch) { Count(tasks_.front(), batch); }

  /// The last line that holds "AvgLoss:" has the loss as its fourth field, once it is logged.
  std::string Report() const;

 private:
  struct Task {
    bool is_xent;
    int first_col;
    int cols;
    double weight;
    std::unique_ptr<Loss> loss;
    LossTotals total;
    LossTotals recent;
    std::string progress;
    LossTotals started;  // Since the last Collect.

    std::string Report() const;
  };

  void AddTask(std::string_view kind, int cols, double weight);
  void Count(Task& task, const LossTotals& batch) const;
  const Batch& ShareOf(const Task& task, const Batch& batch);

  bool multitask_ = false;
  int report_frames_;
  std::vector<Task> tasks_;
  Batch share_;
};

}  // namespace linnet
