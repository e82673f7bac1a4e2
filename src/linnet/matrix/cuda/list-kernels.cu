// Kernels that work through a list of arrays in one launch: an optimiser's tensors, and uploads.
#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {
namespace {

constexpr int kBlockThreads = 256;
constexpr int kBlockElements = kBlockThreads * QuadTeam::kLanes;

template <typename Args, int kMost>
struct UpdateList {
  Args args[kMost];
  int sizes[kMost];
  int end_blocks[kMost];  // Each tensor's blocks follow those of the one before.
  bool quads[kMost];
  int count;
};

/// Each tensor is one long row.
template <typename Args, int kMost>
__global__ void __launch_bounds__(kBlockThreads)
    RunUpdates(const __grid_constant__ UpdateList<Args, kMost> list) {
  const int block = blockIdx.x;
  int tensor = 0;
  for (int last = list.count - 1; tensor < last;) {
    const int middle = (tensor + last) / 2;
    if (block < list.end_blocks[middle]) {
      last = middle;
    } else {
      tensor = middle + 1;
    }
  }
  const int first_block = tensor > 0 ? list.end_blocks[tensor - 1] : 0;
  const RowOwner<float> row{0, list.sizes[tensor]};
  const int rank = (block - first_block) * kBlockThreads + threadIdx.x;
  const int threads = (list.end_blocks[tensor] - first_block) * kBlockThreads;
  if (list.quads[tensor]) {
    Run(list.args[tensor], QuadTeam{row, rank, threads});
  } else {
    Run(list.args[tensor], ThreadTeam<float>{row, rank, threads});
  }
}

template <typename Args, int kMost>
cudaError_t StartList(const Updates& call, cudaStream_t stream) {
  const auto starts_aligned = [](const Access& access) {
    return reinterpret_cast<uintptr_t>(access.begin) % sizeof(Quad) == 0;
  };
  UpdateList<Args, kMost> list{};
  int blocks = 0;
  for (const RowKernel& tensor : call.tensors) {
    const int index = list.count++;
    const int size = tensor.rows * tensor.cols;
    list.args[index] = ArgsOf<Args>(tensor);
    list.sizes[index] = size;
    list.end_blocks[index] = blocks += CeilDiv(size, kBlockElements);
    list.quads[index] =
        size % QuadTeam::kLanes == 0 && std::ranges::all_of(tensor.Accesses(), starts_aligned);
  }
  return Launch(RunUpdates<Args, kMost>, blocks, kBlockThreads, stream, list);
}

template <typename Args>
cudaError_t StartUpdates(const Updates& call, cudaStream_t stream) {
  // A launch copies all its arguments, used or not.
  constexpr int kFew = 24;
  return call.tensors.size() <= kFew ? StartList<Args, kFew>(call, stream)
                                     : StartList<Args, kMostUpdates>(call, stream);
}

/// Row y of the grid takes parcel y.
__global__ void __launch_bounds__(kBlockThreads) Deliver(const __grid_constant__ Deliveries call) {
  const Deliveries::Parcel& parcel = call.parcels[blockIdx.y];
  const int threads = gridDim.x * kBlockThreads;
  for (int word = blockIdx.x * kBlockThreads + threadIdx.x; word < parcel.words; word += threads)
    parcel.to[word] = parcel.from[word];
}

}  // namespace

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

cudaError_t Start(const Updates& call, cudaStream_t stream) {
  return call.tensors.front().kernel == kernels::All::IndexOf<kernels::AdamUpdate>()
             ? StartUpdates<kernels::AdamUpdate>(call, stream)
             : StartUpdates<kernels::MomentumUpdate>(call, stream);
}

cudaError_t Start(const Deliveries& call, cudaStream_t stream) {
  constexpr int kMostBlocks = 256;
  int blocks = 1;
  for (const Deliveries::Parcel& parcel : std::span(call.parcels, call.count))
    blocks = std::clamp(CeilDiv(parcel.words, kBlockThreads), blocks, int{kMostBlocks});
  return Launch(Deliver, dim3(blocks, call.count), kBlockThreads, stream, call);
}

}  // namespace linnet::cuda
