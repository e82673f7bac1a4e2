// How the shared kernels are spread over blocks and threads.
#include <cstring>

#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {
namespace {

constexpr int kBlockThreads = 256;
constexpr int kMostColumnBlocks = 65535;  // The limit of a grid's second dimension.

template <typename Args>
Args ArgsOf(const RowKernel& call) {
  Args args;
  std::memcpy(static_cast<void*>(&args), call.args.data(), sizeof(args));
  return args;
}

template <typename Args>
struct Rows {
  Args args;
  int rows;
  int cols;
};

/// A block's x dimension runs along a row, in whole warps, and its y dimension down the rows.
template <typename Args, typename T>
__global__ void __launch_bounds__(kBlockThreads) RunRows(const __grid_constant__ Rows<Args> work) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(work.rows)) return;
  Run(work.args, ThreadTeam<T>{{static_cast<int>(row), work.cols},
                               static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x),
                               static_cast<int>(gridDim.y * blockDim.x)});
}

template <typename Args, typename T, int kCount>
__global__ void __launch_bounds__(kBlockThreads)
    RunRowsTogether(const __grid_constant__ Rows<Args> work) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(work.rows)) return;
  Run(work.args, CooperativeTeam<T, kCount>{
                     {{static_cast<int>(row), work.cols}, static_cast<int>(threadIdx.x), kCount}});
}

/// The shared kernel gives a column one thread, which is too few for a batch's rows. Here it
/// has 32.
template <typename T>
__global__ void __launch_bounds__(kWarp* kWarp)
    SumColumns(const __grid_constant__ Rows<kernels::AddColumnDots> work) {
  __shared__ T parts[kWarp][kWarp];
  const kernels::AddColumnDots& args = work.args;
  const int col = blockIdx.x * kWarp + threadIdx.x;
  const int rows = col < work.cols ? args.rows : 0;
  T sum = 0;
#pragma unroll 8
  for (int row = threadIdx.y; row < rows; row += kWarp) {
    const T b = args.b.data != nullptr ? RowOwner<T>::Row(args.b, row)[col] : 1;
    sum += RowOwner<T>::Row(args.a, row)[col] * b;
  }
  parts[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || col >= work.cols) return;
  for (int part = 1; part < kWarp; ++part) sum += parts[part][threadIdx.x];
  RowOwner<T>::Row(args.out, 0)[col] += sum;
}

template <typename Args, typename T>
cudaError_t StartRows(const RowKernel& call, cudaStream_t stream) {
  const Rows<Args> work{ArgsOf<Args>(call), call.rows, call.cols};
  if constexpr (std::is_same_v<Args, kernels::AddColumnDots>) {
    return Launch(SumColumns<T>, CeilDiv(call.cols, kWarp), dim3(kWarp, kWarp), stream, work);
  } else if constexpr (std::is_base_of_v<kernels::Cooperative, Args>) {
    // CTC's width is its number of states, which the columns do not tell.
    if (call.cols > kBlockThreads || std::is_same_v<Args, kernels::Ctc>)
      return Launch(RunRowsTogether<Args, T, kBlockThreads>, call.rows, kBlockThreads, stream,
                    work);
    constexpr int kDown = kBlockThreads / kWarp;
    return Launch(RunRowsTogether<Args, T, kWarp>, CeilDiv(call.rows, kDown), dim3(kWarp, kDown),
                  stream, work);
  } else {
    const int across = CeilDiv(std::min(call.cols, int{kBlockThreads}), kWarp) * kWarp;
    const int down = kBlockThreads / across;
    return Launch(RunRows<Args, T>,
                  dim3(CeilDiv(call.rows, down),
                       std::min(CeilDiv(call.cols, across), int{kMostColumnBlocks})),
                  dim3(across, down), stream, work);
  }
}

template <typename T, typename... Kernels>
cudaError_t StartFrom(kernels::List<Kernels...> /*list*/, const RowKernel& call,
                      cudaStream_t stream) {
  static constexpr cudaError_t (*kTable[])(const RowKernel&,
                                           cudaStream_t) = {&StartRows<Kernels, T>...};
  return kTable[call.kernel](call, stream);
}

template <typename Args>
struct Updates {
  Args args[kMostUpdates];
  int sizes[kMostUpdates];
};

/// Each tensor is one long row.
template <typename Args>
__global__ void __launch_bounds__(kBlockThreads)
    RunUpdates(const __grid_constant__ Updates<Args> work) {
  Run(work.args[blockIdx.y],
      ThreadTeam<float>{{0, work.sizes[blockIdx.y]},
                        static_cast<int>(blockIdx.x * kBlockThreads + threadIdx.x),
                        static_cast<int>(gridDim.x * kBlockThreads)});
}

template <typename Args>
cudaError_t StartUpdatesOf(std::span<const RowKernel* const> updates, cudaStream_t stream) {
  constexpr int kMostBlocks = 512;
  Updates<Args> work{};
  int blocks = 1;
  for (int index = 0; const RowKernel* update : updates) {
    work.args[index] = ArgsOf<Args>(*update);
    work.sizes[index] = update->rows * update->cols;
    blocks = std::clamp(CeilDiv(work.sizes[index++], kBlockThreads), blocks, int{kMostBlocks});
  }
  return Launch(RunUpdates<Args>, dim3(blocks, updates.size()), kBlockThreads, stream, work);
}

/// The tensor that an optimiser's step changes, if the step is on dense floats, and otherwise null.
const void* UpdatedTensor(const RowKernel& call) {
  if (call.type != DataType::kFloat || int64_t{call.rows} * call.cols > 1 << 30) return nullptr;
  const auto dense = [&](auto... operands) {
    return ((operands.data == nullptr || operands.stride == call.cols) && ...);
  };
  if (call.kernel == kernels::All::IndexOf<kernels::AdamUpdate>()) {
    const auto args = ArgsOf<kernels::AdamUpdate>(call);
    if (dense(args.value, args.mean, args.square, args.gradient)) return args.value.data;
  } else if (call.kernel == kernels::All::IndexOf<kernels::MomentumUpdate>()) {
    const auto args = ArgsOf<kernels::MomentumUpdate>(call);
    if (dense(args.value, args.velocity, args.gradient)) return args.value.data;
  }
  return nullptr;
}

}  // namespace

cudaError_t Start(const RowKernel& call, cudaStream_t stream) {
  return call.type == DataType::kFloat ? StartFrom<float>(kernels::All(), call, stream)
                                       : StartFrom<double>(kernels::All(), call, stream);
}

bool JoinsUpdates(std::span<const RowKernel* const> updates, const RowKernel& next) {
  const void* tensor = UpdatedTensor(next);
  return tensor != nullptr && updates.size() < kMostUpdates &&
         std::ranges::all_of(
             updates,
             [&](const RowKernel* update) {
               return update->kernel == next.kernel && UpdatedTensor(*update) != tensor;
             });
}

cudaError_t StartUpdates(std::span<const RowKernel* const> updates, cudaStream_t stream) {
  if (updates.size() == 1) return Start(*updates[0], stream);
  return updates[0]->kernel == kernels::All::IndexOf<kernels::AdamUpdate>()
             ? StartUpdatesOf<kernels::AdamUpdate>(updates, stream)
             : StartUpdatesOf<kernels::MomentumUpdate>(updates, stream);
}

cudaError_t LoadKernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes,
                               reinterpret_cast<const void*>(RunRows<kernels::GatherRows, float>));
}

}  // namespace linnet::cuda
