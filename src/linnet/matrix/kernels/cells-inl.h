// The recurrent cells: one frame of one unit, forward and backward. See all-inl.h.

/// What a cell reads and writes. Each uses only some of it.
template <typename V>
struct Unit {
  V gate[4];       // Forward: the input products in, the activations out.
  V recurrent[4];  // The recurrent products.
  V peephole[3];
  V previous_output, previous_state, state;

  V gate_diff[4], recurrent_diff[4];
  V state_diff;            // Arrives from the next frame, and leaves for the previous one.
  V previous_output_diff;  // Only what does not pass through the recurrent product.
};

/// h = tanh(x + r), or the ReLU of it.
template <typename T, bool kRelu>
struct PlainCell {
  static constexpr Cell kShape{Cell::Kind::kTanh};

  template <typename V>
  LINNET_KERNEL static V Forward(const Cell& /*cell*/, Unit<V>& u) {
    const V sum = u.gate[0] + u.recurrent[0];
    return u.gate[0] = kRelu ? Relu(sum) : Tanh(sum);
  }

  template <typename V>
  LINNET_KERNEL static void Backward(const Cell& cell, V dh, Unit<V>& u) {
    const V h = u.gate[0];
    dh = Clip(dh, T(cell.output_diff_clip));
    u.gate_diff[0] = kRelu ? Select(h > V(0), dh, V(0)) : dh * (1 - h * h);
  }
};

/// PyTorch's LSTM. Gates i, f, g, o: c = f*c + i*g, h = o*tanh(c).
struct LstmCell {
  static constexpr Cell kShape{Cell::Kind::kLstm};

  template <typename V>
  LINNET_KERNEL static V Forward(const Cell& /*cell*/, Unit<V>& u) {
    const V i = u.gate[0] = Sigmoid(u.gate[0] + u.recurrent[0]);
    const V f = u.gate[1] = Sigmoid(u.gate[1] + u.recurrent[1]);
    const V g = u.gate[2] = Tanh(u.gate[2] + u.recurrent[2]);
    const V o = u.gate[3] = Sigmoid(u.gate[3] + u.recurrent[3]);
    u.state = f * u.previous_state + i * g;
    return o * Tanh(u.state);
  }

  template <typename V>
  LINNET_KERNEL static void Backward(const Cell& /*cell*/, V dh, Unit<V>& u) {
    const auto [i, f, g, o] = u.gate;
    const V squashed = Tanh(u.state);
    const V dc = u.state_diff + dh * o * (1 - squashed * squashed);
    u.gate_diff[0] = dc * g * i * (1 - i);
    u.gate_diff[1] = dc * u.previous_state * f * (1 - f);
    u.gate_diff[2] = dc * i * (1 - g * g);
    u.gate_diff[3] = dh * squashed * o * (1 - o);
    u.state_diff = dc * f;
  }
};

/// PyTorch's GRU. Gates r, z, n: n = tanh(x_n + r*r_n), h = (1 - z)*n + z*h.
struct GruCell {
  static constexpr Cell kShape{Cell::Kind::kGru};

  template <typename V>
  LINNET_KERNEL static V Forward(const Cell& /*cell*/, Unit<V>& u) {
    const V r = u.gate[0] = Sigmoid(u.gate[0] + u.recurrent[0]);
    const V z = u.gate[1] = Sigmoid(u.gate[1] + u.recurrent[1]);
    const V n = u.gate[2] = Tanh(u.gate[2] + r * u.recurrent[2]);
    u.state = u.recurrent[2];
    return n + z * (u.previous_output - n);
  }

  template <typename V>
  LINNET_KERNEL static void Backward(const Cell& /*cell*/, V dh, Unit<V>& u) {
    const V r = u.gate[0];
    const V z = u.gate[1];
    const V n = u.gate[2];
    const V dn = u.gate_diff[2] = dh * (1 - z) * (1 - n * n);
    u.recurrent_diff[2] = dn * r;
    u.recurrent_diff[1] = u.gate_diff[1] = dh * (u.previous_output - n) * z * (1 - z);
    u.recurrent_diff[0] = u.gate_diff[0] = dn * u.state * r * (1 - r);
    u.previous_output_diff = dh * z;
  }
};

/// Kaldi's LSTM before its projection. Gates g, i, f, o; the last three see the state.
template <typename T>
struct PeepholeLstmCell {
  static constexpr Cell kShape{Cell::Kind::kPeepholeLstm};

  template <typename V>
  LINNET_KERNEL static V Forward(const Cell& cell, Unit<V>& u) {
    const V old = u.previous_state;
    const V g = u.gate[0] = Tanh(u.gate[0] + u.recurrent[0]);
    const V i = u.gate[1] = Sigmoid(u.gate[1] + u.recurrent[1] + u.peephole[0] * old);
    const V f = u.gate[2] = Sigmoid(u.gate[2] + u.recurrent[2] + u.peephole[1] * old);
    u.state = Clip(g * i + f * old, T(cell.state_clip));
    const V o = u.gate[3] = Sigmoid(u.gate[3] + u.recurrent[3] + u.peephole[2] * u.state);
    return o * Tanh(u.state);
  }

