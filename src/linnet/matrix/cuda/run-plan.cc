#include "linnet/matrix/cuda/run-plan.h"

#include <algorithm>

#include "linnet/matrix/cuda/launchers.h"

namespace linnet::cuda {
namespace {

int64_t TwinBytes(const Gemm& gemm, const Gemm::Operand& operand) {
  constexpr int64_t kAlignment = 256;
  if (operand.narrow) return 0;
  const int64_t bytes = int64_t{2} * NarrowStride(operand.cols) * gemm.AllRows(operand);
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

void RunPlan::Make(const std::vector<Command>& commands, std::byte* scratch) {
  launches_.clear();
  footprints_.clear();
  twins_.clear();
  scratch_ = reinterpret_cast<uintptr_t>(scratch);
  scratch_bytes_ = scratch_used_ = 0;
  first_launch_with_twins_ = 0;
  needs_twins_ = std::ranges::any_of(commands, [](const Command& command) {
    const auto* gemm = std::get_if<Gemm>(&command);
    return gemm != nullptr && gemm->WantsNarrowOperands();
  });
  for (const Command& command : commands) {
    const auto* gemm = std::get_if<Gemm>(&command);
    if (gemm == nullptr || !gemm->WantsNarrowOperands()) {
      Add(command);
      continue;
    }
    MakeRoomFor(*gemm);
    Gemm narrowed = *gemm;
    UseTwin(*gemm, narrowed.a);
    UseTwin(*gemm, narrowed.b);
    Add(narrowed);
  }
}

void RunPlan::Add(const Command& command) {
  const auto* kernel = std::get_if<RowKernel>(&command);
  if (kernel == nullptr || !TryJoinUpdates(*kernel)) launches_.push_back(command);
  if (!needs_twins_) return;
  const Footprint footprint = FootprintOf(command);
  footprints_.resize(launches_.size());
  footprints_.back().insert(footprints_.back().end(), footprint.begin(), footprint.end());
  for (Twin& twin : twins_) twin.current = twin.current && !Conflict(footprint, twin.source);
}

bool RunPlan::TryJoinUpdates(const RowKernel& next) {
  const void* tensor = UpdatedTensor(next);
  if (tensor == nullptr) return false;
  auto* last = launches_.empty() ? nullptr : std::get_if<Updates>(&launches_.back());
  if (last == nullptr || last->tensors.size() == kMostUpdates ||
      last->tensors.front().kernel != next.kernel || std::ranges::count(updated_, tensor) > 0) {
    last = &std::get<Updates>(launches_.emplace_back(Updates()));
    updated_.clear();
  }
  last->tensors.push_back(next);
  updated_.push_back(tensor);
  return true;
}

void RunPlan::MakeRoomFor(const Gemm& gemm) {
  if (scratch_used_ + TwinBytes(gemm, gemm.a) + TwinBytes(gemm, gemm.b) <= budget_bytes_) return;
  twins_.clear();
  scratch_used_ = 0;
  // The memory is in use up to the last product, but the kernels since then may round into it.
  const auto is_product = [](const Command& each) { return std::holds_alternative<Gemm>(each); };
  first_launch_with_twins_ =
      launches_.rend() - std::find_if(launches_.rbegin(), launches_.rend(), is_product);
}

void RunPlan::UseTwin(const Gemm& gemm, Gemm::Operand& operand) {
  if (operand.narrow) return;
  Twin& twin = TwinOf(gemm, operand);
  if (!twin.current && !TryRoundInWriter(twin)) Add(twin.rounding);
  twin.current = true;
  operand.data = twin.rounding.out;
  operand.stride = twin.rounding.out_stride;
  operand.narrow = true;
}

RunPlan::Twin& RunPlan::TwinOf(const Gemm& gemm, const Gemm::Operand& operand) {
  Narrow rounding{.precision = gemm.precision,
                  .in = static_cast<const float*>(operand.data),
                  .in_stride = operand.stride,
                  .out_stride = NarrowStride(operand.cols),
                  .rows = gemm.AllRows(operand),
                  .cols = operand.cols};
  for (Twin& twin : twins_) {
    rounding.out = twin.rounding.out;
    if (twin.rounding == rounding) return twin;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the scratch, which then grows.
  rounding.out = reinterpret_cast<void*>(scratch_ + scratch_used_);
  scratch_used_ += TwinBytes(gemm, operand);
  scratch_bytes_ = std::max(scratch_bytes_, scratch_used_);
  const Access source = RowsAt(operand.data, operand.stride, rounding.rows, operand.cols,
                               sizeof(float), /*writes=*/false);
  return twins_.emplace_back(Twin{rounding, source, /*current=*/false});
}

bool RunPlan::TryRoundInWriter(const Twin& twin) {
  auto index = std::ssize(launches_) - 1;
  while (index >= 0 && !Conflict(footprints_[index], twin.source)) --index;
  auto* writer =
      index >= first_launch_with_twins_ ? std::get_if<RowKernel>(&launches_[index]) : nullptr;
  if (writer == nullptr || !CanNarrowItsOutput(*writer) || writer->then_narrow.in != nullptr ||
      writer->rows != twin.rounding.rows || writer->cols != twin.rounding.cols)
    return false;
  const bool writes_just_this = std::ranges::any_of(writer->Accesses(), [&](const Access& access) {
    return access.writes && access.begin == twin.source.begin && access.end == twin.source.end;
  });
  if (writes_just_this) writer->then_narrow = twin.rounding;
  return writes_just_this;
}

}  // namespace linnet::cuda
