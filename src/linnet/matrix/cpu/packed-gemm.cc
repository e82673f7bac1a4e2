// Highway includes this file again for each target.
#include "linnet/matrix/cpu/packed-gemm.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linnet/matrix/cpu/packed-gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linnet::cpu::HWY_NAMESPACE {
namespace {

#include "linnet/matrix/cpu/simd-inl.h"

// A tile's sums, one row of a panel and one input must all fit in the registers.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kTileRows = kHas32Registers ? 6 : 4;
constexpr int kPanelVectors = kHas32Registers ? 4 : 3;
// The inputs of a block of rows and one panel's share of this depth stay in the L2 cache.
constexpr int kBlockDepth = 512;
constexpr int kBlockRows = 192;

template <typename T>
constexpr int kPanelWidth = kPanelVectors * Simd<T>::kLanes;

constexpr int CeilDiv(int a, int b) { return (a + b - 1) / b; }

template <typename T>
struct Tile {
  const T* in;
  int64_t in_stride;
  const T* panel;
  int depth;
  const T* start;  // What the sums start from, or null for zero.
  int64_t start_stride;
  T* out;
  int64_t out_stride;
  int cols;
};

template <typename T, int kRows, int kVectors>
void MultiplyTile(const Tile<T>& tile) {
  using V = Simd<T>;
  V sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int col = v * V::kLanes;
      sums[r][v] = tile.start == nullptr
                       ? V(0)
                       : LoadUpTo(tile.start + r * tile.start_stride + col, tile.cols - col);
    }
  }
  const T* panel = tile.panel;
  for (int k = 0; k < tile.depth; ++k, panel += kVectors * V::kLanes) {
    V weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) weights[v] = LoadUpTo(panel + v * V::kLanes, V::kLanes);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const V in(tile.in[r * tile.in_stride + k]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = MulAdd(in, weights[v], sums[r][v]);
    }
  }
  T* const out = tile.out;
  const int64_t out_stride = tile.out_stride;
  const int cols = tile.cols;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      StoreUpTo(sums[r][v], out + r * out_stride + v * V::kLanes, cols - v * V::kLanes);
    }
  }
}

template <typename T, int... kIndex>
void MultiplyAnyTile(const Tile<T>& tile, int rows, int vectors,
                     std::integer_sequence<int, kIndex...> /*sizes*/) {
  static constexpr void (*kTiles[])(const Tile<T>&) = {
      &MultiplyTile<T, kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>...};
  kTiles[(rows - 1) * kPanelVectors + vectors - 1](tile);
}

template <typename T, typename Byte>
auto* ElementAt(BasicView<Byte> view, int row, int col) {
  using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
  return reinterpret_cast<Element*>(view.Data()) + row * view.Stride() + col;
}

/// One panel's columns of rows [row, end_row), over the inputs from `k`.
template <typename T>
void MultiplyBlock(const PackedProduct& product, int panel, int row, int end_row, int k,
                   int depth) {
  const int col = panel * kPanelWidth<T>;
  const int cols = std::min(kPanelWidth<T>, product.out.NumCols() - col);
  const int vectors = CeilDiv(cols, Simd<T>::kLanes);
  Tile<T> tile{.in_stride = product.in.Stride(),
               .panel = ElementAt<T>(product.packed, panel, k * vectors * Simd<T>::kLanes),
               .depth = depth,
               .out_stride = product.out.Stride(),
               .cols = cols};
  // Tiles of even height: a short one could not hide the latency of its sums.
  for (int tiles = CeilDiv(end_row - row, kTileRows); tiles > 0; --tiles) {
    const int rows = CeilDiv(end_row - row, tiles);
    tile.in = ElementAt<T>(product.in, row, k);
    tile.out = ElementAt<T>(product.out, row, col);
    if (k > 0 || product.write == Write::kAdd) {
      tile.start = tile.out;
      tile.start_stride = tile.out_stride;
    } else if (!product.bias.Empty()) {
      tile.start = ElementAt<T>(product.bias, 0, col);
    }
    MultiplyAnyTile(tile, rows, vectors,
                    std::make_integer_sequence<int, kTileRows * kPanelVectors>());
    row += rows;
  }
}

template <typename T>
void Multiply(const PackedProduct& product, int first, int end) {
  const int rows = product.in.NumRows();
  const int inner = product.in.NumCols();
  const int block_rows = CeilDiv(rows, CeilDiv(rows, kBlockRows));
  const int block_depth = rows <= kTileRows ? inner : CeilDiv(inner, CeilDiv(inner, kBlockDepth));
  for (int row = 0; row < rows; row += block_rows) {
    for (int k = 0; k < inner; k += block_depth) {
      for (int panel = first; panel < end; ++panel) {
        MultiplyBlock<T>(product, panel, row, std::min(row + block_rows, rows), k,
                         std::min(block_depth, inner - k));
      }
    }
  }
}

template <typename T>
void Pack(ConstMatrixView weights, Transpose transpose, MatrixView packed, int first, int end) {
  constexpr int kLanes = Simd<T>::kLanes;
  const bool transposed = transpose == Transpose::kYes;
  const int inner = transposed ? weights.NumCols() : weights.NumRows();
  const int total_cols = transposed ? weights.NumRows() : weights.NumCols();
  for (int panel = first; panel < end; ++panel) {
    const int first_col = panel * kPanelWidth<T>;
    const int cols = std::min(kPanelWidth<T>, total_cols - first_col);
    const int width = CeilDiv(cols, kLanes) * kLanes;
    T* to = ElementAt<T>(packed, panel, 0);
    if (!transposed) {
      for (int k = 0; k < inner; ++k, to += width) {
        for (int c = 0; c < cols; c += kLanes) {
          StoreUpTo(LoadUpTo(ElementAt<T>(weights, k, first_col + c), cols - c), to + c, kLanes);
        }
      }
      continue;
    }
    if (cols < width) std::memset(to, 0, sizeof(T) * inner * width);
    // A cache line of each weight row at a time.
    constexpr int kRun = 64 / sizeof(T);
    for (int start = 0; start < inner; start += kRun) {
      for (int c = 0; c < cols; ++c) {
        const T* from = ElementAt<T>(weights, first_col + c, 0);
        for (int64_t k = start; k < std::min(start + kRun, inner); ++k) to[k * width + c] = from[k];
      }
    }
  }
}

PackedGemm Gemm(DataType type) {
  if (type == DataType::kFloat) return {kPanelWidth<float>, &Pack<float>, &Multiply<float>};
  return {kPanelWidth<double>, &Pack<double>, &Multiply<double>};
}

}  // namespace
}  // namespace linnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linnet::cpu {

PackedGemm PackedGemmFor(Target target, DataType type) {
  return LINNET_FOR_TARGET(target, Gemm)(type);
}

}  // namespace linnet::cpu
#endif
