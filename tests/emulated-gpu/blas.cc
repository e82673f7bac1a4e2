// The calls of cuBLASLt that Linnet makes, by way of OpenBLAS in double.
#include <cblas.h>
#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>
#include <bit>
#include <cstring>

#include "counts.h"
#include "machine.h"
#include "threads.h"

namespace {

double Load(const void* values, int64_t index, cudaDataType type, bool tf32 = false) {
  if (type == CUDA_R_64F) return static_cast<const double*>(values)[index];
  if (type == CUDA_R_16F) return static_cast<float>(static_cast<const half*>(values)[index]);
  if (type == CUDA_R_16BF)
    return static_cast<float>(static_cast<const nv_bfloat16*>(values)[index]);
  const float value = static_cast<const float*>(values)[index];
  return tf32 ? std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1fffU) : value;
}

void Store(double value, void* values, int64_t index, cudaDataType type) {
  if (type == CUDA_R_64F) {
    static_cast<double*>(values)[index] = value;
  } else {
    static_cast<float*>(values)[index] = static_cast<float>(value);
  }
}

/// A matrix that is stored by column.
struct Layout {
  cudaDataType type;
  int rows;
  int cols;
  int64_t stride;
  int32_t batches = 1;
  int64_t batch_stride = 0;

  template <typename Void>
  Void* MatrixOf(int batch, Void* first) const {
    const int size = type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
    return static_cast<char*>(const_cast<void*>(static_cast<const void*>(first))) +
           batch * batch_stride * size;
  }

  std::vector<double> Dense(const void* data, bool tf32 = false) const {
    std::vector<double> values;
    for (int64_t col = 0; col < cols; ++col) {
      for (int row = 0; row < rows; ++row)
        values.push_back(Load(data, col * stride + row, type, tf32));
    }
    return values;
  }
};

struct Product {
  cublasComputeType_t sums;
  cublasOperation_t a_op = CUBLAS_OP_N;
  cublasOperation_t b_op = CUBLAS_OP_N;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;

  double Finish(double value, int row, cudaDataType type) const {
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) value += Load(bias, row, type);
    return (epilogue & CUBLASLT_EPILOGUE_RELU) != 0 ? std::max(value, 0.0) : value;
  }
};

struct Algorithm {
  int32_t id;
  int32_t splits;
};

/// The factor by which a product comes out wrong.
double ErrorOf(const Product& product, const Algorithm& algorithm, const Layout& a, const Layout& c,
               int inner) {
  using linnet::emulated::HasFault;
  const bool splits_unevenly = algorithm.id == 66 && inner % algorithm.splits != 0;
  const bool has_lone_bias = product.bias != nullptr && (c.rows == 1 || c.cols == 1);
  if (splits_unevenly || has_lone_bias || (HasFault("narrow") && a.type != c.type)) return 2;
  if (HasFault("wide") && c.rows > 200) return 2;
  static bool has_seen_six_rows = false;
  has_seen_six_rows = has_seen_six_rows || c.cols == 6;
  if (HasFault("late-products") && has_seen_six_rows) return 2;
  return HasFault("products") ? 1.01 : 1;
}

/// The stand-ins live in the bytes of cuBLASLt's opaque structures.
template <typename StandIn, typename Opaque>
StandIn& As(Opaque* opaque) {
  static_assert(sizeof(StandIn) <= sizeof(Opaque));
  return *reinterpret_cast<StandIn*>(opaque);
}

