// What attention needs besides its products. See all-inl.h.

/// Rotary positions (Su et al., 2021): value j and value j + half of a head turn as a pair. A
/// `sign` of -1 turns them back, which is the backward pass.
template <typename Team, typename T>
LINNET_KERNEL void RotateHead(Team team, const T* from, const T* rotation, T sign, T scale, T* to) {
  const int half = team.cols / 2;
  for (const auto at : team.Over(half)) {
    const auto cosine = scale * at.Load(rotation);
    const auto sine = sign * scale * at.Load(rotation + half);
    const auto x = at.Load(from);
    const auto y = at.Load(from + half);
    at.Store(x * cosine - y * sine, to);
    at.Store(y * cosine + x * sine, to + half);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::MoveHeads& args, Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  const int sequence = team.row / args.height;
  const int frame = team.row - sequence * args.height;
  const int row = args.starts[sequence] + frame;
  const bool is_padding = row >= args.starts[sequence + 1];
  if (is_padding && !args.to_stack) return;
  for (int64_t head = 0; head < args.heads; ++head) {
    const int64_t stacked = (int64_t{sequence} * args.heads + head) * args.height + frame;
    T* to = args.to_stack ? team.Row(args.to, stacked) : team.Row(args.to, row) + head * team.cols;
    if (is_padding) {
      for (const auto at : team.Over(team.cols)) at.Store(V(0), to);
      continue;
    }
    const T* from =
        args.to_stack ? team.Row(args.from, row) + head * team.cols : team.Row(args.from, stacked);
    if (args.rotations.data != nullptr) {
      RotateHead(team, from, team.Row(args.rotations, args.origin + frame),
                 T(args.to_stack ? 1 : -1), T(args.scale), to);
    } else {
      for (const auto at : team.Over(team.cols)) at.Store(T(args.scale) * at.Load(from), to);
    }
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::MaskedSoftmax& args, Team team) {
  using T = typename Team::Scalar;
  const int slice = team.row / args.queries;
  const int query = args.first_query + team.row - slice * args.queries;
  const int sequence = (args.first_slice + slice) / args.heads;
  const int length = args.starts[sequence + 1] - args.starts[sequence];
  const int first = std::min(std::max(query - args.past - args.first_key, 0), team.cols);
  const int last_key = query + std::min(args.future, length - 1 - query);
  const int end = std::max(std::min(last_key + 1 - args.first_key, team.cols), first);
  T* scores = team.Row(args.scores);
  for (const int j : team.Each(first)) scores[j] = 0;
  for (const int j : team.Each(team.cols - end)) scores[end + j] = 0;
  if (first >= end) return;
  Team seen = team;
  seen.cols = end - first;
  Run(kernels::Softmax{{}, {scores + first, 0}, {scores + first, 0}, /*log=*/false}, seen);
}
