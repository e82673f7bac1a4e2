// The persistent time loop: one kernel for every cell, precision, pass and exchange.
//
// A team of blocks runs one direction of a group of sequences. Each block owns a few cells, and
// keeps their gates' rows of the recurrent matrix in registers. The two passes mirror each other:
//
//   forward:  receive all outputs -> multiply -> cell -> send own outputs to every block
//   backward: receive partial sums -> cell -> multiply by the transpose -> send each owner its sums
#pragma once

#include "linnet/matrix/cuda/loop-exchange.cuh"

namespace linnet::cuda {

template <typename Layout>
__device__ typename Layout::Tile LoadWeights(const LoopCall& call) {
  // Padding repeats the last weights, which meet only zeros. A test for each makes far more code.
  return typename Layout::Tile([&](unsigned m, unsigned k) {
    const unsigned own = Layout::kBackward ? k : m;
    const unsigned other = Layout::kBackward ? m : k;
    const unsigned cells = call.cells;
    const unsigned gate = std::min(own / Layout::kUnits, Layout::kGateCount - 1U);
    const unsigned unit = std::min(blockIdx.x * Layout::kUnits + own % Layout::kUnits, cells - 1);
    return __ldg(call.weights + ((gate * cells + unit) * cells + std::min(other, cells - 1)));
  });
}

/// The first message is the initial outputs, or zeros. Zeros also pad all later ones.
template <typename Layout>
__device__ typename Layout::Sequence* StartSequences(const LoopCall& call, int first, int count,
                                                     int slot) {
  uint4* memory = DynamicSharedMemory();
  const int packets = count * static_cast<int>(sizeof(typename Layout::Sequence) / sizeof(uint4));
  for (int i = threadIdx.x; i < packets; i += kLoopThreads) memory[i] = {};
  auto* sequences = reinterpret_cast<typename Layout::Sequence*>(memory);
  if (!Layout::kBackward && call.has_initial_outputs) {
    __syncthreads();
    const float* initial = call.outputs + (call.rows_before[-1] + first) * call.cells;
    for (int i = threadIdx.x; i < count * call.cells; i += kLoopThreads)
      sequences[i / call.cells].inbox[slot][i % call.cells] = typename Layout::Message(initial[i]);
  }
  return sequences;
}

/// One thread's cell of one sequence. Idle threads have one too, and never run it.
template <typename Layout>
struct ThreadCell {
  using T = typename Layout::Operand;
  static constexpr int kGates = Layout::kGateCount;
  static constexpr int kUnits = Layout::kUnits;
  static constexpr int kLoaded = Layout::CellLane::kLoaded;

  // Frames come through shared memory: a fetch into registers stalls at the first copy of one.
  __device__ __forceinline__ void Fetch(unsigned step, int t) {
    if (lane.RunsAt(t))
      lane.ListFrame(t, [&](int k, const float* from) {
        CopyAhead(&own.frames[step % kFramesAhead][k][u], from);
      });
    EndCopyGroup();
  }

  __device__ __forceinline__ void Take(unsigned step) {
    AwaitAllCopyGroupsBut<kFramesAhead - 2>();
    for (int k = 0; k < kLoaded; ++k) frame[k] = own.frames[step % kFramesAhead][k][u];
  }

  __device__ __forceinline__ void Forward() {
    using Tile = typename Layout::Tile;
    float products[kGates];
    for (int k = 0; k < kGates; ++k)
      products[k] = TreeSum<Tile::kSplits>(own.sums[0] + k * kUnits + u, Tile::kRows);
    own.staged[u] = T(lane.Forward(frame, products));
  }

  __device__ __forceinline__ float PassedBack(int slot) const {
    return TreeSum<Layout::kTeam>(reinterpret_cast<const float*>(own.inbox[slot]) + u, kUnits);
  }

  __device__ __forceinline__ void Backward(int t, int slot) {
    lane.Backward(t, frame, PassedBack(slot));
    for (int k = 0; k < kGates; ++k) own.staged[k * kUnits + u] = T(lane.RecurrentDiff(k));
  }

