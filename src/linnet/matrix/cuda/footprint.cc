#include "linnet/matrix/cuda/footprint.h"

#include <algorithm>

#include "linnet/matrix/cuda/launchers.h"

namespace linnet::cuda {
namespace {

constexpr bool kRead = false;
constexpr bool kWrite = true;

Access Everything() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compared.
  return {nullptr, reinterpret_cast<const std::byte*>(UINTPTR_MAX), kWrite, false};
}

Footprint Of(const RowKernel& call) {
  if (call.access_count == 0) return {Everything()};
  Footprint footprint(call.Accesses().begin(), call.Accesses().end());
  const Narrow& narrow = call.then_narrow;
  footprint.push_back(RowsAt(narrow.out, narrow.out_stride, narrow.rows, narrow.cols, 2, kWrite));
  return footprint;
}

Footprint Of(const Updates& updates) {
  Footprint footprint;
  for (const RowKernel& tensor : updates.tensors)
    std::ranges::copy(Of(tensor), std::back_inserter(footprint));
  return footprint;
}

Footprint Of(const Transfer& call) {
  const auto rows_at = [&](const void* data, size_t pitch, bool writes) {
    return RowsAt(data, static_cast<int64_t>(pitch), call.rows,
                  static_cast<int64_t>(call.row_bytes), 1, writes);
  };
  return {rows_at(call.from, call.from_pitch, kRead), rows_at(call.to, call.to_pitch, kWrite)};
}

Footprint Of(const Narrow& call) {
  return {RowsAt(call.in, call.in_stride, call.rows, call.cols, sizeof(float), kRead),
          RowsAt(call.out, call.out_stride, call.rows, call.cols, 2, kWrite)};
}

Footprint Of(const Gemm& gemm) {
  const int size = SizeOf(gemm.type);
  const auto use = [&](const Gemm::Operand& operand, bool writes) {
    return RowsAt(operand.data, operand.stride, gemm.AllRows(operand), operand.cols,
                  operand.narrow ? 2 : size, writes);
  };
  return {use(gemm.a, kRead), use(gemm.b, kRead), use(gemm.Result(), kWrite),
          RowsAt(gemm.bias, 0, 1, gemm.cols, size, kRead)};
}

Footprint Of(const FewRowsProduct& call) {
  constexpr int kSize = sizeof(float);
  return {RowsAt(call.in, call.in_stride, call.rows, call.inner, kSize, kRead),
          RowsAt(call.weights, call.weights_stride, call.cols, call.inner, kSize, kRead),
          RowsAt(call.bias, 0, 1, call.cols, kSize, kRead),
          RowsAt(call.out, call.out_stride, call.rows, call.cols, kSize, kWrite)};
}

/// A stream's layers follow each other anyway.
Footprint Of(const FrameCall& /*call*/) { return {Everything()}; }

void AddLoop(const LoopCall& call, Footprint& footprint) {
  const int gates = call.cell.NumGates();
  const auto add = [&](const float* first, int64_t rows, bool writes) {
    footprint.push_back(RowsAt(first, 0, 1, rows * call.cells, sizeof(float), writes));
  };
  const auto add_history = [&](const float* steps, bool has_initial, int rows, bool writes) {
    const int64_t initial = has_initial && steps != nullptr ? call.initial_rows : 0;
    add(steps - initial * call.cells, initial + rows, writes);
  };
  // The lengths follow the table of steps.
  footprint.push_back(
      RowsAt(call.rows_before - 1, 0, 1, 1 + call.steps + call.slots, sizeof(int32_t), kRead));
  add(call.weights, int64_t{gates} * call.cells, kRead);
  add(call.bias, gates, kRead);
  add(call.peepholes, 3, kRead);
  add(call.gates, int64_t{gates} * call.rows, !call.backward);
  add_history(call.outputs, call.has_initial_outputs, call.rows, !call.backward);
  add_history(call.states, /*has_initial=*/true, call.keep ? call.rows : 0, !call.backward);
  add(call.gates_diff, int64_t{gates} * call.rows, kWrite);
  add(call.recurrent_diff, int64_t{gates} * call.rows, kWrite);
  add_history(call.outputs_diff, call.has_initial_outputs, call.rows, kWrite);
  add(call.states_diff, call.initial_rows, kWrite);
}

Footprint Of(const Loops& loops) {
  Footprint footprint;
  for (const LoopCall& call : std::span(loops.calls).first(loops.count)) AddLoop(call, footprint);
  return footprint;
}

}  // namespace

Access RowsAt(const void* data, int64_t stride, int rows, int64_t cols, int size, bool writes) {
  if (data == nullptr) return {};
  const auto* begin = static_cast<const std::byte*>(data);
  return {begin, begin + ((rows - 1) * stride + cols) * size, writes, false};
}

Footprint FootprintOf(const Command& command) {
  return std::visit([](const auto& call) { return Of(call); }, command);
}

bool Conflict(const Footprint& footprint, const Access& access) {
  return std::ranges::any_of(footprint, [&](const Access& own) {
    return (own.writes || access.writes) && own.Overlaps(access);
  });
}

}  // namespace linnet::cuda