  template <typename V>
  LINNET_KERNEL static void Backward(const Cell& cell, V dh, Unit<V>& u) {
    const auto [g, i, f, o] = u.gate;
    const V squashed = Tanh(u.state);
    const V d_o = dh * squashed * o * (1 - o);
    V dc = u.state_diff + dh * o * (1 - squashed * squashed) + d_o * u.peephole[2];
    dc = Clip(dc, T(cell.state_diff_clip));
    if (cell.state_clip > 0 && !cell.clip_is_transparent) {
      dc = Select(Abs(u.state) < V(cell.state_clip), dc, V(0));
    }
    const T limit = cell.gates_diff_clip;
    u.gate_diff[0] = Clip(dc * i * (1 - g * g), limit);
    u.gate_diff[1] = Clip(dc * g * i * (1 - i), limit);
    u.gate_diff[2] = Clip(dc * u.previous_state * f * (1 - f), limit);
    u.gate_diff[3] = Clip(d_o, limit);
    u.state_diff = dc * f + u.gate_diff[1] * u.peephole[0] + u.gate_diff[2] * u.peephole[1];
  }
};

/// Moves one value for each of kCount blocks that lie side by side in a row.
template <int kCount, typename At, typename T, typename V>
LINNET_KERNEL void LoadBlocks(At at, const T* row, int64_t width, V* values) {
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k) values[k] = at.Load(row + k * width);
}

template <int kCount, typename At, typename T, typename V>
LINNET_KERNEL void StoreBlocks(At at, const V* values, T* row, int64_t width) {
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k) at.Store(values[k], row + k * width);
}

/// Loads what both passes read.
template <typename Equations, typename Args, typename Team, typename At, typename V>
LINNET_KERNEL void LoadUnit(const Args& args, Team team, At at, Unit<V>& u) {
  constexpr Cell kShape = Equations::kShape;
  LoadBlocks<kShape.NumGates()>(at, team.Row(args.gates), team.cols, u.gate);
  if (kShape.kind == Cell::Kind::kPeepholeLstm) {
    LoadBlocks<3>(at, team.Row(args.peepholes, 0), args.peepholes.stride, u.peephole);
  }
  if (kShape.HasRecurrentDiff()) u.previous_output = at.Load(team.Row(args.previous_output));
  if (kShape.CarriesState()) u.previous_state = at.Load(team.Row(args.previous_state));
}

template <typename Equations, typename Team>
LINNET_KERNEL void RunCell(const kernels::CellForward& args, Team team) {
  constexpr Cell kShape = Equations::kShape;
  for (const auto at : team.Over(team.cols)) {
    Unit<typename Team::Value> u;
    LoadUnit<Equations>(args, team, at, u);
    LoadBlocks<kShape.NumGates()>(at, team.Row(args.recurrent), team.cols, u.recurrent);
    at.Store(Equations::Forward(args.cell, u), team.Row(args.output));
    StoreBlocks<kShape.NumGates()>(at, u.gate, team.Row(args.gates), team.cols);
    if (kShape.WritesState()) at.Store(u.state, team.Row(args.state));
  }
}

template <typename Equations, typename Team>
LINNET_KERNEL void RunCell(const kernels::CellBackward& args, Team team) {
  constexpr Cell kShape = Equations::kShape;
  for (const auto at : team.Over(team.cols)) {
    Unit<typename Team::Value> u;
    LoadUnit<Equations>(args, team, at, u);
    if (kShape.WritesState()) u.state = at.Load(team.Row(args.state));
    if (kShape.CarriesState()) u.state_diff = at.Load(team.Row(args.state_diff));
    Equations::Backward(args.cell, at.Load(team.Row(args.output_diff)), u);
    StoreBlocks<kShape.NumGates()>(at, u.gate_diff, team.Row(args.gates_diff), team.cols);
    if (kShape.CarriesState()) at.Store(u.state_diff, team.Row(args.state_diff));
    if (kShape.HasRecurrentDiff()) {
      StoreBlocks<kShape.NumGates()>(at, u.recurrent_diff, team.Row(args.recurrent_diff),
                                     team.cols);
      auto* previous = team.Row(args.previous_output_diff);
      at.Store(at.Load(previous) + u.previous_output_diff, previous);
    }
  }
}

template <typename Args, typename Team>
  requires std::is_same_v<Args, kernels::CellForward> || std::is_same_v<Args, kernels::CellBackward>
LINNET_KERNEL void Run(const Args& args, Team team) {
  using T = typename Team::Scalar;
  switch (args.cell.kind) {
    case Cell::Kind::kTanh: return RunCell<PlainCell<T, false>>(args, team);
    case Cell::Kind::kRelu: return RunCell<PlainCell<T, true>>(args, team);
    case Cell::Kind::kLstm: return RunCell<LstmCell>(args, team);
    case Cell::Kind::kGru: return RunCell<GruCell>(args, team);
    case Cell::Kind::kPeepholeLstm: return RunCell<PeepholeLstmCell<T>>(args, team);
    case Cell::Kind::kAslpGru:
    case Cell::Kind::kNnet0Gru: break;  // The time loop builds these from other kernels.
  }
}
