#include "linnet/matrix/cpu/gemm.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet::cpu {
namespace {

/// Of the second level, or 0 where the C library cannot tell.
int64_t ReportedCacheBytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  return sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
  return 0;
#endif
}

// The most word-rows of a panel.
constexpr int kBlockSteps = 512;
// From this many tiles for each panel, it pays to copy an operand into a better form.
constexpr int kTilesWorthACopy = 4;
// More than these would not fit in a tile's steps.
constexpr int kMostPanelFetches = 32;

/// The rows of a block fill half of the L2 cache, and leave the rest to the panels.
int BlockBytes() {
  static const auto bytes =
      static_cast<int>(std::clamp<int64_t>(ReportedCacheBytes(), 512 << 10, 2 << 20) / 2);
  return bytes;
}

/// Each thread's memory for operands on their way to the tiles.
class Scratch {
 public:
  enum Use : uint8_t { kRows, kPanel, kWork, kTile };

  static std::byte* For(Use use, int64_t bytes) {
    thread_local std::array<MatrixBuffer, kTile + 1> buffers;
    MatrixBuffer& buffer = buffers[use];
    const auto words = static_cast<int>(bytes / 4);
    if (buffer.NumCols() < words) buffer.Resize(1, words, DataType::kFloat, Device::Cpu());
    return buffer.View().Data();
  }
};

std::byte* WorkFor(const GemmFormat& format, const GemmShape& shape) {
  if (format.group == 1) return nullptr;
  return Scratch::For(
      Scratch::kWork,
      int64_t{2} * format.lanes * (shape.block_depth + 2 * format.lanes) * format.element_size);
}

template <typename Byte>
Byte* ElementAt(BasicView<Byte> view, int row, int col) {
  return view.Data() + (row * view.Stride() + col) * SizeOf(view.Type());
}

Slab SlabOf(ConstMatrixView view, bool lines_are_rows, int first_line, int most_lines, int first_k,
            int most_depth) {
  const int lines = lines_are_rows ? view.NumRows() : view.NumCols();
  const int depth = lines_are_rows ? view.NumCols() : view.NumRows();
  return {
      lines_are_rows ? ElementAt(view, first_line, first_k) : ElementAt(view, first_k, first_line),
      view.Stride(), std::min(most_lines, lines - first_line),
      std::min(most_depth, depth - first_k), lines_are_rows};
}

Slab PanelOf(const GemmFormat& format, const GemmShape& shape, ConstMatrixView right,
             Transpose transpose, int block, int panel) {
  return SlabOf(right, transpose == Transpose::kYes, panel * format.panel_width, format.panel_width,
                block * shape.block_depth, shape.block_depth);
}

/// Walks through a slab in runs of a few cache lines.
class RunCursor {
 public:
  RunCursor() = default;
  RunCursor(const Slab& slab, int element_size, int run_bytes)
      : row_(static_cast<const std::byte*>(slab.data)),
        stride_(slab.stride * element_size),
        rows_(slab.lines_are_rows ? slab.lines : slab.depth),
        row_bytes_((slab.lines_are_rows ? slab.depth : slab.lines) * element_size),
        run_bytes_(run_bytes) {}

  int Count() const { return rows_ * CeilDiv(row_bytes_, run_bytes_); }
  bool Done() const { return rows_ == 0; }

  const std::byte* Next() {
    const std::byte* run = row_ + offset_;
    offset_ += run_bytes_;
    if (offset_ >= row_bytes_) {
      offset_ = 0;
      row_ += stride_;
      --rows_;
    }
    return run;
  }

 private:
  const std::byte* row_ = nullptr;
  int64_t stride_ = 0;
  int rows_ = 0;
  int row_bytes_ = 0;
  int run_bytes_ = 0;
  int offset_ = 0;
};

/// The product of one block of rows with the panels of one block of the depth.
class BlockProduct {
 public:
  BlockProduct(const GemmFormat& format, const GemmShape& shape, const Gemm& gemm, Range rows,
               int block, Range panels)
      : format_(format),
        shape_(shape),
        gemm_(gemm),
        rows_(rows),
        block_(block),
        panels_(panels),
        tiles_(CeilDiv(rows.end - rows.first, format.tile_rows)),
        height_((rows.end - rows.first) / tiles_),
        taller_((rows.end - rows.first) % tiles_) {}

  void Run() {
    PrepareRows();
    for (int panel = panels_.first; panel < panels_.end; ++panel) {
      col_ = panel * format_.panel_width;
      tile_.cols = std::min(format_.panel_width, gemm_.out.NumCols() - col_);
      if (panel == panels_.first || tile_.cols < format_.panel_width)
        vectors_ = CeilDiv(tile_.cols, format_.lanes);
      PreparePanel(panel);
      AimAtNext(panel);
      gemm_.sink != nullptr ? RunTilesToSink() : RunTilesToOutput();
      if (tiles_ > 1) Finish({panel, panel + 1});
    }
    // A few rows stay in the cache anyway, and would not pay for a call after each panel.
    if (tiles_ == 1) Finish(panels_);
  }

