// Kernels that need a sum or a maximum over their row. See all-inl.h.

template <typename Team, typename T>
LINNET_KERNEL T RowSum(Team team, const T* x) {
  typename Team::Value sum(0);
  for (const auto at : team.Over(team.cols)) sum = sum + at.Load(x);
  return team.Sum(sum);
}

template <typename Team, typename T>
LINNET_KERNEL T RowDot(Team team, const T* a, const T* b) {
  typename Team::Value sum(0);
  for (const auto at : team.Over(team.cols)) sum = sum + at.Load(a) * at.Load(b);
  return team.Sum(sum);
}

template <typename Team, typename T>
LINNET_KERNEL T RowMax(Team team, const T* x) {
  constexpr T kLowest = std::numeric_limits<T>::lowest();
  typename Team::Value top(kLowest);
  for (const auto at : team.Over(team.cols)) top = Max(top, at.Or(at.Load(x), kLowest));
  return team.Max(top);
}

/// The first column that holds `top`, the row's maximum.
template <typename Team, typename T>
LINNET_KERNEL int FirstColumnOf(Team team, const T* x, T top) {
  int first = team.cols - 1;
  for (const int j : team.Each(team.cols)) {
    if (x[j] < top) continue;
    first = j;
    break;
  }
  return -team.MaxEach(-first);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::Softmax& args, Team team) {
  const auto* in = team.Row(args.in);
  auto* out = team.Row(args.out);
  const auto top = RowMax(team, in);
  typename Team::Value sum(0);
  for (const auto at : team.Over(team.cols)) {
    const auto shifted = at.Load(in) - top;
    const auto power = Exp(shifted);
    sum = sum + at.Or(power, 0);
    at.Store(args.log ? shifted : power, out);
  }
  const auto total = team.Sum(sum);
  const auto factor = args.log ? std::log(total) : 1 / total;
  for (const auto at : team.Over(team.cols)) {
    at.Store(args.log ? at.Load(out) - factor : at.Load(out) * factor, out);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::SoftmaxBackward& args, Team team) {
  const auto* out = team.Row(args.out);
  const auto* out_diff = team.Row(args.out_diff);
  auto* in_diff = team.Row(args.in_diff);
  const auto total = args.log ? RowSum(team, out_diff) : RowDot(team, out, out_diff);
  for (const auto at : team.Over(team.cols)) {
    const auto y = at.Load(out);
    const auto e = at.Load(out_diff);
    at.Store(args.log ? e - Exp(y) * total : y * (e - total), in_diff);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::Normalize& args, Team team) {
  using T = typename Team::Scalar;
  const T* in = team.Row(args.in);
  T* out = team.Row(args.out);
  const T mean = args.centre ? RowSum(team, in) / T(team.cols) : 0;
  for (const auto at : team.Over(team.cols)) at.Store(at.Load(in) - mean, out);
  const T scale = 1 / std::sqrt(T(args.weight) * RowDot(team, out, out) + T(args.epsilon));
  for (const auto at : team.Over(team.cols)) at.Store(at.Load(out) * scale, out);
  if (team.Leads()) *team.Row(args.scales) = scale;
  if (args.gain.data == nullptr) return;
  T* result = team.Row(args.result);
  for (const auto at : team.Over(team.cols))
    at.Store(at.Load(out) * at.Load(team.Row(args.gain, 0)), result);
  if (args.bias.data == nullptr) return;
  for (const auto at : team.Over(team.cols))
    at.Store(at.Load(result) + at.Load(team.Row(args.bias, 0)), result);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::NormalizeBackward& args, Team team) {
  using T = typename Team::Scalar;
  const T* out = team.Row(args.out);
  const T* out_diff = team.Row(args.out_diff);
  T* in_diff = team.Row(args.in_diff);
  if (args.gain.data != nullptr) {
    for (const auto at : team.Over(team.cols))
      at.Store(at.Load(out_diff) * at.Load(team.Row(args.gain, 0)), in_diff);
    out_diff = in_diff;
  }
  const T scale = *team.Row(args.scales);
  const T mean = args.centre ? RowSum(team, out_diff) / T(team.cols) : 0;
  const T along = T(args.weight) * RowDot(team, out, out_diff);
  for (const auto at : team.Over(team.cols)) {
    at.Store(scale * (at.Load(out_diff) - mean - along * at.Load(out)), in_diff);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::RowDots& args, Team team) {
  const auto dot = RowDot(team, team.Row(args.a), team.Row(args.b));
  if (team.Leads()) *team.Row(args.out) = dot;
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ArgMax& args, Team team) {
  const auto* in = team.Row(args.in);
  const int first = FirstColumnOf(team, in, RowMax(team, in));
  if (team.Leads()) args.out[team.row] = first;
}
