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
  const RowSpan span = SequenceAround(args.sequences, team.row);
  const int64_t source = std::min(std::max(int64_t{team.row} + args.offset, span.first), span.last);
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
  const RowSpan span = SequenceAround(args.sequences, team.row);
  auto* out = team.Row(args.out);
  for (const auto at : team.Over(team.cols)) {
    auto sum = at.Load(out);
    int64_t source = int64_t{team.row} + args.first;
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
