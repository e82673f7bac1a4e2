// Losses of single frames, and their sums. See all-inl.h.

template <typename Team>
LINNET_KERNEL void Run(const kernels::CrossEntropy& args, Team team) {
  using T = typename Team::Scalar;
  constexpr T kLeastProbability = 1e-20;
  const T* in = team.Row(args.in);
  T* diff = args.diff.data != nullptr ? team.Row(args.diff) : nullptr;
  const T weight = team.Row(args.row_weights, 0)[team.row];
  const T top = RowMax(team, in);
  T factor = 1;
  if (args.logits) {
    typename Team::Value sum(0);
    for (const auto at : team.Over(team.cols)) {
      const auto power = Exp(at.Load(in) - top);
      sum = sum + at.Or(power, 0);
      if (diff != nullptr) at.Store(power, diff);
    }
    factor = 1 / team.Sum(sum);
  }
  for (const auto at : team.Over(diff != nullptr ? team.cols : 0))
    at.Store(at.Load(args.logits ? diff : in) * factor * weight, diff);
  team.Sync();

  const int first = args.starts[team.row];
  double loss = 0;
  for (const int k : team.Each(args.starts[team.row + 1] - first)) {
    const int target = args.classes[first + k];
    const T target_weight = team.Row(args.target_weights, 0)[first + k];
    const T probability = args.logits ? std::exp(in[target] - top) * factor : in[target];
    loss -= target_weight * std::log(probability + kLeastProbability);
    if (diff != nullptr) diff[target] -= target_weight;
  }
  loss = team.SumEach(loss);
  const bool right = FirstColumnOf(team, in, top) == args.best_classes[team.row];
  if (!team.Leads()) return;
  team.Row(args.results, 0)[team.row] = T(loss);
  team.Row(args.results, 1)[team.row] = right ? weight : 0;
}

template <typename Team, typename T>
LINNET_KERNEL double SumInDouble(Team team, const T* x) {
  double sum = 0;
  for (const int j : team.Each(team.cols)) sum += x[j];
  return team.SumEach(sum);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::AddRowSums& args, Team team) {
  const double sum = SumInDouble(team, team.Row(args.in));
  if (team.Leads()) args.sums[team.row] += sum;
}
