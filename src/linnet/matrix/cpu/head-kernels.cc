// Keys are taken a chunk at a time. A few queries go through both products and the softmax while
// the chunk's scores are in the first-level cache, and the chunks' results are then merged.
//
// Highway includes this file again for each target.
#include "linnet/matrix/cpu/head-kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linnet/matrix/cpu/head-kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linnet::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "linnet/matrix/cpu/simd-inl.h"
#include "linnet/matrix/cpu/simd-math-inl.h"
#include "linnet/matrix/cpu/head-arithmetic-inl.h"
// clang-format on

constexpr int kTileQueries = 6;
// These take a chunk in turn, so that it comes from beyond the second-level cache only once.
constexpr int kBlockQueries = 16 * kTileQueries;
// A packed head starts with the scales of its keys and its values, in a cache line of their own.
constexpr int kHeaderWords = 16;

constexpr int WholePanels(int count) { return (count + kPanel - 1) / kPanel * kPanel; }

/// A chunk has its keys and then its values. The keys are in panels of kPanel keys, with a row for
/// each word of a key. The values are in panels of kPanel columns, with a row for each word of
/// weights.
template <typename Arithmetic>
struct ChunkLayout {
  ChunkLayout(int all_keys, int dim, int first_key)
      : keys(std::min(kChunkKeys, all_keys - first_key)),
        padded_keys(WholePanels(keys)),
        padded_dim(WholePanels(dim)),
        key_words(padded_dim / Arithmetic::kGroup),
        weight_words(padded_keys / Arithmetic::kGroup),
        keys_at(kHeaderWords + int64_t{2} * first_key * key_words),
        values_at(keys_at + int64_t{padded_keys} * key_words) {}

  int keys;
  int padded_keys;
  int padded_dim;
  int key_words;
  int weight_words;
  int64_t keys_at;
  int64_t values_at;
};

template <typename Arithmetic>
int64_t PackedWords(int keys, int dim) {
  return kHeaderWords + int64_t{2} * WholePanels(keys) * WholePanels(dim) / Arithmetic::kGroup;
}

/// Zeros beyond the rows and their columns.
HWY_INLINE Floats LoadPadded(HeadRows rows, int row, int col) {
  if (row >= rows.count || col >= rows.dim) return Floats(0);
  return LoadUpTo(rows.data + row * rows.stride + col, rows.dim - col);
}

/// What one level stands for, if the largest value gets `most_levels`. NaN if one is not finite.
template <typename Arithmetic>
float ScaleOf(HeadRows rows, float most_levels) {
  if (!Arithmetic::kIsInteger) return 1;
  constexpr int kRowsAhead = 16;
  Floats largest(0);
  Floats poison(0);
  for (int row = 0; row < rows.count; ++row) {
    // Short runs of many rows are more than the CPU's own prefetcher follows.
    const float* later = rows.data + std::min(row + kRowsAhead, rows.count - 1) * rows.stride;
    for (int col = 0; col < rows.dim; col += kLanes) {
      __builtin_prefetch(later + col);
      const Floats x = LoadPadded(rows, row, col);
      largest = Max(largest, Abs(x));
      poison = poison + x * 0;
    }
  }
  constexpr float kLeastScale = 1e-15F;
  return std::max(LargestLane(largest) / most_levels, kLeastScale) + SumOfLanes(poison);
}

/// For queries and keys, so that their product fits in 31 bits.
inline float MostKeyLevels(int dim) {
  return std::floor(std::min(std::sqrt(0x1p31F / static_cast<float>(dim)), 0x1p15F)) - 1;
}

/// Writes the words of a query or a key.
template <typename Arithmetic>
HWY_INLINE void EncodeRow(HeadRows rows, int row, float scale, float* to) {
  const float factor = 1 / scale;
  for (int col = 0; col < rows.dim; col += kPanel) {
    Arithmetic::Encode(LoadPadded(rows, row, col) * factor,
                       LoadPadded(rows, row, col + kLanes) * factor, to + col / Arithmetic::kGroup);
  }
}

template <typename Arithmetic>
void PackKeys(HeadRows keys, int first_key, float scale, float* packed) {
  const ChunkLayout<Arithmetic> chunk(keys.count, keys.dim, first_key);
  std::vector<float> words(chunk.key_words);
  for (int key = 0; key < chunk.padded_keys; ++key) {
    EncodeRow<Arithmetic>(keys, first_key + key, scale, words.data());
    const int in_panel = key % kPanel;
    float* column = packed + chunk.keys_at + (key - in_panel) * chunk.key_words + in_panel;
    for (int word = 0; word < chunk.key_words; ++word) column[word * kPanel] = words[word];
  }
}

