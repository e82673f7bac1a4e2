// Highway includes this file again for each target.
#include "linnet/matrix/cpu/packed-gemm.h"

#include <algorithm>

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
constexpr int kCacheLine = 64;

template <typename T>
constexpr int kPanelWidth = kPanelVectors * Simd<T>::kLanes;

constexpr int CeilDiv(int a, int b) { return (a + b - 1) / b; }

template <typename T>
struct Tile {
  const T* in;
  int64_t in_stride;
  const T* panel;
  int depth;
  const char* ahead;  // One cache line from here is fetched for each step of the depth.
  const T* start;     // What the sums start from, or null for zero.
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
    __builtin_prefetch(tile.ahead + int64_t{k} * kCacheLine, /*rw=*/0, /*locality=*/2);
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
  // The first tiles fetch the next panel's weights, so that they need not wait for memory in turn.
  const int next = std::min(panel + 1, product.packed.NumRows() - 1);
  tile.ahead =
      reinterpret_cast<const char*>(ElementAt<T>(product.packed, next, k * kPanelWidth<T>));
  const char* const ahead_end = tile.ahead + sizeof(T) * depth * kPanelWidth<T>;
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
    if (ahead_end - tile.ahead > int64_t{depth} * kCacheLine)
      tile.ahead += int64_t{depth} * kCacheLine;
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

/// Transposes a square of one vector's width. Rows past `rows` count as zeros, and columns past
/// `cols` are neither read nor written.
template <typename T>
HWY_INLINE void TransposeBlock(const T* from, int64_t from_stride, int rows, int cols, T* to,
                               int64_t to_stride) {
  using V = Simd<T>;
  V block[V::kLanes];
#pragma GCC unroll 16
  for (int r = 0; r < V::kLanes; ++r)
    block[r] = r < rows ? LoadUpTo(from + r * from_stride, cols) : V(0);
#if HWY_TARGET != HWY_SCALAR
  // Each round of parting the even lanes from the odd moves one bit from the column to the row.
#pragma GCC unroll 4
  for (int round = 1; round < V::kLanes; round *= 2) {
    V parted[V::kLanes];
#pragma GCC unroll 8
    for (int r = 0; r < V::kLanes / 2; ++r) {
      parted[r] = hn::ConcatEven(typename V::Tag(), block[2 * r + 1].raw, block[2 * r].raw);
      parted[r + V::kLanes / 2] =
          hn::ConcatOdd(typename V::Tag(), block[2 * r + 1].raw, block[2 * r].raw);
    }
#pragma GCC unroll 16
    for (int r = 0; r < V::kLanes; ++r) block[r] = parted[r];
  }
#endif
#pragma GCC unroll 16
  for (int c = 0; c < V::kLanes; ++c) {
    if (c < cols) StoreUpTo(block[c], to + c * to_stride, V::kLanes);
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
    for (int c = 0; c < cols; c += kLanes) {
      for (int k = 0; k < inner; k += kLanes) {
        TransposeBlock(ElementAt<T>(weights, first_col + c, k), weights.Stride(), cols - c,
                       inner - k, to + int64_t{k} * width + c, width);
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
