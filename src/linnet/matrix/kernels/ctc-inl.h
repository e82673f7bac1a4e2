// The CTC loss of one sequence and its derivative (Graves et al., 2006). See all-inl.h.
//
// The states are the labels with a blank before, between and after them. Sums are in the log
// domain: within one frame of a long utterance, states differ by more than a double's range.
// Every few frames a row is lowered by its greatest value, because a float that grew with the
// utterance would have no digits left for the differences.

/// Stands for log(0), but finite, so that differences of it are not NaN.
inline constexpr float kImpossible = -1e30F;

template <typename V>
LINNET_KERNEL V LogSum(V a, V b, V c) {
  const V top = Max(a, Max(b, c));
  return top + Log(Exp(a - top) + Exp(b - top) + Exp(c - top));
}

/// One sequence's labels and its share of the work space.
template <typename T>
struct CtcLattice {
  const int32_t* labels;
  int blank;
  int states;
  T* work;

  LINNET_KERNEL int ClassOf(int state) const { return state % 2 == 1 ? labels[state / 2] : blank; }
  LINNET_KERNEL T* Row(int64_t index) const {
    return work + index * (states + 2 * kernels::kCtcMargin) + kernels::kCtcMargin;
  }
  /// Zero where a state can be entered from two states back, else impossible.
  LINNET_KERNEL T* Skips() const { return Row(0); }
  LINNET_KERNEL T* Emissions() const { return Row(1); }
  /// The log probability of the rest from frame t on; two rows take turns.
  LINNET_KERNEL T* Beta(int t) const { return Row(2 + t % 2); }
  /// The log probability up to frame t, which may be -1. Later, the states' posteriors.
  LINNET_KERNEL T* Alpha(int t) const { return Row(kernels::kCtcSpareRows + t); }
  /// What was taken off Alpha(t), beyond that of the frames before. It lies in the margin.
  LINNET_KERNEL T& Lowering(int t) const { return Alpha(t)[states]; }
};

template <typename Team, typename T>
LINNET_KERNEL void StartCtc(const CtcLattice<T>& lattice, int frames, Team team) {
  for (const int index : team.Each(lattice.states + 2 * kernels::kCtcMargin)) {
    const int s = index - kernels::kCtcMargin;
    const bool skips = s >= 3 && s < lattice.states && lattice.ClassOf(s) != lattice.ClassOf(s - 2);
    lattice.Skips()[s] = skips ? 0 : kImpossible;
    lattice.Alpha(-1)[s] = s == 0 ? 0 : kImpossible;
    lattice.Beta(frames)[s] = s == lattice.states - 1 ? 0 : kImpossible;
    lattice.Beta(frames + 1)[s] = kImpossible;
  }
  for (const int t : team.Each(frames)) lattice.Alpha(t)[-1] = lattice.Alpha(t)[-2] = kImpossible;
}

template <typename Team, typename T>
LINNET_KERNEL void GatherEmissions(const CtcLattice<T>& lattice, const T* log_probs, Team team) {
  for (const int s : team.Each(lattice.states))
    lattice.Emissions()[s] = log_probs[lattice.ClassOf(s)];
  team.Sync();
}

/// What to take off the row that follows this one, at frame t.
template <typename Team, typename T>
LINNET_KERNEL T LoweringAt(int t, const T* row, int states, Team team) {
  constexpr int kFramesBetween = 16;
  if (t % kFramesBetween != kFramesBetween - 1) return 0;
  typename Team::Value tops(kImpossible);
  for (const auto at : team.Over(states)) tops = Max(tops, at.Or(at.Load(row), T{kImpossible}));
  const T top = team.Max(tops);
  return top < kImpossible / 2 ? 0 : top;
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::Ctc& args, Team team) {
  using T = typename Team::Scalar;
  const int first = args.frame_starts[team.row];
  const int frames = args.frame_starts[team.row + 1] - first;
  const int first_label = args.label_starts[team.row];
  const int states = 2 * (args.label_starts[team.row + 1] - first_label) + 1;
  const CtcLattice<T> lattice{
      args.labels + first_label, args.blank, states,
      team.Row(args.work, 0) + int64_t{args.work_starts[team.row]} * kernels::kCtcWorkUnit};
  StartCtc(lattice, frames, team);

  double lowered = 0;
  for (int t = 0; t < frames; ++t) {
    GatherEmissions(lattice, team.Row(args.log_probs, first + t), team);
    const T* before = lattice.Alpha(t - 1);
    const T lowering = LoweringAt(t, before, states, team);
    lowered += lowering;
    if (team.Leads()) lattice.Lowering(t) = lowering;
    for (const auto at : team.Over(states)) {
      const auto skipped = at.Load(before - 2) + at.Load(lattice.Skips());
      const auto arriving = LogSum(at.Load(before), at.Load(before - 1), skipped);
      at.Store(arriving - lowering + at.Load(lattice.Emissions()), lattice.Alpha(t));
    }
  }
  team.Sync();
  const T on_blank = lattice.Alpha(frames - 1)[states - 1];
  const T on_label = lattice.Alpha(frames - 1)[states - 2];
  const T total =
      std::max(on_blank, on_label) + std::log1p(std::exp(-std::abs(on_blank - on_label)));
  const bool possible = !(total < kImpossible / 2);
  if (team.Leads())
    *team.Row(args.losses) =
        possible ? static_cast<T>(-total - lowered) : std::numeric_limits<T>::infinity();
  if (args.logits_diff.data == nullptr) return;

  double total_here = total;  // On the scale of the two rows at hand.
  for (int t = frames - 1; t >= 0; --t) {
    GatherEmissions(lattice, team.Row(args.log_probs, first + t), team);
    const T* after = lattice.Beta(t + 1);
    const T lowering = LoweringAt(t, after, states, team);
    for (const auto at : team.Over(states)) {
      const auto skipped = at.Load(after + 2) + at.Load(lattice.Skips() + 2);
      const auto leaving = LogSum(at.Load(after), at.Load(after + 1), skipped);
      at.Store(Exp(at.Load(lattice.Alpha(t)) + leaving - static_cast<T>(total_here)),
               lattice.Alpha(t));
      at.Store(leaving - lowering + at.Load(lattice.Emissions()), lattice.Beta(t));
    }
    total_here += static_cast<double>(lattice.Lowering(t)) - lowering;
    const T* log_probs = team.Row(args.log_probs, first + t);
    for (const auto at : team.Over(team.cols)) {
      at.Store(Exp(at.Load(log_probs)) * T(possible), team.Row(args.logits_diff, first + t));
    }
  }
  team.Sync();
  if (!possible) return;
  for (const int t : team.Each(frames)) {
    const T* posterior = lattice.Alpha(t);
    T* diff = team.Row(args.logits_diff, first + t);
    T blank = posterior[0];
    T labels = 0;
    for (int s = 1; s < states; s += 2) {
      labels += posterior[s];
      blank += posterior[s + 1];
    }
    const T share = 1 / (blank + labels);  // 1, but for rounding.
    for (int s = 1; s < states; s += 2) diff[lattice.ClassOf(s)] -= share * posterior[s];
    diff[args.blank] -= share * blank;
  }
}
