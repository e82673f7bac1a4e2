#include "linnet/interop/onnx/import/frames.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

// A position is these three numbers, each of which is below 2^23 or has a field of its own.
constexpr int kFrameShift = 23;
constexpr int kLayerShift = 46;

struct Position {
  explicit Position(int64_t code)
      : layer(static_cast<int>(code >> kLayerShift)),
        frame((code >> kFrameShift) % (1 << kFrameShift)),
        column(static_cast<int>(code % (1 << kFrameShift))) {}

  int layer;
  int64_t frame;
  int column;
};

int64_t Encode(int64_t layer, int64_t frame, int64_t column) {
  return layer << kLayerShift | frame << kFrameShift | column;
}

/// The most frames between two elements of a line along the axis. State lies before frame 0.
int64_t WidestSpan(const NetworkDraft& draft, const Tensor& positions, int axis) {
  const int64_t size = positions.Size(axis);
  if (size < 2) return 0;
  const Sizes codes = positions.Transpose(axis, -1).ToVector<int64_t>();
  int64_t widest = 0;
  for (auto line = codes.begin(); line != codes.end(); line += size) {
    int64_t first = INT32_MAX;
    int64_t last = -1;
    for (const int64_t code : std::span(line, size)) {
      if (code == kZeroPosition || (code >= 0 && draft[Position(code).layer].pooled)) continue;
      const int64_t frame = code == kStatePosition ? -1 : Position(code).frame;
      first = std::min(first, frame);
      last = std::max(last, frame);
    }
    widest = std::max(widest, last - first);
  }
  return widest;
}

}  // namespace

Tensor PositionsOf(const NetworkDraft& draft, int layer) {
  Require(layer < 1 << (63 - kLayerShift), "the graph has too many nodes");
  const int64_t rows = draft[layer].rows;
  const int64_t width = draft[layer].width;
  if (std::max(rows, width) > 1 << kFrameShift) {
    throw ExampleTooLarge("found {} frames of {} values, expected at most {} of either", rows,
                          width, 1 << kFrameShift);
  }
  const Tensor frames = Tensor::Range(rows, Device::Cpu()).Unsqueeze(1);
  const Tensor first_columns = frames * Encode(0, 1, 0) + Encode(layer, 0, 0);
  return first_columns + Tensor::Range(width, Device::Cpu());
}

int TimeAxisOf(const NetworkDraft& draft, const Tensor& positions, const std::vector<int>& except) {
  int time_axis = kNoAxis;
  int64_t widest = 0;
  for (int axis = 0; axis < positions.Rank(); ++axis) {
    const int64_t span =
        std::ranges::count(except, axis) == 0 ? WidestSpan(draft, positions, axis) : 0;
    if (span > widest) time_axis = axis;
    widest = std::max(widest, span);
  }
  return time_axis;
}

std::vector<bool> AxesThatVary(const NetworkDraft& draft, const Tensor& positions) {
  if (positions.NumElements() == 0) throw ExampleTooShort("it gets no values");
  const auto has_frames = [&](int64_t code) {
    return code >= 0 && !draft[Position(code).layer].pooled;
  };
  if (TimeAxisOf(draft, positions) == kNoAxis &&
      std::ranges::any_of(positions.ToVector<int64_t>(), has_frames))
    throw ExampleTooShort("it gets only one of the frames");
  std::vector<bool> varies;
  for (int axis = 0; axis < positions.Rank(); ++axis) {
    // A value may have been repeated for each frame.
    const bool repeats =
        positions.Size(axis) > 1 && Eq(positions, positions.Narrow(axis, 0, 1)).All().As<bool>();
    varies.push_back(repeats || WidestSpan(draft, positions, axis) > 0);
  }
  return varies;
}

bool AreAllState(const Tensor& positions) { return Eq(positions, kStatePosition).All().As<bool>(); }

std::optional<Source> OnlySource(const Tensor& positions) {
  const Sizes codes = positions.ToVector<int64_t>();
  if (codes.empty() || codes[0] < 0 || std::ranges::count(codes, codes[0]) != std::ssize(codes))
    return std::nullopt;
  const Position position(codes[0]);
  return Source{position.layer, position.frame, position.column};
}

int64_t CountFrames(const Tensor& positions) {
  std::set<int64_t> frames;
  for (const int64_t code : positions.ToVector<int64_t>()) {
    if (code >= 0) frames.insert(Position(code).frame);
  }
  return std::ssize(frames);
}