 private:
  void Finish(Range panels) const {
    if (gemm_.epilogue == nullptr || block_ + 1 < shape_.blocks) return;
    const int first = panels.first * format_.panel_width;
    const int end = std::min(panels.end * format_.panel_width, gemm_.out.NumCols());
    const MatrixView rows = gemm_.out.Rows(rows_.first, rows_.end - rows_.first);
    gemm_.epilogue->Apply(rows.Cols(first, end - first), rows_.first, first);
  }

  int LinesPerRun() const { return LinesPerFetch(format_.panel_width * format_.element_size); }

  void PrepareRows() {
    const Slab slab =
        SlabOf(gemm_.left, gemm_.transpose_left == Transpose::kNo, rows_.first,
               rows_.end - rows_.first, block_ * shape_.block_depth, shape_.block_depth);
    steps_ = CeilDiv(slab.depth, format_.group);
    // Short runs of long rows would crowd into a few of the cache's sets.
    const bool crowded = slab.stride > slab.depth &&
                         std::min(tiles_, panels_.end - panels_.first) >= kTilesWorthACopy;
    if (format_.group == 1 && slab.lines_are_rows && !crowded) {
      in_ = static_cast<const std::byte*>(slab.data);
      tile_.in_stride = slab.stride;
      return;
    }
    const int words = steps_ * format_.row_words_per_step + format_.trailer;
    tile_.in_stride = int64_t{CeilDiv(words, format_.lanes) | 1} * format_.lanes;
    std::byte* prepared =
        Scratch::For(Scratch::kRows, slab.lines * tile_.in_stride * format_.element_size);
    format_.prepare_rows(slab, prepared, tile_.in_stride, WorkFor(format_, shape_));
    in_ = prepared;
  }

  void PreparePanel(int panel) {
    const int64_t bytes = int64_t{shape_.panel_words} * format_.element_size;
    multiply_ = format_.multiply;
    tile_.steps = steps_;
    if (!gemm_.right_is_packed) {
      std::byte* packed = Scratch::For(Scratch::kPanel, bytes);
      format_.pack_panel(
          PanelOf(format_, shape_, gemm_.right, gemm_.transpose_right, block_, panel), packed,
          WorkFor(format_, shape_));
      tile_.panel = packed;
      return;
    }
    tile_.panel = ElementAt(gemm_.right, block_ * shape_.panels + panel, 0);
    if (format_.widen_panel == nullptr || tiles_ < 2 * kTilesWorthACopy) return;
    std::byte* widened = Scratch::For(Scratch::kPanel, 2 * bytes);
    format_.widen_panel(tile_.panel, steps_, vectors_, widened);
    tile_.panel = widened;
    tile_.steps = 2 * steps_;
    multiply_ = format_.multiply_widened;
  }

  /// The next panel is fetched at an even pace, so that no tile waits for memory.
  void AimAtNext(int panel) {
    tile_.ahead =
        reinterpret_cast<const std::byte*>(this);  // In the L1 cache, so it costs nothing.
    tile_.ahead_step = 0;
    const bool last = panel + 1 == panels_.end;
    const int block = !last ? block_ : block_ + 1 < shape_.blocks ? block_ + 1 : 0;
    const int next = last ? panels_.first : panel + 1;
    if (!gemm_.right_is_packed) {
      next_panel_ = {PanelOf(format_, shape_, gemm_.right, gemm_.transpose_right, block, next),
                     format_.element_size, LinesPerRun() * kCacheLine};
      next_panel_share_ = std::min(CeilDiv(next_panel_.Count(), tiles_), kMostPanelFetches);
    } else if (tiles_ > 1) {
      tile_.ahead = ElementAt(gemm_.right, block * shape_.panels + next, 0);
      tile_.ahead_step = std::min(
          kCacheLine, CeilDiv(shape_.panel_words * format_.element_size, tiles_ * tile_.steps));
    }
  }

  /// The part of a matrix of the output's shape that lies under the present panel.
  template <typename Byte>
  struct Strip {
    Byte* first;
    int64_t pitch;

    Byte* Row(int row) const { return first + row * pitch; }
  };

  template <typename Byte>
  Strip<Byte> StripOf(BasicView<Byte> view) const {
    return {ElementAt(view, 0, col_), view.Stride() * format_.element_size};
  }

  /// Adds the runs of these rows to the tile's fetches.
  void Fetch(Strip<const std::byte> strip, int first, int end) {
    int count = tile_.fetch_count;
    for (int row = first; row < end; ++row) fetches_[count++] = strip.Row(row);
    tile_.fetch_count = count;
  }

  void FetchFromNextPanel() {
    RunCursor cursor = next_panel_;  // A copy can stay in registers.
    int count = tile_.fetch_count;
    for (const int end = count + next_panel_share_; count < end && !cursor.Done();)
      fetches_[count++] = cursor.Next();
    tile_.fetch_count = count;
    next_panel_ = cursor;
  }

  void MultiplyTile(int rows) {
    if (tiles_ > 1 && !next_panel_.Done()) FetchFromNextPanel();
    multiply_(tile_, rows, vectors_);
  }

