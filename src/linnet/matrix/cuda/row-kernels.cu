// How the shared kernels are spread over blocks and threads.
#include "linnet/matrix/cuda/row-reductions.cuh"
#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {
namespace {

constexpr int kBlockThreads = 256;
constexpr int kMostColumnBlocks = 65535;  // The limit of a grid's second dimension.

/// Does nothing, so that what follows it is all there is.
struct OnlyNarrow {};
LINNET_KERNEL void Run(OnlyNarrow /*args*/, auto /*team*/) {}

template <typename Args, typename... Kernels>
constexpr bool kIsOneOf = (std::is_same_v<Args, Kernels> || ...);
template <typename Args>
constexpr bool kIsPointwise = false;
template <kernels::Function kFunction>
constexpr bool kIsPointwise<kernels::Pointwise<kFunction>> = true;

/// The kernels that reach all their columns through Over, and are worth compiling twice.
template <typename Args>
constexpr bool kTakesQuads =
    kIsPointwise<Args> ||
    kIsOneOf<Args, OnlyNarrow, kernels::GatherRows, kernels::ShiftFrames, kernels::Softmax,
             kernels::RowDots, kernels::ActivationForward, kernels::ActivationBackward,
             kernels::Normalize, kernels::NormalizeBackward, kernels::GatherWindows>;

/// The kernels in which a thread writes only its own columns of its own row.
template <typename Args>
constexpr bool kCanNarrow =
    kIsPointwise<Args> ||
    kIsOneOf<Args, OnlyNarrow, kernels::GatherRows, kernels::Dropout, kernels::CrossEntropy,
             kernels::ActivationForward, kernels::ActivationBackward, kernels::MaskedSoftmax,
             kernels::SoftmaxBackward>;

template <typename Args>
struct Rows {
  Args args;
  int rows;
  int cols;
  Narrow then_narrow;
};

/// What the thread has just written is still in the cache.
template <typename Args, typename Team>
LINNET_KERNEL void RunAndNarrow(const Rows<Args>& work, Team team) {
  Run(work.args, team);
  if constexpr (kCanNarrow<Args> && std::is_same_v<typename Team::Scalar, float>) {
    const Narrow& narrow = work.then_narrow;
    if (narrow.in == nullptr) return;
    if constexpr (std::is_base_of_v<kernels::Cooperative, Args>) team.Sync();
    const float* in = narrow.in + team.row * narrow.in_stride;
    const int64_t first = team.row * narrow.out_stride;
    for (const auto at : team.Over(team.cols)) {
      if (narrow.precision == Precision::kFp16) {
        at.Store(at.Load(in), static_cast<half*>(narrow.out) + first);
      } else {
        at.Store(at.Load(in), static_cast<nv_bfloat16*>(narrow.out) + first);
      }
    }
  }
}

/// A block's x dimension runs along a row, and its y dimension down the rows.
template <typename Args, typename Team>
__global__ void __launch_bounds__(kBlockThreads) RunRows(const __grid_constant__ Rows<Args> work) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(work.rows)) return;
  RunAndNarrow(work, Team{{static_cast<int>(row), work.cols},
                          static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x),
                          static_cast<int>(gridDim.y * blockDim.x)});
}

template <typename Args, typename Team, int kCount>
__global__ void __launch_bounds__(kBlockThreads)
    RunRowsTogether(const __grid_constant__ Rows<Args> work) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(work.rows)) return;
  RunAndNarrow(work,
               CooperativeTeam<Team, kCount>{
                   {{static_cast<int>(row), work.cols}, static_cast<int>(threadIdx.x), kCount}});
}

template <typename Team, typename Args>
cudaError_t StartTeams(const Rows<Args>& work, cudaStream_t stream) {
  const int pieces = work.cols / Team::kLanes;
  if constexpr (std::is_base_of_v<kernels::Cooperative, Args>) {
    // CTC's width is its number of states, which the columns do not tell.
    if (pieces > kBlockThreads || std::is_same_v<Args, kernels::Ctc>)
      return Launch(RunRowsTogether<Args, Team, kBlockThreads>, work.rows, kBlockThreads, stream,
                    work);
    constexpr int kDown = kBlockThreads / kWarp;
    return Launch(RunRowsTogether<Args, Team, kWarp>, CeilDiv(work.rows, kDown), dim3(kWarp, kDown),
                  stream, work);
  } else {
    const int blocks_across = std::min(CeilDiv(pieces, kBlockThreads), int{kMostColumnBlocks});
    const int across = std::min(CeilDiv(pieces, blocks_across), int{kBlockThreads});
    const int down = kBlockThreads / across;
    return Launch(RunRows<Args, Team>, dim3(CeilDiv(work.rows, down), blocks_across),
                  dim3(across, down), stream, work);
  }
}

bool FitsQuads(const RowKernel& call) {
  return call.cols % QuadTeam::kLanes == 0 && call.access_count > 0 &&
         std::ranges::all_of(call.Accesses(), &Access::aligned);
}

template <typename Args, typename T>
cudaError_t StartRows(const RowKernel& call, cudaStream_t stream) {
  if constexpr (kIsOneOf<Args, kernels::AddColumnDots, kernels::FilterGradient,
                         kernels::ReduceSequences, kernels::PoolSequences>) {
    return StartStrips<Args, T>(call, stream);
  } else {
    const Rows<Args> work{ArgsOf<Args>(call), call.rows, call.cols, call.then_narrow};
    if constexpr (kTakesQuads<Args> && std::is_same_v<T, float>) {
      if (FitsQuads(call)) return StartTeams<QuadTeam>(work, stream);
    }
    return StartTeams<ThreadTeam<T>>(work, stream);
  }
}

template <typename T, typename... Kernels>
cudaError_t StartFrom(kernels::List<Kernels...> /*list*/, const RowKernel& call,
                      cudaStream_t stream) {
  static constexpr cudaError_t (*kTable[])(const RowKernel&,
                                           cudaStream_t) = {&StartRows<Kernels, T>...};
  return kTable[call.kernel](call, stream);
}

template <typename... Kernels>
bool CanNarrow(kernels::List<Kernels...> /*list*/, int kernel) {
  static constexpr bool kTable[] = {kCanNarrow<Kernels>...};
  return kTable[kernel];
}

}  // namespace

cudaError_t Start(const RowKernel& call, cudaStream_t stream) {
  return call.type == DataType::kFloat ? StartFrom<float>(kernels::All(), call, stream)
                                       : StartFrom<double>(kernels::All(), call, stream);
}

cudaError_t Start(const Narrow& call, cudaStream_t stream) {
  const Rows<OnlyNarrow> work{{}, call.rows, call.cols, call};
  const bool quads = reinterpret_cast<uintptr_t>(call.in) % sizeof(Quad) == 0 &&
                     call.in_stride % QuadTeam::kLanes == 0 && call.cols % QuadTeam::kLanes == 0;
  return quads ? StartTeams<QuadTeam>(work, stream) : StartTeams<ThreadTeam<float>>(work, stream);
}

bool CanNarrowItsOutput(const RowKernel& call) {
  return call.type == DataType::kFloat && CanNarrow(kernels::All(), call.kernel);
}

cudaError_t LoadKernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes,
                               reinterpret_cast<const void*>(RunRows<OnlyNarrow, QuadTeam>));
}

}  // namespace linnet::cuda