Frames::Frames(NetworkDraft& draft, const GraphValue& value, int time_axis,
               std::vector<int> last_axes)
    : draft_(draft),
      moved_by_(value.moved_by),
      has_time_axis_(time_axis != kNoAxis),
      last_axes_(std::ssize(last_axes)) {
  // A single row gets an axis of its own, after all the others.
  const Tensor all = has_time_axis_ ? value.tensor : value.tensor.Unsqueeze(value.tensor.Rank());
  axes_ = {has_time_axis_ ? time_axis : all.Rank() - 1};
  for (int axis = 0; axis < all.Rank(); ++axis) {
    if (axis != axes_[0] && std::ranges::count(last_axes, axis) == 0) axes_.push_back(axis);
  }
  axes_.insert(axes_.end(), last_axes.begin(), last_axes.end());
  if (all.NumElements() == 0) throw ExampleTooShort("it gets no values");
  const Tensor rows = all.Permute(axes_);
  shape_ = rows.Shape();
  rows_ = shape_[0];
  width_ = rows.NumElements() / rows_;

  const Sizes positions = rows.ToVector<int64_t>();
  FindStep(positions);
  bool in_order = step_ > 0;
  for (int64_t column = 0; in_order && column < width_; ++column)
    in_order = TryDescribe(positions, column);
  if (!in_order && !TryDescribeShuffled(positions)) Refuse();
}

void Frames::Refuse() const {
  throw Error("it does not get the frames in their order{}",
              moved_by_.empty() ? "" : ", after " + moved_by_);
}

void Frames::RequireOrder() const {
  if (!shuffled_frames_.empty()) Refuse();
}

void Frames::FindStep(const Sizes& positions) {
  for (int64_t at = width_; at < std::ssize(positions); ++at) {
    const int64_t before = positions[at - width_];
    if (before < 0 || positions[at] < 0 || draft_[Position(before).layer].pooled) continue;
    step_ = Position(positions[at]).frame - Position(before).frame;
    return;
  }
}

bool Frames::TryDescribe(const Sizes& positions, int64_t column) {
  const auto code_at = [&](int64_t row) { return positions[row * width_ + column]; };
  int64_t first_row = 0;
  while (first_row < rows_ && code_at(first_row) < 0) ++first_row;
  if (first_row == rows_) {
    for (int64_t row = 0; row < rows_; ++row) {
      Require(code_at(row) == kZeroPosition,
              "it computes with an input other than the first. Linnet takes those as the past "
              "frames of a convolution or the state of a recurrent layer; --set gives one a value");
    }
    sources_.push_back({Source::kZeros});
    return true;
  }
  const Position first(code_at(first_row));
  const DraftLayer& layer = draft_[first.layer];
  const int64_t step = layer.pooled ? 0 : step_;
  const Source& source =
      sources_.emplace_back(Source{first.layer, first.frame - first_row * step, first.column});
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t frame = source.offset + row * step;
    const bool inside = frame >= 0 && frame < layer.rows;
    if (frame < 0 && code_at(row) == kStatePosition) {
      has_state_ = true;
    } else if (code_at(row) !=
               (inside ? Encode(source.layer, frame, source.column) : kZeroPosition)) {
      return false;
    }
  }
  return true;
}

/// Each row is one whole frame, and every frame has a row.
bool Frames::TryDescribeShuffled(const Sizes& positions) {
  if (std::ranges::min(positions) < 0) return false;
  step_ = 1;
  sources_.clear();
  for (const int64_t code : std::span(positions).first(width_))
    sources_.push_back({Position(code).layer, 0, Position(code).column});
  for (int64_t row = 0; row < rows_; ++row) {
    const int64_t frame = shuffled_frames_.emplace_back(Position(positions[row * width_]).frame);
    for (int64_t at = row * width_; const Source& source : sources_) {
      if (positions[at++] != Encode(source.layer, frame, source.column)) return false;
    }
  }
  const auto frames = std::ssize(std::set(shuffled_frames_.begin(), shuffled_frames_.end()));
  return std::ranges::all_of(
      sources_, [&](const Source& source) { return draft_[source.layer].rows == frames; });
}

Frames::Bands Frames::SplitIntoBands() const {
  const int64_t size = CountElements({shape_.end() - last_axes_, shape_.end()});
  Bands bands;
  std::map<Sources, int> known;
  for (auto run = sources_.begin(); run != sources_.end(); run += size) {
    const auto [band, is_new] = known.emplace(Sources(run, run + size), bands.count);
    if (is_new) bands.sources.insert(bands.sources.end(), run, run + size);
    bands.count += is_new ? 1 : 0;
    bands.of_run.push_back(band->second);
  }
  return bands;
}

