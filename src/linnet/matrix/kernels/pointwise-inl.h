// Kernels in which no column needs another. See all-inl.h.

/// A limit of 0 turns the clip off. NaN passes through.
template <typename V, typename T>
LINNET_KERNEL V Clip(V x, T limit) {
  return limit > 0 ? Select(x > V(limit), V(limit), Select(x < V(-limit), V(-limit), x)) : x;
}

template <typename V>
LINNET_KERNEL V Relu(V x) {
  return Select(x < V(0), V(0), x);
}

template <typename V>
LINNET_KERNEL V Square(V x) {
  return x * x;
}

/// In the backward functions, `a` is the forward output and `b` its derivative.
template <kernels::Function kFunction, typename V, typename T>
LINNET_KERNEL V Evaluate(V a, V b, V old, T alpha, T beta) {
  using enum kernels::Function;
  switch (kFunction) {
    case kScaleAndShift: return alpha * a + beta;
    case kAddScaled: return alpha * a + beta * b;
    case kMultiply: return a * b;
    case kAddProduct: return old + a * b;
    case kClip: return Clip(a, alpha);
    case kLog: return Log(a + alpha);
    case kSigmoid: return Sigmoid(a);
    case kSigmoidBackward: return b * a * (1 - a);
    case kTanh: return Tanh(a);
    case kTanhBackward: return b * (1 - a * a);
    case kRelu: return Relu(a);
    case kReluBackward: return Select(a > V(0), b, V(0));
    case kDivide: return a / b;
    case kExp: return Square(Exp(a * T(0.5)));  // The CPU's Exp stops short of infinity.
    case kSqrt: return Sqrt(a);
  }
  return old;
}

template <kernels::Function kFunction, typename Team>
LINNET_KERNEL void Run(const kernels::Pointwise<kFunction>& args, Team team) {
  using T = typename Team::Scalar;
  const T* a = team.Row(args.a);
  const T* b = team.Row(args.b);
  T* out = team.Row(args.out);
  // The compiler drops the loads that a function does not use.
  for (const auto at : team.Over(team.cols)) {
    at.Store(Evaluate<kFunction>(at.Load(a), at.Load(b), at.Load(out), T(args.alpha), T(args.beta)),
             out);
  }
}

/// In [0, 1), from 32-bit arithmetic that compilers vectorise (MurmurHash3's finaliser).
LINNET_KERNEL float UniformAt(uint64_t row_seed, int column) {
  uint32_t bits = static_cast<uint32_t>(row_seed) + static_cast<uint32_t>(column) * 0x9e3779b9U;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bU + static_cast<uint32_t>(row_seed >> 32);
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  return static_cast<float>(static_cast<int32_t>(bits >> 8)) * 0x1p-24F;
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::Dropout& args, Team team) {
  using T = typename Team::Scalar;
  const T* in = team.Row(args.in);
  T* out = team.Row(args.out);
  const uint64_t seed = RandomBits(args.seed, team.row);
  const auto rate = static_cast<float>(args.rate);
  const T scale = args.rate < 1 ? T(1 / (1 - args.rate)) : 0;
  for (const int j : team.Each(team.cols)) out[j] = in[j] * (UniformAt(seed, j) < rate ? 0 : scale);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ScaleRows& args, Team team) {
  const auto* in = team.Row(args.in);
  auto* out = team.Row(args.out);
  const auto scale = *team.Row(args.scales);
  for (const auto at : team.Over(team.cols)) {
    const auto scaled = scale * at.Load(in);
    at.Store(args.add ? at.Load(out) + scaled : scaled, out);
  }
}

// A few rows at a time, so that the CPU reads memory nearly in order.
inline constexpr int kRowsPerColumnSum = 16;

/// Adds `term(at, row)` over the rows.
template <typename Team>
LINNET_KERNEL void AddOverRows(const kernels::AddColumnDots& args, Team team, auto term) {
  auto* out = team.Row(args.out);
  for (int first = 0; first < args.rows; first += kRowsPerColumnSum) {
    const int end = std::min(first + kRowsPerColumnSum, args.rows);
    for (const auto at : team.Over(team.cols)) {
      typename Team::Value sum(0);
      LINNET_UNROLL
      for (int row = first; row < end; ++row) sum = sum + term(at, row);
      at.Store(at.Load(out) + sum, out);
    }
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::AddColumnDots& args, Team team) {
  const auto a = [&](auto at, int row) { return at.Load(team.Row(args.a, row)); };
  if (args.b.data == nullptr) {
    AddOverRows(args, team, a);
  } else {
    AddOverRows(args, team,
                [&](auto at, int row) { return a(at, row) * at.Load(team.Row(args.b, row)); });
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::Sample& args, Team team) {
  using T = typename Team::Scalar;
  const T* means = team.Row(args.means);
  T* out = team.Row(args.out);
  const uint64_t seed = RandomBits(args.seed, team.row);
  for (const int j : team.Each(team.cols)) {
    out[j] = args.gaussian ? means[j] + GaussianFrom(RandomBits(seed, j))
                           : T(UniformAt(seed, j) < means[j]);
  }
}
