// Kernels that look across the frames of a sequence. See all-inl.h.

/// The first and last row of the sequence that holds `row`.
struct RowSpan {
  int64_t first;
  int64_t last;
};

LINNET_KERNEL RowSpan SequenceAround(kernels::Sequences sequences, int row) {
  const int sequence = sequences.of_row[row];
  return {sequences.starts[sequence], sequences.starts[sequence + 1] - 1};
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ShiftFrames& args, Team team) {
  const int own = args.origin + team.row;
  const RowSpan span = SequenceAround(args.sequences, own);
  const int64_t source = std::min(std::max(int64_t{own} + args.offset, span.first), span.last);
  const auto* in = team.Row(args.in, source);
  auto* out = team.Row(args.out);
  for (const auto at : team.Over(team.cols)) at.Store(at.Load(in), out);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ShiftFramesBackward& args, Team team) {
  const RowSpan span = SequenceAround(args.sequences, team.row);
  // An edge frame also served every reader that looked beyond it.
  const int64_t reader = int64_t{team.row} - args.offset;
  const int64_t first = team.row == span.first ? span.first : std::max(reader, span.first);
  const int64_t last = team.row == span.last ? span.last : std::min(reader, span.last);
  auto* in_diff = team.Row(args.in_diff);
  for (const auto at : team.Over(team.cols)) {
    auto sum = at.Load(in_diff);
    for (int64_t row = first; row <= last; ++row) sum = sum + at.Load(team.Row(args.out_diff, row));
    at.Store(sum, in_diff);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::PoolSequences& args, Team team) {
  using T = typename Team::Scalar;
  const int first = args.sequences.starts[team.row];
  const int end = args.sequences.starts[team.row + 1];
  const T factor = T(args.scale / (args.per_frame * (end - first) + args.constant));
  for (const auto at : team.Over(team.cols)) {
    typename Team::Value sum(0);
    for (int row = first; row < end; ++row) sum = sum + at.Load(team.Row(args.in, row));
    for (int row = first; row < end; ++row) at.Store(sum * factor, team.Row(args.out, row));
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::FilterFrames& args, Team team) {
  const int own = args.origin + team.row;
  const RowSpan span = SequenceAround(args.sequences, own);
  auto* out = team.Row(args.out);
  for (const auto at : team.Over(team.cols)) {
    auto sum = at.Load(out);
    int64_t source = int64_t{own} + args.first;
    for (int tap = 0; tap < args.taps; ++tap, source += args.step) {
      if (source < span.first || source > span.last) continue;
      sum = sum + at.Load(team.Row(args.filter, tap)) * at.Load(team.Row(args.in, source));
    }
    at.Store(sum, out);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::FilterGradient& args, Team team) {
  const int64_t offset = args.first + int64_t{team.row} * args.step;
  auto* gradient = team.Row(args.gradient);
  for (int row = 0; row < args.frames; ++row) {
    const RowSpan span = SequenceAround(args.sequences, row);
    if (row + offset < span.first || row + offset > span.last) continue;
    const auto* in = team.Row(args.in, row + offset);
    const auto* out_diff = team.Row(args.out_diff, row);
    for (const auto at : team.Over(team.cols))
      at.Store(at.Load(gradient) + at.Load(in) * at.Load(out_diff), gradient);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ReduceSequences& args, Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  const int sequence = args.pooled.of_row[team.row];
  const int first = args.frames.starts[sequence];
  const int end = args.frames.starts[sequence + 1];
  const bool maximum = args.reduction == kernels::Reduction::kMax;
  const T share = args.reduction == kernels::Reduction::kMean ? T(1) / std::max(end - first, 1) : 1;
  const V start(maximum ? std::numeric_limits<T>::lowest() : 0);
  T* out = team.Row(args.out);
  for (const auto at : team.Over(team.cols)) at.Store(start, out);
  // A few rows at a time, so that the CPU reads memory in order and long sums lose less.
  constexpr int kBlock = 32;
  for (int block = first; block < end; block += kBlock) {
    for (const auto at : team.Over(team.cols)) {
      V part = start;
      for (int row = block; row < std::min(block + kBlock, end); ++row) {
        V value = at.Load(team.Row(args.a, row));
        if (args.b.data != nullptr) value = value * at.Load(team.Row(args.b, row));
        part = maximum ? Max(part, value) : part + value;
      }
      at.Store(maximum ? Max(at.Load(out), part) : at.Load(out) + share * part, out);
    }
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::SpreadRows& args, Team team) {
  using T = typename Team::Scalar;
  using enum kernels::Spreading;
  const int sequence = args.frames.of_row[team.row];
  const T frames = args.frames.starts[sequence + 1] - args.frames.starts[sequence];
  const T* row = team.Row(args.rows, args.pooled.starts[sequence]);
  for (const auto at : team.Over(team.cols)) {
    auto value = at.Load(row);
    switch (args.spreading) {
      case kCopy: break;
      case kShare: value = value / frames; break;
      case kAdd: value = at.Load(team.Row(args.in)) + value; break;
      case kSubtract: value = at.Load(team.Row(args.in)) - value; break;
      case kMultiply: value = at.Load(team.Row(args.in)) * value; break;
    }
    at.Store(value, team.Row(args.out));
  }
}
