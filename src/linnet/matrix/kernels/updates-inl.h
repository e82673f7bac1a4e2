// The optimisers' steps; updates.h has their equations. See all-inl.h.

/// Clears the gradient while it is in the cache, which saves a pass over it.
template <typename Args, typename Team, typename At>
LINNET_KERNEL auto TakeGradient(const Args& args, Team team, At at) {
  auto* gradient = team.Row(args.gradient);
  const auto value = at.Load(gradient);
  if (args.clears) at.Store(decltype(value)(0), gradient);
  return value;
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::JudgeGradient& args, Team team) {
  const double norm = args.gradient_scale * std::sqrt(SumInDouble(team, team.Row(args.squares)));
  if (!team.Leads()) return;
  kernels::Verdict& verdict = *args.verdict;
  const bool too_long = args.max_norm > 0 && norm > args.max_norm;
  verdict.gradient_scale = args.gradient_scale * (too_long ? args.max_norm / norm : 1);
  verdict.skips = std::isfinite(norm) ? 0 : 1;
  verdict.skipped_steps += verdict.skips;
  if (verdict.skips != 0) verdict.last_bad_norm = norm;
}

/// Sets the gradient's scale. If the step is to be skipped, it clears the gradient and says so.
template <typename Args, typename Team, typename T>
LINNET_KERNEL bool Skips(const Args& args, Team team, T& scale) {
  scale = T(args.verdict != nullptr ? args.verdict->gradient_scale : args.gradient_scale);
  if (args.verdict == nullptr || args.verdict->skips == 0) return false;
  for (const auto at : team.Over(team.cols)) TakeGradient(args, team, at);
  return true;
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::AdamUpdate& args, Team team) {
  using T = typename Team::Scalar;
  T scale = 0;
  if (Skips(args, team, scale)) return;
  T* value = team.Row(args.value);
  T* mean = team.Row(args.mean);
  T* square = team.Row(args.square);
  for (const auto at : team.Over(team.cols)) {
    const auto g = scale * TakeGradient(args, team, at);
    const auto m = T(args.beta1) * at.Load(mean) + T(1 - args.beta1) * g;
    const auto v = T(args.beta2) * at.Load(square) + T(1 - args.beta2) * g * g;
    const auto move = T(args.step) * m / (Sqrt(v * T(args.square_correction)) + T(args.epsilon));
    at.Store(m, mean);
    at.Store(v, square);
    at.Store(at.Load(value) * T(1 - args.decay) - move, value);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::MomentumUpdate& args, Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  T scale = 0;
  if (Skips(args, team, scale)) return;
  T* value = team.Row(args.value);
  T* velocity = team.Row(args.velocity);
  const T step = T(args.step);
  for (const auto at : team.Over(team.cols)) {
    V m = scale * TakeGradient(args, team, at);
    if (args.momentum != 0) m = m + T(args.momentum) * at.Load(velocity);
    m = Clip(m, T(args.clip));
    V w = at.Load(value);
    w = w - T(args.decay) * w;
    if (args.l1 != 0) {
      const V sign = Select(w > V(0), V(1), Select(w < V(0), V(-1), V(0)));
      const V shrunk = w - sign * T(args.l1);
      // A weight that this step would carry across zero stops there.
      const V side = Select(shrunk - T(args.l1_step) * m > V(0), V(1), V(-1));
      w = Select(side * sign < V(0), V(0), shrunk);
      m = Select(side * sign < V(0), V(0), m);
    }
    if (args.momentum != 0) at.Store(m, velocity);
    at.Store(w - step * m, value);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::LimitRowNorms& args, Team team) {
  using T = typename Team::Scalar;
  T* value = team.Row(args.value);
  const T norm = std::sqrt(RowDot(team, value, value));
  if (norm <= T(args.limit)) return;
  for (const auto at : team.Over(team.cols))
    at.Store(at.Load(value) * (T(args.limit) / norm), value);
}
