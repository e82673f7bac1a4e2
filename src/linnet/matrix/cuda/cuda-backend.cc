// The CUDA module: liblinnet opens it on first use, and calls LinnetOpenCuda.
#include <cublas_v2.h>

#include <cstdlib>
#include <mutex>

#include "linnet/base/text.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/caching-allocator.h"
#include "linnet/matrix/cuda/cuda-kernels.h"
#include "linnet/matrix/ops.h"

namespace linnet::cuda {
namespace {

void Check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report it again.
  throw Error("CUDA failed to {}: {}", action, cudaGetErrorString(status));
}

void Check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error("cuBLAS failed to {}: {}", action, cublasGetStatusString(status));
}

std::byte* TryMalloc(int64_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  Check(status, "allocate memory");
  return static_cast<std::byte*>(memory);
}

size_t FreeMemory() {
  size_t available = 0;
  size_t total = 0;
  Check(cudaMemGetInfo(&available, &total), "measure the free memory");
  return available;
}

size_t RowBytes(ConstMatrixView view) {
  return static_cast<size_t>(view.NumCols()) * SizeOf(view.Type());
}
size_t Pitch(ConstMatrixView view) { return view.Stride() * SizeOf(view.Type()); }

cublasOperation_t Flag(Transpose transpose) {
  return transpose == Transpose::kYes ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/// cuBLAS reads by column and so sees every matrix transposed: out^T = op(b)^T * op(a)^T.
template <typename T>
void Gemm(auto gemm, cublasHandle_t blas, const GeneralProduct& p) {
  const auto alpha = static_cast<T>(p.alpha);
  const auto beta = static_cast<T>(p.beta);
  const int inner = p.transpose_a == Transpose::kYes ? p.a.NumRows() : p.a.NumCols();
  Check(gemm(blas, Flag(p.transpose_b), Flag(p.transpose_a), p.out.NumCols(), p.out.NumRows(),
             inner, &alpha, reinterpret_cast<const T*>(p.b.Data()), static_cast<int>(p.b.Stride()),
             reinterpret_cast<const T*>(p.a.Data()), static_cast<int>(p.a.Stride()), &beta,
             reinterpret_cast<T*>(p.out.Data()), static_cast<int>(p.out.Stride())),
        "multiply matrices");
}

/// All work goes on one stream, in the order of the calls, whichever thread makes them.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) : index_(index) {
    Activate();
    Check(LoadKernels(), "load Linnet's kernels (configure with --cuda-arch for this card)");
    cudaDeviceProp properties{};
    Check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
    name_ = fmt::format("cuda:{} ({})", index, static_cast<const char*>(properties.name));
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
    Check(cublasCreate(&blas_), "start");
    Check(cublasSetStream(blas_, stream_), "take the stream");
  }

  std::string Name() const override { return name_; }
  bool IsGpu() const override { return true; }
  Backend* AtPrecision(Precision precision) override {
    return precision == Precision::kFp32 ? this : nullptr;
  }

  std::byte* Allocate(int64_t bytes) override {
    Activate();
    std::byte* memory = allocator_.Allocate(bytes);
    if (memory == nullptr) {
      throw Error(
          "out of GPU memory: a matrix needs {} MB, and {} MB are free; use smaller batches",
          bytes >> 20, FreeMemory() >> 20);
    }
    return memory;
  }

  void Free(std::byte* memory, int64_t bytes) noexcept override { allocator_.Free(memory, bytes); }

  void Copy(ConstMatrixView from, MatrixView to) override {
    Activate();
    // CUDA takes its own copy of pageable memory before it returns, so an upload needs no wait.
    if (from.IsDense() && to.IsDense()) {
      Check(cudaMemcpyAsync(to.Data(), from.Data(), RowBytes(to) * to.NumRows(), cudaMemcpyDefault,
                            stream_),
            "copy a matrix");
    } else {
      Check(cudaMemcpy2DAsync(to.Data(), Pitch(to), from.Data(), Pitch(from), RowBytes(to),
                              to.NumRows(), cudaMemcpyDefault, stream_),
            "copy a matrix");
    }
    if (!to.GetDevice().IsGpu()) Check(cudaStreamSynchronize(stream_), "finish its work");
  }

  void SetZero(MatrixView out) override {
    Activate();
    Check(out.IsDense()
              ? cudaMemsetAsync(out.Data(), 0, RowBytes(out) * out.NumRows(), stream_)
              : cudaMemset2DAsync(out.Data(), Pitch(out), 0, RowBytes(out), out.NumRows(), stream_),
          "clear a matrix");
  }

  void Synchronize() noexcept override { cudaStreamSynchronize(stream_); }

  void Run(const KernelCall& call) override {
    Activate();
    Check(LaunchKernel(call, stream_), "start a kernel");
  }

  void Multiply(const GeneralProduct& product) override {
    Activate();
    if (const std::scoped_lock lock(blas_mutex_); product.out.Type() == DataType::kFloat) {
      Gemm<float>(cublasSgemm, blas_, product);
    } else {
      Gemm<double>(cublasDgemm, blas_, product);
    }
    if (!product.bias.Empty()) Add(product.bias, product.out);
  }

  ConstMatrixView Pack(ConstMatrixView weights, Transpose /*transpose*/,
                       MatrixBuffer& /*storage*/) override {
    return weights;
  }

  void Multiply(const PackedProduct& product) override {
    Multiply(GeneralProduct{1, product.in, Transpose::kNo, product.packed, product.transpose,
                            product.write == Write::kAdd ? 1.0 : 0.0, product.out, product.bias});
  }

  void RunTasks(int count, FunctionRef<void(int)> task) override {
    for (int index = 0; index < count; ++index) task(index);
  }

 private:
  /// The current GPU is a setting of each thread.
  void Activate() const { Check(cudaSetDevice(index_), "select the GPU"); }

  int index_;
  std::string name_;
  cudaStream_t stream_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  std::mutex blas_mutex_;
  CachingAllocator allocator_{TryMalloc, [](std::byte* memory) { cudaFree(memory); }};
};

/// The GPU with the most free memory, or -1 if other processes hold them all exclusively.
int ChooseGpu() {
  int count = 0;
  Check(cudaGetDeviceCount(&count), "list the GPUs");
  // The ranks of one job start together, and would all see the same GPU as the emptiest.
  const char* rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (rank != nullptr && count > 0) return ParseNumber<int>(rank).value_or(0) % count;
  int best = -1;
  size_t most = 0;
  for (int index = 0; index < count; ++index) {
    const cudaError_t status = cudaSetDevice(index);
    if (status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      continue;
    }
    Check(status, "select a GPU");
    if (const size_t available = FreeMemory(); available > most) {
      best = index;
      most = available;
    }
  }
  return best;
}

}  // namespace
}  // namespace linnet::cuda

extern "C" linnet::Backend* LinnetOpenCuda() {
  const int index = linnet::cuda::ChooseGpu();
  // Never destroyed: a static matrix may outlive any other owner.
  return index >= 0 ? new linnet::cuda::CudaBackend(index) : nullptr;
}
