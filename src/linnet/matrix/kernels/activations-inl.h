// The functions of activation.h, and their slopes. See all-inl.h.

template <typename V, typename T>
LINNET_KERNEL V Clamp(V x, T low, T high) {
  return Select(x < V(low), V(low), Select(x > V(high), V(high), x));
}

/// `parity` is Activation::b: 0 for an exponent that is not whole, which no negative x has.
template <typename V, typename T>
LINNET_KERNEL V Power(V x, T exponent, T parity) {
  if (exponent == 0) return V(1);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  const V size = Square(Exp(T(0.5) * exponent * Log(parity == 0 ? x : Abs(x))));
  return parity < 0 ? Select(x < V(0), V(0) - size, size) : size;
}

template <typename T>
struct Gelu {
  template <typename V>
  LINNET_KERNEL static V NormalShareBelow(V x) {
    return T(0.5) + T(0.5) * Erf(x * T(std::numbers::sqrt2 / 2));
  }
  template <typename V>
  LINNET_KERNEL static V NormalDensity(V x) {
    return T(std::numbers::inv_sqrtpi / std::numbers::sqrt2) * Exp(T(-0.5) * x * x);
  }

  // The approximation's (1 + tanh(u)) / 2 is sigmoid(2 u), and 2 u = kLinear x + kCubic x^3.
  static constexpr T kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr T kCubic = kLinear * 0.044715;
};

/// The first three kinds have kernels of their own.
template <typename T, typename V>
LINNET_KERNEL V ActivationAt(Activation activation, V x) {
  using enum Activation::Kind;
  const T a = activation.a;
  switch (activation.kind) {
    case kGelu: return x * Gelu<T>::NormalShareBelow(x);
    case kGeluByTanh: return x * Sigmoid(x * (T{Gelu<T>::kLinear} + T{Gelu<T>::kCubic} * x * x));
    case kSilu: return x * Sigmoid(x);
    case kElu: return Select(x < V(0), a * (Exp(x) - T(1)), x);
    case kLeakyRelu: return Select(x < V(0), a * x, x);
    case kHardSwish: return x * Clamp(x * T(1.0 / 6) + T(0.5), T(0), T(1));
    case kClip: return Clamp(x, a, T(activation.b));
    case kLog: return Log(x + a);
    case kSqrt: return Sqrt(x + a);
    default: return Power(x, a, T(activation.b));
  }
}

/// `y` is the activation's value at `x`.
template <typename T, typename V>
LINNET_KERNEL V ActivationSlopeAt(Activation activation, V x, V y) {
  using enum Activation::Kind;
  const T a = activation.a;
  switch (activation.kind) {
    case kGelu: return Gelu<T>::NormalShareBelow(x) + x * Gelu<T>::NormalDensity(x);
    case kGeluByTanh: {
      const V cubic = T{Gelu<T>::kCubic} * x * x;
      const V gate = Sigmoid(x * (T{Gelu<T>::kLinear} + cubic));
      return gate + x * gate * (T(1) - gate) * (T{Gelu<T>::kLinear} + T(3) * cubic);
    }
    case kSilu: {
      const V gate = Select(Abs(x) < V(T(1e-20)), V(T(0.5)), y / x);  // Spares an exponential.
      return gate + y * (T(1) - gate);
    }
    case kElu: return Select(x > V(0), V(1), a * Exp(x));
    case kLeakyRelu: return Select(x > V(0), V(1), V(a));
    case kHardSwish:
      return Select(x < V(-3), V(0), Select(x > V(3), V(1), x * T(1.0 / 3) + T(0.5)));
    case kClip: return Select(x < V(a), V(0), Select(x > V(T(activation.b)), V(0), V(1)));
    case kLog: return T(1) / (x + a);
    case kSqrt: return T(0.5) / Sqrt(x + a);
    default: return a == 0 ? V(0) : a * Power(x, a - 1, -T(activation.b));
  }
}

/// Calls `use` with the activation. The commonest kinds come as constants, so that their loops have
/// no branch.
LINNET_KERNEL void WithActivation(Activation activation, auto use) {
  if (activation.kind == Activation::Kind::kSilu) {
    use([] { return Activation{Activation::Kind::kSilu}; });
  } else if (activation.kind == Activation::Kind::kGelu) {
    use([] { return Activation{Activation::Kind::kGelu}; });
  } else if (activation.kind == Activation::Kind::kLeakyRelu) {
    use([=] { return Activation{Activation::Kind::kLeakyRelu, activation.a}; });
  } else if (activation.kind == Activation::Kind::kClip) {
    use([=] { return Activation{Activation::Kind::kClip, activation.a, activation.b}; });
  } else {
    use([=] { return activation; });
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ActivationForward& args, Team team) {
  using T = typename Team::Scalar;
  WithActivation(args.activation, [&](auto activation) {
    for (const auto at : team.Over(team.cols))
      at.Store(ActivationAt<T>(activation(), at.Load(team.Row(args.in))), team.Row(args.out));
  });
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ActivationBackward& args, Team team) {
  using T = typename Team::Scalar;
  WithActivation(args.activation, [&](auto activation) {
    for (const auto at : team.Over(team.cols)) {
      const auto slope = ActivationSlopeAt<T>(activation(), at.Load(team.Row(args.in)),
                                              at.Load(team.Row(args.out)));
      at.Store(slope * at.Load(team.Row(args.out_diff)), team.Row(args.in_diff));
    }
  });
}
