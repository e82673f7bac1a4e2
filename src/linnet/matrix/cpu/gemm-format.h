// What a matrix product needs from an instruction set. gemm.cc has the loops around it.
//
// Operands are cut into *words* of the element's size, each of which holds `group` neighbouring
// values along the depth. A *panel* is a few vectors' worth of the right side's columns, stored
// word-row after word-row. A *tile* is a few rows times one panel, summed in registers.
#pragma once

#include <cstddef>

#include "linnet/matrix/cpu/targets.h"

namespace linnet::cpu {

inline constexpr int kCacheLine = 64;
inline constexpr int kMostTileRows = 6;

/// Of positive numbers. The test spares a single frame most of its divisions.
constexpr int CeilDiv(int a, int b) { return a <= b ? 1 : (a - 1) / b + 1; }

enum class Encoding : uint8_t {
  kFloat,
  kDouble,
  kBf16Dot,      // AVX-512 BF16's dot product.
  kBf16Widened,  // Stored in 16 bits, multiplied as floats.
  kInt8,         // AVX-512 VNNI, AVX2, NEON's or WebAssembly's dot product.
};

/// Part of an operand: `lines` rows of the left side or columns of the right, each `depth` long.
struct Slab {
  const void* data;
  int64_t stride;
  int lines;
  int depth;
  bool lines_are_rows;  // In memory.
};

/// Strides count elements.
struct Tile {
  const void* in;
  int64_t in_stride;
  const void* panel;
  int steps;          // The panel's word-rows.
  const void* start;  // What the sums start from, or null for zero.
  int64_t start_stride;
  void* out;
  int64_t out_stride;
  int cols;

  // Memory that later tiles need is fetched while this one computes: a run that advances at each
  // step, and a list of short runs, of which one line is taken every few steps.
  const std::byte* ahead;
  int ahead_step;
  const std::byte* const* fetches;
  int fetch_count;
};

/// The lines in each listed run: enough for a panel's width.
constexpr int LinesPerFetch(int panel_bytes) { return CeilDiv(panel_bytes, kCacheLine); }

using TileFunction = void(const Tile& tile, int rows, int vectors);

struct GemmFormat {
  int element_size;
  int lanes;
  int panel_width;
  int tile_rows;
  int group;
  /// Words that a step takes from a prepared row.
  int row_words_per_step;
  /// Words after each line's own, for its scale.
  int trailer;

  // Both write whole vectors, padded with zeros. `work` holds 2 * lanes lines of the slab's depth
  // and two vectors more.
  void (*prepare_rows)(const Slab& rows, void* to, int64_t to_stride, void* work);
  void (*pack_panel)(const Slab& columns, void* to, void* work);
  TileFunction* multiply;

  /// If not null, turns a panel into one of floats, which pays when many tiles will use it.
  void (*widen_panel)(const void* panel, int steps, int vectors, void* to);
  TileFunction* multiply_widened;
};

/// The CPU must have the instructions. x86's baseline has only floats and doubles.
const GemmFormat& GemmFormatFor(Target target, Encoding encoding);

}  // namespace linnet::cpu
