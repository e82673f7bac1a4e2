#include "linnet/train/kaldi/frame-objective.h"

#include <cmath>
#include <utility>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

constexpr double kFramesPerHour = 360'000;

/// For cross-entropy, the excess over what a perfect network would have.
double AverageLoss(const LossTotals& totals) {
  return totals.weight > 0 ? (totals.loss - totals.target_entropy) / totals.weight : 0;
}

}  // namespace

FrameObjective::FrameObjective(const std::string& description, int outputs, int report_frames)
    : report_frames_(report_frames) {
  const std::vector<std::string> words = Split(description, ",:");
  multitask_ = words.size() > 1 && words.front() == "multitask" && words.size() % 3 == 1;
  if (!multitask_) {
    AddTask(description, outputs, 1);
    return;
  }
  int64_t total = 0;
  for (size_t i = 1; i < words.size(); i += 3) {
    const auto cols = ParseNumber<int>(words[i + 1]);
    const auto weight = ParseNumber<double>(words[i + 2]);
    if (!cols || *cols < 1 || *cols > outputs)
      throw Error("{}",
                  Mismatch(words[i + 1], fmt::format("a task's size, from 1 to {}", outputs)));
    if (!weight || !std::isfinite(*weight))
      throw Error("{}", Mismatch(words[i + 2], "a task's weight"));
    AddTask(words[i], *cols, *weight);
    total += *cols;
  }
  Require(total == outputs, "the tasks have {} outputs together, but the network has {}", total,
          outputs);
}

void FrameObjective::AddTask(std::string_view kind, int cols, double weight) {
  Task task{kind == "xent", tasks_.empty() ? 0 : tasks_.back().first_col + tasks_.back().cols, cols,
            weight};
  if (task.is_xent) {
    task.loss = std::make_unique<CrossEntropyLoss>(CrossEntropyLoss::Input::kProbabilities);
  } else if (kind == "mse") {
    task.loss = std::make_unique<SquaredErrorLoss>();
  } else {
    throw Error("{}", Mismatch(kind, "xent, mse or multitask,KIND,SIZE,WEIGHT,..."));
  }
  tasks_.push_back(std::move(task));
}

const Batch& FrameObjective::ShareOf(const Task& task, const Batch& batch) {
  share_.targets.resize(batch.targets.size());
  share_.weights = batch.weights;
  for (size_t row = 0; row < batch.targets.size(); ++row) {
    auto& own = share_.targets[row];
    own.clear();
    for (const auto& [id, value] : batch.targets[row]) {
      if (id >= task.first_col && id < task.first_col + task.cols)
        own.emplace_back(id - task.first_col, value);
    }
    if (own.empty()) share_.weights[row] = 0;
  }
  return share_;
}

LossTotals FrameObjective::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  LossTotals all;
  for (Task& task : tasks_) {
    const MatrixView task_diff = diff.Empty() ? diff : diff.Cols(task.first_col, task.cols);
    const LossTotals totals = task.loss->Start(multitask_ ? ShareOf(task, batch) : batch,
                                               output.Cols(task.first_col, task.cols), task_diff);
    if (task.weight != 1 && !diff.Empty()) ScaleAndShift(task_diff, task.weight, 0, task_diff);
    task.started += totals;
    all += totals;
  }
  return all;
}

LossTotals FrameObjective::Collect() {
  LossTotals all;
  for (Task& task : tasks_) {
    const LossTotals rest = task.loss->Collect();
    Count(task, std::exchange(task.started, {}) += rest);
    all += rest;
  }
  return all;
}

void FrameObjective::Count(Task& task, const LossTotals& batch) const {
  task.total += batch;
  task.recent += batch;
  if (report_frames_ <= 0 || task.recent.weight <= report_frames_) return;
  LINNET_LOG("ProgressLoss[last {:.0f}h of {:.0f}h]: {:g} ({})",
             task.recent.weight / kFramesPerHour, task.total.weight / kFramesPerHour,
             AverageLoss(task.recent), task.is_xent ? "Xent" : "Mse");
  task.progress += fmt::format("{:g} ", AverageLoss(task.recent));
  task.recent = {};
}

std::string FrameObjective::Task::Report() const {
  const double average = AverageLoss(total);
  if (!is_xent) {
    return fmt::format("AvgLoss: {:g} (Mse), [RMS {:g}, frames {:g}]\nprogress: [{}]\n", average,
                       std::sqrt(average / cols), total.weight, progress);
  }
  return fmt::format(
      "AvgLoss: {:g} (Xent), [AvgXent: {:g}, AvgTargetEnt: {:g}]\nprogress: [{}]\nFRAME_ACCURACY "
      ">> {:g}% <<\n",
      average, total.Mean(), total.Mean() - average, progress,
      total.scored > 0 ? 100 - total.ErrorPercent() : 0);
}

std::string FrameObjective::Report() const {
  if (!multitask_) return tasks_.front().Report();
  std::string report =
      fmt::format("MultiTaskLoss, with {} parallel loss functions.\n", tasks_.size());
  std::string weights;
  std::string values;
  double overall = 0;
  for (int number = 1; const Task& task : tasks_) {
    report += fmt::format("Loss {}, {}\n", number++, task.Report());
    weights += fmt::format("{:g} ", task.weight);
    values += fmt::format("{:g} ", AverageLoss(task.total));
    overall += task.weight * AverageLoss(task.total);
  }
  return report +
         fmt::format("Loss (OVERALL), AvgLoss: {:g} (MultiTaskLoss), weights {}, values {}\n",
                     overall, weights, values);
}

}  // namespace linnet
