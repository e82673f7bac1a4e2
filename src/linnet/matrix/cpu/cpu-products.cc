#include "linnet/matrix/cpu/cpu-products.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "linnet/matrix/cpu/blas.h"
#include "linnet/matrix/cpu/cpu-threads.h"
#include "linnet/matrix/kernels/list.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet::cpu {
namespace {

/// Weights that overflow the cache are read in pieces, in the opposite order to the time before.
/// What was read last, and is still cached, is then read first.
void MultiplyFewRows(const GemmFormat& format, const Gemm& gemm, Range panels, Sweep sweep) {
  constexpr int kPieceBytes = 256 << 10;
  const int64_t panel_bytes =
      int64_t{gemm.Depth()} * format.panel_width * format.element_size / format.group;
  const int size = static_cast<int>(kPieceBytes / std::max<int64_t>(panel_bytes, 1)) + 1;
  const int pieces = CeilDiv(panels.end - panels.first, size);
  for (int piece = 0; piece < pieces; ++piece) {
    const int first = panels.first + (sweep == Sweep::kUp ? piece : pieces - 1 - piece) * size;
    MultiplyPart(format, gemm, {0, gemm.out.NumRows()},
                 {first, std::min(first + size, panels.end)});
  }
}

void RunOnThreads(const GemmFormat& format, const Gemm& gemm, Sweep sweep = Sweep::kAny) {
  const int rows = gemm.out.NumRows();
  const int cols = gemm.out.NumCols();
  const int panels = CeilDiv(cols, format.panel_width);
  // A few rows take about as long as one: the time goes on reading the weights.
  const int64_t most =
      int64_t{std::max(rows, 4)} * cols / format.group * gemm.Depth() / kMultiplicationsPerThread;
  // Each thread prepares the whole of the side that is not cut, so that is the smaller one.
  if (rows < cols && gemm.transpose_left == Transpose::kNo) {
    ForRanges(panels, most, [&](int first, int end) {
      if (sweep != Sweep::kAny && rows <= format.tile_rows) {
        MultiplyFewRows(format, gemm, {first, end}, sweep);
      } else {
        MultiplyPart(format, gemm, {0, rows}, {first, end});
      }
    });
  } else {
    ForRanges(rows, most,
              [&](int first, int end) { MultiplyPart(format, gemm, {first, end}, {0, panels}); });
  }
}

Gemm Unpacked(const GeneralProduct& product) {
  return {product.a,
          product.transpose_a,
          product.b,
          product.transpose_b,
          /*right_is_packed=*/false,
          product.bias,
          product.beta == 0 ? Write::kSet : Write::kAdd,
          product.out};
}

ConstMatrixView ViewLike(ConstMatrixView like, kernels::Out operand) {
  if (operand.data == nullptr) return {};
  return {static_cast<std::byte*>(operand.data),
          like.NumRows(),
          like.NumCols(),
          operand.stride,
          like.Type(),
          like.GetDevice()};
}

kernels::Out From(kernels::Out operand, int row, int col) {
  if (operand.data == nullptr) return {};
  return {static_cast<float*>(operand.data) + row * operand.stride + col, operand.stride};
}

}  // namespace

Products::Products(Target target, Encoding encoding)
    : packed_floats_(GemmFormatFor(
          target == Target::kAvx512 && !HasEncoding(target, encoding) ? Target::kAvx2 : target,
          encoding)),
      // The other encodings save only memory traffic, which an operand used once does not have.
      general_floats_(
          GemmFormatFor(target, encoding == Encoding::kBf16Dot ? encoding : Encoding::kFloat)),
      doubles_(GemmFormatFor(target, Encoding::kDouble)),
      run_kernel_(KernelRunnerFor(target)) {}

bool Products::NeedsBlas(const GeneralProduct& product) const {
  // OpenBLAS is also the better choice where our vectors are narrow.
  return product.out.Type() != DataType::kFloat || (general_floats_.lanes < 8 && !kIsRuntime) ||
         product.alpha != 1 || (product.beta != 0 && product.beta != 1);
}