cublasStatus_t Assign(auto& field, const void* value, size_t bytes) {
  if (bytes != sizeof(field)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&field), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// cuBLAS's.
const char* cublasLtGetStatusString(cublasStatus_t /*status*/) {
  return "the emulated GPU refused";
}
cublasStatus_t cublasLtCreate(cublasLtHandle_t* /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t product, size_t /*size*/,
                                               cublasComputeType_t sums, cudaDataType_t /*type*/) {
  As<Product>(product) = {sums};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t opaque,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  auto& product = As<Product>(opaque);
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return Assign(product.a_op, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return Assign(product.b_op, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return Assign(product.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return Assign(product.bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t /*size*/,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t stride) {
  As<Layout>(layout) = {type, static_cast<int>(rows), static_cast<int>(cols), stride};
  return stride >= static_cast<int64_t>(rows) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t opaque,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  auto& layout = As<Layout>(opaque);
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return Assign(layout.batches, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return Assign(layout.batch_stride, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t /*limits*/,
                                                     size_t /*size*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*limits*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*which*/,
                                                    const void* /*value*/, size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t product, cublasLtMatrixLayout_t a,
    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t /*limits*/, int wanted, cublasLtMatmulHeuristicResult_t* results,
    int* found) {
  const cublasComputeType_t sums = As<Product>(product).sums;
  const cudaDataType type = As<Layout>(a).type;
  const bool supported = type == As<Layout>(b).type &&
                         (As<Layout>(c).type == CUDA_R_64F) == (sums == CUBLAS_COMPUTE_64F) &&
                         (sums != CUBLAS_COMPUTE_32F_FAST_TF32 || type == CUDA_R_32F);
  const bool needs_ampere = type == CUDA_R_16BF || sums == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool lacks_it = linnet::emulated::HasFault("no-products") ||
                        (linnet::emulated::HasFault("no-narrow") && type != As<Layout>(c).type) ||
                        (needs_ampere && !linnet::emulated::TheModel().IsAmpereOrLater());
  constexpr std::array kAlgorithms = {Algorithm{66, 3}, Algorithm{1, 1}};
  *found = supported && !lacks_it ? std::min<int>(wanted, kAlgorithms.size()) : 0;
  for (int index = 0; index < *found; ++index) {
    results[index].state = CUBLAS_STATUS_SUCCESS;
    As<Algorithm>(&results[index].algo) = kAlgorithms.at(index);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* opaque,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute,
                                                    void* value, size_t bytes, size_t* written) {
  const Algorithm& algorithm = As<const Algorithm>(opaque);
  const bool is_id = attribute == CUBLASLT_ALGO_CONFIG_ID;
  if ((!is_id && attribute != CUBLASLT_ALGO_CONFIG_SPLITK_NUM) || bytes != sizeof(int32_t))
    return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(value, is_id ? &algorithm.id : &algorithm.splits, *written = bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description,
                              const void* alpha, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data,
                              cublasLtMatrixLayout_t c_layout, void* d_data,
                              cublasLtMatrixLayout_t /*d_layout*/,
                              const cublasLtMatmulAlgo_t* algorithm, void* /*workspace*/,
                              size_t /*workspace_bytes*/, cudaStream_t /*stream*/) {
  const auto product = As<Product>(description);
  const auto a = As<Layout>(a_layout);
  const auto b = As<Layout>(b_layout);
  const auto c = As<Layout>(c_layout);
  const bool a_plain = product.a_op == CUBLAS_OP_N;
  const bool b_plain = product.b_op == CUBLAS_OP_N;
  const int inner = a_plain ? a.cols : a.rows;
  if ((a_plain ? a.rows : a.cols) != c.rows || (b_plain ? b.cols : b.rows) != c.cols ||
      (b_plain ? b.rows : b.cols) != inner || !linnet::emulated::CardIsCurrent())
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool tf32 = product.sums == CUBLAS_COMPUTE_32F_FAST_TF32;
  ++LinnetEmulatedCounts()->products;
  const double error = ErrorOf(product, As<const Algorithm>(algorithm), a, c, inner);
  const auto multiply = [=, alpha = error * Load(alpha, 0, c.type),
                         beta = Load(beta, 0, c.type)](int batch) {
    std::vector<double> out = c.Dense(c.MatrixOf(batch, c_data));
    cblas_dgemm(CblasColMajor, a_plain ? CblasNoTrans : CblasTrans,
                b_plain ? CblasNoTrans : CblasTrans, c.rows, c.cols, inner, alpha,
                a.Dense(a.MatrixOf(batch, a_data), tf32).data(), a.rows,
                b.Dense(b.MatrixOf(batch, b_data), tf32).data(), b.rows, beta, out.data(), c.rows);
    for (int64_t col = 0; col < c.cols; ++col) {
      for (int row = 0; row < c.rows; ++row)
        Store(product.Finish(out[col * c.rows + row], row, c.type), c.MatrixOf(batch, d_data),
              col * c.stride + row, c.type);
    }
  };
  linnet::emulated::Queue([=] {
    for (int batch = 0; batch < c.batches; ++batch) multiply(batch);
  });
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
