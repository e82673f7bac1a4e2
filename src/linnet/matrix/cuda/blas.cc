// cuBLAS reads by column and so sees every matrix transposed: out^T = op(b)^T * op(a)^T. Its A is
// therefore our b, and its B our a.
#include "linnet/matrix/cuda/blas.h"

#include <algorithm>
#include <array>
#include <span>

#include "linnet/matrix/cuda/check.h"
#include "linnet/matrix/cuda/launchers.h"
#include "linnet/matrix/gpu-refusals.h"

namespace linnet::cuda {
namespace {

constexpr size_t kWorkspaceBytes = size_t{16} << 20;

cudaDataType_t SumType(const Gemm& gemm) {
  return gemm.type == DataType::kDouble ? CUDA_R_64F : CUDA_R_32F;
}

cublasComputeType_t ComputeType(const Gemm& gemm) {
  if (gemm.type == DataType::kDouble) return CUBLAS_COMPUTE_64F;
  return gemm.precision == Precision::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasLtEpilogue_t LtEpilogueOf(const Gemm& gemm) {
  if (gemm.bias == nullptr) return gemm.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  return gemm.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
}

cublasLtMatmulDescOpaque_t Describe(const Gemm& gemm) {
  cublasLtMatmulDescOpaque_t product;
  Check(cublasLtMatmulDescInit(&product, ComputeType(gemm), SumType(gemm)), "describe a product");
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    Check(cublasLtMatmulDescSetAttribute(&product, attribute, static_cast<const void*>(&value),
                                         sizeof(value)),
          "describe a product");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, gemm.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, gemm.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, LtEpilogueOf(gemm));
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);
  return product;
}

cublasLtMatrixLayoutOpaque_t LayoutOf(const Gemm& gemm, const Gemm::Operand& matrix) {
  const cudaDataType_t narrow_type = gemm.precision == Precision::kBf16 ? CUDA_R_16BF : CUDA_R_16F;
  cublasLtMatrixLayoutOpaque_t layout;
  // The stride of a single row means nothing, but cuBLAS checks it.
  Check(cublasLtMatrixLayoutInit(&layout, matrix.narrow ? narrow_type : SumType(gemm), matrix.cols,
                                 matrix.rows, std::max<int64_t>(matrix.stride, matrix.cols)),
        "describe a matrix");
  if (gemm.batches == 1) return layout;
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    Check(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof(value)),
          "describe a matrix");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t{gemm.batches});
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_rows * matrix.stride);
  return layout;
}

/// The largest power of two, up to the 16 bytes that matter, that divides the address. So the
/// choice of kernel, and with it the result's last bits, does not depend on where a block lies.
uint32_t AlignmentOf(const void* data) {
  const auto bits = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(data)) | 16U;
  return bits & -bits;
}

cublasLtMatmulPreferenceOpaque_t LimitsOf(const Gemm& gemm) {
  cublasLtMatmulPreferenceOpaque_t limits;
  Check(cublasLtMatmulPreferenceInit(&limits), "describe a product");
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    Check(cublasLtMatmulPreferenceSetAttribute(&limits, attribute, &value, sizeof(value)),
          "describe a product");
  };
  const uint32_t out_alignment = std::min(AlignmentOf(gemm.out), AlignmentOf(gemm.bias));
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kWorkspaceBytes});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, AlignmentOf(gemm.b.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, AlignmentOf(gemm.a.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, out_alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, out_alignment);
  return limits;
}

/// On Hopper and later, algorithm 66 is wrong where it splits the depth into uneven parts (cuBLAS's
/// known issue 6580689).
bool IsKnownToFail(const cublasLtMatmulAlgo_t& algorithm, const Gemm& gemm) {
  constexpr int32_t kFaultyAlgorithm = 66;
  const auto get = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
    int32_t value = 0;
    size_t written = 0;
    Check(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof(value),
                                               &written),
          "describe a kernel");
    return value;
  };
  if (get(CUBLASLT_ALGO_CONFIG_ID) != kFaultyAlgorithm) return false;
  const int depth = gemm.a.transposed ? gemm.a.rows : gemm.a.cols;
  return depth % std::max(get(CUBLASLT_ALGO_CONFIG_SPLITK_NUM), 1) != 0;
}

}  // namespace

Blas::Blas() {
  Check(cublasLtCreate(&handle_), "start");
  Check(cudaMalloc(&workspace_, kWorkspaceBytes), "allocate cuBLAS's work space");
}

void Blas::StartOwnKernel(const Gemm& gemm, cudaStream_t stream) {
  if (!has_used_own_kernel_) {
    WorkAroundGpuRefusal("with a slow kernel for some products",
                         fmt::format("cuBLAS has no kernel for a product of {} x {} at {}",
                                     gemm.rows, gemm.cols, NameOf(gemm.precision)));
    has_used_own_kernel_ = true;
  }
  Check(StartPlainProduct(gemm, stream), "multiply matrices");
}

void Blas::Start(const Gemm& gemm, cudaStream_t stream) {
  auto product = Describe(gemm);
  auto a = LayoutOf(gemm, gemm.b);
  auto b = LayoutOf(gemm, gemm.a);
  auto out = LayoutOf(gemm, gemm.Result());
  auto limits = LimitsOf(gemm);
  constexpr int kCandidates = 8;
  std::array<cublasLtMatmulHeuristicResult_t, kCandidates> all{};
  int found = 0;
  Check(cublasLtMatmulAlgoGetHeuristic(handle_, &product, &a, &b, &out, &out, &limits, kCandidates,
                                       all.data(), &found),
        "choose a kernel");
  const auto candidates = std::span(all).first(found);
  const auto choice = std::ranges::find_if(candidates, [&](const auto& candidate) {
    return candidate.state == CUBLAS_STATUS_SUCCESS && !IsKnownToFail(candidate.algo, gemm);
  });
  if (choice == candidates.end()) {
    StartOwnKernel(gemm, stream);
    return;
  }
  const auto multiply = [&](auto alpha, auto beta) {
    Check(
        cublasLtMatmul(handle_, &product, &alpha, gemm.b.data, &a, gemm.a.data, &b, &beta, gemm.out,
                       &out, gemm.out, &out, &choice->algo, workspace_, kWorkspaceBytes, stream),
        "multiply matrices");
  };
  if (gemm.type == DataType::kDouble) {
    multiply(gemm.alpha, gemm.beta);
  } else {
    multiply(static_cast<float>(gemm.alpha), static_cast<float>(gemm.beta));
  }
}

}  // namespace linnet::cuda