void Products::MultiplyEach(const GeneralProduct& products) const {
  const auto lower = [](auto view, int64_t rows) {
    return decltype(view)(view.Data() + rows * view.Stride() * SizeOf(view.Type()), view.NumRows(),
                          view.NumCols(), view.Stride(), view.Type(), view.GetDevice());
  };
  const ProductBatch& batch = products.batch;
  const int64_t work = batch.count * products.a.Size() * products.out.NumCols();
  ForRanges(batch.count, work / kMultiplicationsPerThread, [&](int first, int end) {
    GeneralProduct one = products;
    one.batch = {};
    for (int64_t index = first; index < end; ++index) {
      one.a = lower(products.a, index * batch.a_rows);
      one.b = lower(products.b, index * batch.b_rows);
      one.out = lower(products.out, index * batch.out_rows);
      Multiply(one);
    }
  });
}

void Products::Multiply(const GeneralProduct& product) const {
  if (product.batch.count > 1) {
    MultiplyEach(product);
    return;
  }
  if (!NeedsBlas(product)) {
    RunOnThreads(general_floats_, Unpacked(product));
    return;
  }
  const int64_t work = BlasIsThreadSafe() ? product.a.Size() * product.out.NumCols() : 0;
  ForRanges(product.out.NumRows(), work / kMultiplicationsPerThread, [&](int first, int end) {
    GeneralProduct part = product;
    part.a = product.transpose_a == Transpose::kYes ? product.a.Cols(first, end - first)
                                                    : product.a.Rows(first, end - first);
    part.out = product.out.Rows(first, end - first);
    BlasMultiply(part);
  });
  if (!product.bias.Empty()) Add(product.bias, product.out);
}

bool Products::TryMultiplyAndUpdate(const GeneralProduct& product,
                                    const kernels::MomentumUpdate& update) const {
  Gemm gemm = Unpacked(product);
  if (NeedsBlas(product) || GemmShape(general_floats_, gemm.Depth(), 1).blocks > 1) return false;
  const auto take = [&](int row, int col, MatrixView tile) {
    kernels::MomentumUpdate part = update;
    part.value = From(update.value, row, col);
    part.velocity = From(update.velocity, row, col);
    part.gradient = {tile.Data(), tile.Stride()};
    run_kernel_({kernels::All::IndexOf<kernels::MomentumUpdate>(), &part, DataType::kFloat,
                 tile.NumRows(), tile.NumCols()},
                0, tile.NumRows());
  };
  const TileSink sink{take,
                      {ViewLike(gemm.out, update.value), ViewLike(gemm.out, update.velocity)}};
  gemm.sink = &sink;
  RunOnThreads(general_floats_, gemm);
  return true;
}

ConstMatrixView Products::Pack(ConstMatrixView weights, Transpose transpose,
                               MatrixBuffer& storage) const {
  const GemmFormat& format = PackedFormat(weights);
  const bool transposed = transpose == Transpose::kYes;
  const GemmShape shape(format, transposed ? weights.NumCols() : weights.NumRows(),
                        transposed ? weights.NumRows() : weights.NumCols());
  const MatrixView packed = storage.Resize(shape.blocks * shape.panels, shape.panel_words, weights);
  ForRanges(shape.panels, weights.Size() / kElementsPerThread, [&](int first, int end) {
    PackPanels(format, weights, transpose, {first, end}, packed);
  });
  return packed;
}

void Products::Multiply(const PackedProduct& product) const {
  RunOnThreads(PackedFormat(product.in),
               {product.in, Transpose::kNo, product.packed, product.transpose,
                /*right_is_packed=*/true, product.bias, product.write, product.out,
                /*sink=*/nullptr, product.epilogue},
               product.sweep);
}

bool PrefersBf16Dot(Target target) {
#ifdef __x86_64__
  if (!__builtin_cpu_is("amd")) return false;
#endif
  return HasEncoding(target, Encoding::kBf16Dot);
}

bool HasEncoding(Target target, Encoding encoding) {
  if (encoding == Encoding::kFloat || encoding == Encoding::kDouble) return true;
#ifdef __x86_64__
  if (target == Target::kAvx512) {
    if (encoding == Encoding::kInt8) return __builtin_cpu_supports("avx512vnni");
    if (encoding == Encoding::kBf16Dot) return __builtin_cpu_supports("avx512bf16");
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (encoding == Encoding::kInt8) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__wasm__)
  if (encoding == Encoding::kInt8) return true;
#endif
  return target != Target::kBaseline && encoding != Encoding::kBf16Dot;
}

}  // namespace linnet::cpu
