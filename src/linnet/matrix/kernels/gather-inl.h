// Kernels that move values by index. Each output has one writer, so none needs an atomic sum and
// results repeat. See all-inl.h.

template <typename Team>
LINNET_KERNEL void Run(const kernels::GatherRows& args, Team team) {
  using V = typename Team::Value;
  const int source = args.rows[team.row];
  auto* out = team.Row(args.out);
  for (const auto at : team.Over(team.cols)) {
    const V value = source >= 0 ? at.Load(team.Row(args.in, source)) : V(0);
    at.Store(args.add ? at.Load(out) + value : value, out);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::PoolColumns& args, Team team) {
  using T = typename Team::Scalar;
  const T* in = team.Row(args.in);
  T* out = team.Row(args.out);
  for (const int j : team.Each(team.cols)) {
    const int first = args.groups.starts[j];
    T pooled = 0;
    for (int k = first; k < args.groups.starts[j + 1]; ++k) {
      const T value = in[args.groups.members[k]];
      if (!args.maximum) {
        pooled += value;
      } else if (k == first || value > pooled || std::isnan(value)) {
        pooled = value;
      }
    }
    out[j] = T(args.scale) * pooled;
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::MaxColumnsBackward& args, Team team) {
  const auto* in = team.Row(args.in);
  const auto* out = team.Row(args.out);
  const auto* out_diff = team.Row(args.out_diff);
  for (const int j : team.Each(team.cols)) {
    typename Team::Scalar sum = 0;
    for (int k = args.inverse.starts[j]; k < args.inverse.starts[j + 1]; ++k) {
      const int pool = args.inverse.members[k];
      if (in[j] == out[pool]) sum += out_diff[pool];
    }
    team.Row(args.in_diff)[j] = sum;
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::PickEntries& args, Team team) {
  for (const int64_t k : team.Each(team.cols)) {
    team.Row(args.values)[k] =
        team.Row(args.matrix, args.positions[2 * k])[args.positions[2 * k + 1]];
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::AddToEntries& args, Team team) {
  for (const int64_t k : team.Each(team.cols)) {
    team.Row(args.matrix, args.positions[2 * k])[args.positions[2 * k + 1]] +=
        team.Row(args.values)[k];
  }
}