  /// Calls `multiply(row, rows)` with the tile's input set, and no fetches yet.
  void ForEachTile(auto multiply) {
    const int64_t in_pitch = tile_.in_stride * format_.element_size;
    const int64_t ahead_bytes = int64_t{tile_.ahead_step} * tile_.steps;
    tile_.fetches = fetches_.data();
    for (int index = 0, row = rows_.first; index < tiles_; ++index) {
      const int rows = height_ + (index < taller_ ? 1 : 0);
      tile_.in = in_ + (row - rows_.first) * in_pitch;
      tile_.fetch_count = 0;
      multiply(row, rows);
      tile_.ahead += ahead_bytes;
      row += rows;
    }
  }

  void RunTilesToSink() {
    const MatrixView result(
        Scratch::For(Scratch::kTile,
                     int64_t{format_.tile_rows} * format_.panel_width * format_.element_size),
        format_.tile_rows, tile_.cols, format_.panel_width, gemm_.out.Type(),
        gemm_.out.GetDevice());
    tile_.out = result.Data();
    tile_.out_stride = result.Stride();
    ForEachTile([&](int row, int rows) {
      for (const ConstMatrixView& view : gemm_.sink->reads) {
        if (tiles_ > 1 && !view.Empty()) Fetch(StripOf(view), row, row + rows);
      }
      MultiplyTile(rows);
      gemm_.sink->take(row, col_, result.Rows(0, rows));
    });
  }

  void RunTilesToOutput() {
    const Strip<std::byte> out = StripOf(gemm_.out);
    const bool adds = block_ > 0 || gemm_.write == Write::kAdd;
    tile_.out_stride = gemm_.out.Stride();
    tile_.start_stride = adds ? tile_.out_stride : 0;
    if (!adds && !gemm_.bias.Empty()) tile_.start = ElementAt(gemm_.bias, 0, col_);
    ForEachTile([&](int row, int rows) {
      tile_.out = out.Row(row);
      if (adds) tile_.start = tile_.out;
      if (tiles_ > kTilesWorthACopy)
        Fetch({out.first, out.pitch}, row + rows, std::min(row + 2 * rows, rows_.end));
      MultiplyTile(rows);
    });
  }

  const GemmFormat& format_;
  const GemmShape& shape_;
  const Gemm& gemm_;
  Range rows_;
  int block_;
  Range panels_;
  int tiles_;
  // Tiles are of even height: a short one could not hide the latency of its sums.
  int height_;
  int taller_;  // How many have a row more.

  const std::byte* in_ = nullptr;
  int steps_ = 0;
  int col_ = 0;
  int vectors_ = 0;
  TileFunction* multiply_ = nullptr;
  Tile tile_{};
  RunCursor next_panel_;
  int next_panel_share_ = 0;  // Of its runs, for each tile.
  std::array<const std::byte*, kMostPanelFetches + 2 * kMostTileRows> fetches_;
};

}  // namespace

GemmShape::GemmShape(const GemmFormat& format, int depth, int cols)
    : panels(CeilDiv(cols, format.panel_width)) {
  // Blocks of even depth, which start on a cache line if their rows do.
  constexpr int kUnit = 16;
  const int most = kBlockSteps / format.row_words_per_step * format.group;
  block_depth = std::min(depth, CeilDiv(CeilDiv(depth, CeilDiv(depth, most)), kUnit) * kUnit);
  blocks = CeilDiv(depth, block_depth);
  panel_words = (CeilDiv(block_depth, format.group) + format.trailer) * format.panel_width;
}

void PackPanels(const GemmFormat& format, ConstMatrixView right, Transpose transpose, Range panels,
                MatrixView packed) {
  const bool transposed = transpose == Transpose::kYes;
  const GemmShape shape(format, transposed ? right.NumCols() : right.NumRows(),
                        transposed ? right.NumRows() : right.NumCols());
  for (int panel = panels.first; panel < panels.end; ++panel) {
    for (int block = 0; block < shape.blocks; ++block) {
      format.pack_panel(PanelOf(format, shape, right, transpose, block, panel),
                        ElementAt(packed, block * shape.panels + panel, 0), WorkFor(format, shape));
    }
  }
}

void MultiplyPart(const GemmFormat& format, const Gemm& gemm, Range rows, Range panels) {
  const GemmShape shape(format, gemm.Depth(), gemm.out.NumCols());
  const int count = rows.end - rows.first;
  const int most_rows =
      BlockBytes() / (std::max(shape.panel_words / format.panel_width * format.row_words_per_step,
                               kBlockSteps / 2) *
                      format.element_size);
  const int block_rows = CeilDiv(count, CeilDiv(count, most_rows));
  for (int row = rows.first; row < rows.end; row += block_rows) {
    for (int block = 0; block < shape.blocks; ++block) {
      BlockProduct(format, shape, gemm, {row, std::min(row + block_rows, rows.end)}, block, panels)
          .Run();
    }
  }
}

}  // namespace linnet::cpu
