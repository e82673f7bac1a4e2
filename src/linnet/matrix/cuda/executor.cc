#include "linnet/matrix/cuda/executor.h"

#include <algorithm>
#include <cstdlib>

#include "linnet/matrix/cuda/check.h"

namespace linnet::cuda {
namespace {

constexpr size_t kBlasWorkspaceBytes = size_t{32} << 20;
// Making a graph costs as much as running its commands many times over.
constexpr int kSightingsForGraph = 3;
constexpr size_t kFewestForGraph = 3;
constexpr size_t kMostRemembered = 64;

bool GraphsAreOn() {
  const char* setting = std::getenv("LINNET_GPU_GRAPHS");
  return setting == nullptr || std::string_view(setting) != "0";
}

cudaDataType_t OperandType(const Gemm& gemm) {
  if (gemm.type == DataType::kDouble) return CUDA_R_64F;
  if (gemm.precision == Precision::kBf16) return CUDA_R_16BF;
  return gemm.precision == Precision::kFp16 ? CUDA_R_16F : CUDA_R_32F;
}

cublasOperation_t Flag(const Gemm::Operand& operand) {
  return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

Executor::Executor(const cudaDeviceProp& card) : planner_(card) {
  Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  Check(cublasCreate(&blas_), "start");
  Check(cublasSetStream(blas_, stream_), "take the stream");
  // With memory of its own, cuBLAS allocates none inside a graph, and its results repeat.
  void* workspace = nullptr;
  Check(cudaMalloc(&workspace, kBlasWorkspaceBytes), "allocate cuBLAS's work space");
  Check(cublasSetWorkspace(blas_, workspace, kBlasWorkspaceBytes), "take its work space");
}

void Executor::Run(const std::vector<Command>& commands) {
  if (commands.size() >= kFewestForGraph && GraphsAreOn()) {
    SeenRun& run = Remember(commands);
    if (!run.graph && ++run.sightings == kSightingsForGraph) run.graph = Record(commands);
    if (run.graph) {
      Check(cudaGraphLaunch(run.graph.get(), stream_), "start a graph");
      return;
    }
  }
  StartEach(commands);
}

Executor::SeenRun& Executor::Remember(const std::vector<Command>& commands) {
  auto run = std::ranges::find(seen_, commands, &SeenRun::commands);
  if (run == seen_.end()) {
    if (seen_.size() < kMostRemembered) seen_.emplace_back();
    run = std::prev(seen_.end());
    run->commands = commands;
    run->sightings = 0;
    run->graph = nullptr;
  }
  seen_.splice(seen_.begin(), seen_, run);
  return *run;
}

Executor::Graph Executor::Record(const std::vector<Command>& commands) {
  Check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "record a graph");
  cudaGraph_t recorded = nullptr;
  try {
    StartEach(commands);
  } catch (const Error&) {
    if (cudaStreamEndCapture(stream_, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
    cudaGetLastError();
    throw;
  }
  Check(cudaStreamEndCapture(stream_, &recorded), "record a graph");
  cudaGraphExec_t graph = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&graph, recorded, 0);
  cudaGraphDestroy(recorded);
  Check(status, "make a graph");
  return Graph(graph);
}

template <typename Call>
void Executor::Execute(const Call& call) {
  Check(Start(call, stream_), "start a kernel");
}

void Executor::StartEach(const std::vector<Command>& commands) {
  for (auto next = commands.begin(); next != commands.end();) {
    updates_.clear();
    for (; next != commands.end(); ++next) {
      const auto* update = std::get_if<RowKernel>(&*next);
      if (update == nullptr || !JoinsUpdates(updates_, *update)) break;
      updates_.push_back(update);
    }
    if (updates_.empty()) {
      std::visit([this](const auto& command) { Execute(command); }, *next++);
    } else {
      Check(StartUpdates(updates_, stream_), "start an update");
    }
  }
}

void Executor::Execute(const Transfer& transfer) {
  const auto [from, from_pitch, to, to_pitch, row_bytes, rows] = transfer;
  if (from == nullptr) {
    Check(rows == 1 ? cudaMemsetAsync(to, 0, row_bytes, stream_)
                    : cudaMemset2DAsync(to, to_pitch, 0, row_bytes, rows, stream_),
          "clear a matrix");
  } else {
    Check(rows == 1 ? cudaMemcpyAsync(to, from, row_bytes, cudaMemcpyDeviceToDevice, stream_)
                    : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows,
                                        cudaMemcpyDeviceToDevice, stream_),
          "copy a matrix");
  }
}

/// cuBLAS reads by column and so sees every matrix transposed: out^T = op(b)^T * op(a)^T.
void Executor::Execute(const Gemm& gemm) {
  const auto multiply = [&](auto alpha, auto beta, cudaDataType_t out_type,
                            cublasComputeType_t sums) {
    Check(cublasGemmEx(blas_, Flag(gemm.b), Flag(gemm.a), gemm.cols, gemm.rows, gemm.inner, &alpha,
                       gemm.b.data, OperandType(gemm), gemm.b.stride, gemm.a.data,
                       OperandType(gemm), gemm.a.stride, &beta, gemm.out, out_type, gemm.out_stride,
                       sums, CUBLAS_GEMM_DEFAULT),
          "multiply matrices");
  };
  if (gemm.type == DataType::kDouble) {
    multiply(gemm.alpha, gemm.beta, CUDA_R_64F, CUBLAS_COMPUTE_64F);
  } else {
    multiply(
        static_cast<float>(gemm.alpha), static_cast<float>(gemm.beta), CUDA_R_32F,
        gemm.precision == Precision::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }
}

}  // namespace linnet::cuda