template <typename Arithmetic>
void PackValues(HeadRows values, int first_key, float scale, float* packed) {
  const ChunkLayout<Arithmetic> chunk(values.count, values.dim, first_key);
  const float factor = 1 / scale;
  float* to = packed + chunk.values_at;
  for (int panel = 0; panel < chunk.padded_dim; panel += kPanel) {
    for (int word = 0; word < chunk.weight_words; ++word) {
      const int key = first_key + Arithmetic::FirstInWord(word);
      for (int col = panel; col < panel + kPanel; col += kLanes, to += kLanes) {
        Arithmetic::StoreWords(LoadPadded(values, key, col) * factor,
                               LoadPadded(values, key + kLanes, col) * factor, to);
      }
    }
  }
}

template <typename Arithmetic>
void Pack(HeadRows keys, HeadRows values, float* packed) {
  const float key_scale = packed[0] = ScaleOf<Arithmetic>(keys, MostKeyLevels(keys.dim));
  const float value_scale = packed[1] = ScaleOf<Arithmetic>(values, kMostValueLevels);
  for (int first_key = 0; first_key < keys.count; first_key += kChunkKeys) {
    PackKeys<Arithmetic>(keys, first_key, key_scale, packed);
    PackValues<Arithmetic>(values, first_key, value_scale, packed);
  }
}

/// out = rows * panels, where each row has `steps` words, and there are `cols` columns in panels.
template <typename Arithmetic, int kRows>
HWY_NOINLINE void MultiplyPanels(const float* rows, int steps, const float* panels, int cols,
                                 float* out) {
  for (int col = 0; col < cols; col += kPanel) {
    Floats sums[kRows][2];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      sums[r][0] = Floats(0);
      sums[r][1] = Floats(0);
    }
    for (int step = 0; step < steps; ++step, panels += kPanel) {
      const Floats left = LoadUpTo(panels, kLanes);
      const Floats right = LoadUpTo(panels + kLanes, kLanes);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Floats word(rows[r * steps + step]);
        sums[r][0] = Arithmetic::Add(word, left, sums[r][0]);
        sums[r][1] = Arithmetic::Add(word, right, sums[r][1]);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      StoreUpTo(Arithmetic::Decode(sums[r][0]), out + r * cols + col, kLanes);
      StoreUpTo(Arithmetic::Decode(sums[r][1]), out + r * cols + col + kLanes, kLanes);
    }
  }
}

template <typename Arithmetic>
HWY_INLINE void MultiplyTile(int count, const float* rows, int steps, const float* panels, int cols,
                             float* out) {
  if (count == kTileQueries) {
    MultiplyPanels<Arithmetic, kTileQueries>(rows, steps, panels, cols, out);
    return;
  }
  for (int r = 0; r < count; ++r)
    MultiplyPanels<Arithmetic, 1>(rows + r * steps, steps, panels, cols, out + r * cols);
}

/// A query's softmax over some keys, before it is divided by its sum.
struct Weighing {
  float top = -std::numeric_limits<float>::infinity();  // The score whose weight is the unit.
  float sum = 0;
};

/// `factor` turns the products into scores.
template <typename Arithmetic>
HWY_INLINE Weighing Weigh(float* products, const ChunkLayout<Arithmetic>& chunk, float factor,
                          float* weights) {
  std::fill(products + chunk.keys, products + chunk.padded_keys,
            -std::numeric_limits<float>::infinity());
  Floats left = LoadUpTo(products, kLanes);
  Floats right = left;
  for (int key = 0; key < chunk.padded_keys; key += kPanel) {
    left = Max(left, LoadUpTo(products + key, kLanes));
    right = Max(right, LoadUpTo(products + key + kLanes, kLanes));
  }
  const float top = LargestLane(Max(left, right));
  Floats sum(0);
  for (int key = 0; key < chunk.padded_keys; key += kPanel) {
    left = Arithmetic::Weight(LoadUpTo(products + key, kLanes) - top, factor);
    right = Arithmetic::Weight(LoadUpTo(products + key + kLanes, kLanes) - top, factor);
    sum = sum + (left + right);
    Arithmetic::Encode(left, right, weights + key / Arithmetic::kGroup);
  }
  return {top * factor, SumOfLanes(sum)};
}

/// Adds one chunk's weighted values to those so far, on the scale of the higher top score.
HWY_INLINE void Merge(Weighing chunk, const float* chunk_values, int cols, Weighing& total,
                      float* total_values) {
  const bool rises = chunk.top > total.top;
  const float lesser = hn::GetLane(Exp(Floats(-std::abs(chunk.top - total.top))).raw);
  const float old_share = rises ? lesser : 1;
  const float new_share = rises ? 1 : lesser;
  total = {rises ? chunk.top : total.top, old_share * total.sum + new_share * chunk.sum};
  for (int col = 0; col < cols; col += kLanes) {
    const Floats old = LoadUpTo(total_values + col, kLanes) * old_share;
    StoreUpTo(MulAdd(LoadUpTo(chunk_values + col, kLanes), Floats(new_share), old),
              total_values + col, kLanes);
  }
}

