#pragma once

#include "linnet/matrix/cuda/footprint.h"

namespace linnet::cuda {

/// Turns a run of commands into the launches that do its work.
///
/// A product at bf16 or fp16 needs its operands rounded. Each is rounded once, for all the products
/// that read it before it changes, and if possible by the kernel that wrote it. When those copies
/// have filled their budget, they are dropped and their memory is used again. An optimiser's steps
/// become one launch.
class RunPlan {
 public:
  /// The copies take more than the budget only for a product that needs more by itself.
  explicit RunPlan(int64_t budget_bytes) : budget_bytes_(budget_bytes) {}

  /// The launches are good only if `scratch` has ScratchBytes(). It is free again after them.
  void Make(const std::vector<Command>& commands, std::byte* scratch);

  std::vector<Command>& Launches() { return launches_; }
  int64_t ScratchBytes() const { return scratch_bytes_; }

 private:
  /// The 16-bit copy of a matrix.
  struct Twin {
    Narrow rounding;
    Access source;
    bool current;
  };

  void Add(const Command& command);
  bool TryJoinUpdates(const RowKernel& next);
  void MakeRoomFor(const Gemm& gemm);
  void UseTwin(const Gemm& gemm, Gemm::Operand& operand);
  Twin& TwinOf(const Gemm& gemm, const Gemm::Operand& operand);
  bool TryRoundInWriter(const Twin& twin);

  int64_t budget_bytes_;
  std::vector<Command> launches_;
  std::vector<Footprint> footprints_;  // Of the launches, if the run needs twins.
  std::vector<Twin> twins_;
  std::vector<const void*> updated_;  // By the last launch, if that is an Updates.
  bool needs_twins_ = false;
  uintptr_t scratch_ = 0;
  int64_t scratch_bytes_ = 0;
  int64_t scratch_used_ = 0;             // By the present twins.
  int64_t first_launch_with_twins_ = 0;  // Those before it use the scratch for earlier ones.
};

/// Rows start at multiples of 16 bytes, as the tensor cores want.
constexpr int NarrowStride(int cols) { return (cols + 7) / 8 * 8; }

}  // namespace linnet::cuda