  typename Layout::CellLane lane;
  typename Layout::Sequence& own;
  int u;
  float frame[kLoaded];
};

/// From the message in `slot` to the one that this block sends next.
template <typename Layout>
__device__ __forceinline__ void RunStep(const typename Layout::Tile& tile,
                                        typename Layout::Sequence* sequences, int count,
                                        ThreadCell<Layout>& cell, bool runs, int t, int slot) {
  using Sequence = typename Layout::Sequence;
  if constexpr (Layout::kBackward) {
    if (runs) cell.Backward(t, slot);
    __syncthreads();
    tile.Multiply(sequences, count, [](Sequence& sequence) { return sequence.staged; });
  } else {
    tile.Multiply(sequences, count, [=](Sequence& sequence) { return sequence.inbox[slot]; });
    __syncthreads();
    if (runs) cell.Forward();
  }
  __syncthreads();
}

template <typename Layout>
__device__ __forceinline__ void RunTimeLoop(const LoopLaunch& launch) {
  using Exchange =
      std::conditional_t<Layout::kCluster, ClusterExchange<Layout>, GridExchange<Layout>>;
  constexpr int kUnits = Layout::kUnits;

  const int team = launch.first_team + blockIdx.y;
  const LoopCall& call = launch.calls[team % launch.count];
  const int first = team / launch.count * launch.group;
  const int count = std::min(launch.group, call.slots - first);
  const int steps = call.lengths[first];  // The longest comes first.
  const auto time_of = [&](int step) { return Layout::kBackward ? steps - 1 - step : step; };

  const auto tile = LoadWeights<Layout>(call);
  auto* sequences = StartSequences<Layout>(call, first, count, Exchange::SlotFor(0));
  const Exchange exchange(sequences, count, launch);

  const int s = Pinned(threadIdx.x / kUnits);
  const int u = Pinned(threadIdx.x % kUnits);
  const int unit = blockIdx.x * kUnits + u;
  const bool active = s < count && unit < call.cells;
  ThreadCell<Layout> cell{
      {call, active ? first + s : 0, active ? unit : 0}, sequences[active ? s : 0], u};
  for (int step = 0; step < kFramesAhead - 1 && active; ++step) cell.Fetch(step, time_of(step));
  if (active) cell.Take(0);

  // The derivative at the initial outputs takes one more exchange.
  const bool has_initial_diff = Layout::kBackward && call.has_initial_outputs;
  const int exchanges = has_initial_diff ? steps : steps - 1;
  for (int step = 0; step < steps; ++step) {
    const int t = time_of(step);
    const bool runs = active && cell.lane.RunsAt(t);
    RunStep(tile, sequences, count, cell, runs, t, Exchange::SlotFor(step));
    if (step < exchanges) exchange.Send(step);
    // While the packets fly.
    if (runs) cell.lane.Store(t);
    if (active) {
      cell.Fetch(step + kFramesAhead - 1, time_of(step + kFramesAhead - 1));
      cell.Take(step + 1);
    }
    if (step < exchanges) exchange.Receive(step, launch);
  }
  Exchange::Finish();
  if (!active) return;
  cell.lane.StoreState();
  if constexpr (Layout::kBackward) {
    if (has_initial_diff) cell.lane.AddInitialOutputDiff(cell.PassedBack(Exchange::SlotFor(steps)));
  }
}

template <typename Layout>
__global__ void __launch_bounds__(kLoopThreads, 1)
    TimeLoop(const __grid_constant__ LoopLaunch launch) {
  // The planner knows which architectures have code here.
  if constexpr (Layout::kCluster ? kHasClusters : kHasAsyncCopies) RunTimeLoop<Layout>(launch);
}

/// Clusters and grids of kUnits x kTeam cells.
template <bool kIsCluster, int kUnits, int kTeam>
struct LoopSize {
  template <typename T, int kGates, bool kBackward>
  static LoopKernel Compiled() {
    using Layout = LoopLayout<T, kGates, kBackward, kIsCluster, kUnits, kTeam>;
    return {kIsCluster,
            kUnits,
            kTeam,
            sizeof(typename Layout::Sequence),
            reinterpret_cast<const void*>(TimeLoop<Layout>),
            [](const cudaLaunchConfig_t& config, const LoopLaunch& launch) {
              return Launch(TimeLoop<Layout>, config, launch);
            }};
  }
};

template <int kUnits, int kTeam>
using Cluster = LoopSize<true, kUnits, kTeam>;
template <int kUnits, int kTeam>
using Grid = LoopSize<false, kUnits, kTeam>;

template <typename T, typename... Sizes>
struct LoopKernels {
  static std::span<const LoopKernel> For(int gates, bool backward) {
    if (gates == 1) return backward ? Of<1, true>() : Of<1, false>();
    if (gates == 3) return backward ? Of<3, true>() : Of<3, false>();
    return backward ? Of<4, true>() : Of<4, false>();
  }

  template <int kGates, bool kBackward>
  static std::span<const LoopKernel> Of() {
    static const LoopKernel kernels[] = {Sizes::template Compiled<T, kGates, kBackward>()...};
    return kernels;
  }
};

// Small clusters come first, as more of them fit on a card. Grids serve larger layers, and cards
// without clusters.
using Fp32Loops = LoopKernels<float, Cluster<16, 16>, Cluster<20, 16>, Grid<16, 16>, Grid<20, 16>,
                              Grid<16, 32>, Grid<8, 128>>;
template <typename T>
using NarrowLoops = LoopKernels<T, Cluster<32, 8>, Cluster<40, 8>, Cluster<32, 16>, Grid<40, 8>,
                                Grid<16, 56>, Grid<8, 128>>;

}  // namespace linnet::cuda