template <typename Arithmetic>
class QueryBlock {
 public:
  QueryBlock(const HeadAttention& attention, int first, std::vector<float>& memory)
      : attention_(attention),
        first_(first),
        count_(std::min(kBlockQueries, attention.queries.count - first)),
        padded_dim_(WholePanels(attention.queries.dim)),
        query_words_(padded_dim_ / Arithmetic::kGroup) {
    memory.resize(static_cast<size_t>(2 * kBlockQueries + kTileQueries) * padded_dim_);
    queries_ = memory.data();
    totals_ = queries_ + kBlockQueries * padded_dim_;
    chunk_values_ = totals_ + kBlockQueries * padded_dim_;
  }

  void Run() {
    EncodeQueries();
    std::fill_n(totals_, count_ * padded_dim_, 0);
    for (int first_key = 0; first_key < attention_.keys; first_key += kChunkKeys) {
      for (int query = 0; query < count_; query += kTileQueries) RunTile(query, first_key);
    }
    for (int query = 0; query < count_; ++query) Finish(query);
  }

 private:
  void EncodeQueries() {
    const HeadRows& all = attention_.queries;
    const float key_scale = attention_.packed[0];
    // The queries take the scale's sign, so that the largest product is the top score.
    const float sign = std::copysign(1.0F, attention_.scale);
    for (int query = 0; query < count_; ++query) {
      const HeadRows row{all.data + (first_ + query) * all.stride, 0, 1, all.dim};
      const float* later = row.data + std::min(kTileQueries, count_ - 1 - query) * all.stride;
      for (int col = 0; col < all.dim; col += kLanes) __builtin_prefetch(later + col);
      const float scale = ScaleOf<Arithmetic>(row, MostKeyLevels(all.dim));
      EncodeRow<Arithmetic>(row, 0, sign * scale, queries_ + query * query_words_);
      factors_[query] = std::abs(attention_.scale) * scale * key_scale;
    }
  }

  void RunTile(int first_query, int first_key) {
    const ChunkLayout<Arithmetic> chunk(attention_.keys, attention_.queries.dim, first_key);
    const int rows = std::min(kTileQueries, count_ - first_query);
    alignas(64) float products[kTileQueries * kChunkKeys];
    alignas(64) float weights[kTileQueries * kChunkKeys];
    MultiplyTile<Arithmetic>(rows, queries_ + first_query * query_words_, query_words_,
                             attention_.packed + chunk.keys_at, chunk.padded_keys, products);
    if (attention_.last_scores != nullptr &&
        first_ + first_query + rows == attention_.queries.count) {
      const float* last = products + (rows - 1) * chunk.padded_keys;
      for (int key = 0; key < chunk.keys; ++key)
        attention_.last_scores[first_key + key] = last[key] * factors_[count_ - 1];
    }
    std::array<Weighing, kTileQueries> weighings;
    for (int r = 0; r < rows; ++r) {
      weighings[r] = Weigh(products + r * chunk.padded_keys, chunk, factors_[first_query + r],
                           weights + r * chunk.weight_words);
    }
    MultiplyTile<Arithmetic>(rows, weights, chunk.weight_words, attention_.packed + chunk.values_at,
                             padded_dim_, chunk_values_);
    for (int r = 0; r < rows; ++r) {
      Merge(weighings[r], chunk_values_ + r * padded_dim_, padded_dim_, weighings_[first_query + r],
            totals_ + (first_query + r) * padded_dim_);
    }
  }

  void Finish(int query) {
    const float value_scale = attention_.packed[1];
    const float factor = value_scale / weighings_[query].sum;
    float* out = attention_.out + (first_ + query) * attention_.out_stride;
    const int dim = attention_.queries.dim;
    for (int col = 0; col < dim; col += kLanes)
      StoreUpTo(LoadUpTo(totals_ + query * padded_dim_ + col, kLanes) * factor, out + col,
                dim - col);
  }

  const HeadAttention& attention_;
  int first_;
  int count_;
  int padded_dim_;
  int query_words_;
  float* queries_;
  float* totals_;  // Of each query's weighted values.
  float* chunk_values_;
  std::array<float, kBlockQueries> factors_;
  std::array<Weighing, kBlockQueries> weighings_;
};

template <typename Arithmetic>
void Attend(const HeadAttention& attention) {
  thread_local std::vector<float> memory;
  for (int first = 0; first < attention.queries.count; first += kBlockQueries)
    QueryBlock<Arithmetic>(attention, first, memory).Run();
}

template <typename Arithmetic>
constexpr HeadKernels kKernels{PackedWords<Arithmetic>, Pack<Arithmetic>, Attend<Arithmetic>};

const HeadKernels& KernelsOf(bool narrow) {
  if (narrow) return kKernels<NarrowHeads>;
  return kKernels<FloatHeads>;
}

}  // namespace
}  // namespace linnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linnet::cpu {

const HeadKernels& HeadKernelsFor(Target target, bool narrow) {
  return LINNET_FOR_TARGET(target, KernelsOf)(narrow);
}

}  // namespace linnet::cpu
#endif