Frames::Unframed Frames::Framing(int layer, int64_t offset, int64_t span) const {
  if (draft_[layer].pooled || !shuffled_frames_.empty()) return {layer};
  // Frames after the last row's, but fewer than a step, would give no row anyway.
  int64_t spare = step_ - 1;
  for (const Source& source : sources_) {
    if (source.layer == Source::kZeros || draft_[source.layer].pooled) continue;
    const int64_t last_used = source.offset + (rows_ - 1) * step_;
    spare = std::clamp<int64_t>(draft_[source.layer].rows - 1 - last_used, 0, spare);
  }
  return {layer, -offset, offset + (rows_ - 1) * step_ + span + spare - draft_[layer].rows};
}

Frames::Unframed Frames::GatherUnframed(const Sources& sources) const {
  constexpr size_t kMostParts = 256;
  // A part is one layer at one offset. They stand side by side, and a <Copy> picks from them.
  std::vector<std::pair<int, int64_t>> parts;
  std::vector<int> first_columns = {0};
  std::vector<int> columns;
  std::vector<float> is_data;
  for (const Source& source : sources) {
    is_data.push_back(source.layer == Source::kZeros ? 0 : 1);
    if (source.layer == Source::kZeros) {
      columns.push_back(0);
      continue;
    }
    const std::pair key(source.layer, source.offset);
    const auto part = std::ranges::find(parts, key) - parts.begin();
    if (part == std::ssize(parts)) {
      parts.push_back(key);
      const int64_t width = first_columns.back() + draft_[source.layer].width;
      RequireDim("the width of the values that it joins", width);
      first_columns.push_back(static_cast<int>(width));
    }
    Require(parts.size() <= kMostParts, "it takes over {} frames as one", kMostParts);
    columns.push_back(first_columns[part] + source.column);
  }
  Require(!parts.empty(), "it gets only zeros");

  Unframed all = Framing(parts[0].first, parts[0].second);
  if (parts.size() > 1 || step_ > 1) {
    for (size_t index = 0; index < parts.size(); ++index) {
      const auto [layer, before, after] = Framing(parts[index].first, parts[index].second);
      int part = draft_.Reframe(layer, before, after);
      if (step_ > 1 && !draft_[part].pooled) {
        part = draft_.Add({.marker = "<Subsample>",
                           .inputs = {part},
                           .window = WindowShape{{.stride = static_cast<int>(step_)}}});
      }
      all = {index == 0 ? part
                        : draft_.Add({.marker = "<Append>",
                                      .inputs = {all.layer, part},
                                      .width = first_columns[index + 1]})};
    }
  }
  all.layer = draft_.Copy(all.layer, columns);
  if (std::ranges::count(is_data, 0) > 0)
    all.layer = draft_.ScaleAndShift(all.layer, Tensor::Of(is_data, Device::Cpu()), 0);
  return all;
}

int Frames::Gather(const Sources& sources) const {
  const auto [layer, before, after] = GatherUnframed(sources);
  return draft_.Reframe(layer, before, after);
}

GraphValue Frames::Place(int layer, const std::vector<int>& columns, Sizes shape) const {
  Tensor rows = PositionsOf(draft_, layer).IndexSelect(1, {columns.begin(), columns.end()});
  if (!shuffled_frames_.empty() && !draft_[layer].pooled)
    rows = rows.IndexSelect(0, shuffled_frames_);
  shape[0] = rows.Size(0);
  std::vector<int> back(axes_.size());
  for (int index = 0; const int axis : axes_) back[axis] = index++;
  const Tensor placed = rows.Reshape(shape).Permute(back);
  return {.kind = GraphValue::Kind::kPositions,
          .tensor = has_time_axis_ ? placed : placed.Select(-1, 0),
          .moved_by = shuffled_frames_.empty() ? "" : moved_by_};
}

GraphValue Frames::Place(int layer, const std::vector<int>& columns) const {
  return Place(layer, columns, shape_);
}

GraphValue Frames::Place(int layer, const Bands& bands, const Sizes& last_sizes) const {
  const auto size = static_cast<int>(CountElements(last_sizes));
  Bounded({draft_[layer].rows, std::ssize(bands.of_run), size});
  std::vector<int> columns;
  for (const int band : bands.of_run) {
    for (int index = 0; index < size; ++index) columns.push_back(band * size + index);
  }
  Sizes shape = shape_;
  std::ranges::copy(last_sizes, shape.end() - last_axes_);
  return Place(layer, columns, shape);
}

}  // namespace linnet
