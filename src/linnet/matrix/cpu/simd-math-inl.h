// Exp, Log, Tanh, Sigmoid and Erf of a Simd. Included as simd-inl.h is.
//
// Highway's versions turn NaN into numbers, which would hide a diverging network; these keep it.
// In float the relative error of the first four is under 4e-7, which the tests hold them to.

/// By Horner's rule, from the highest power's coefficient down. A compiler might not unroll a loop.
HWY_INLINE Simd<float> Polynomial(Simd<float> x, float highest, auto... others) {
  Simd<float> sum(highest);
  ((sum = MulAdd(sum, x, Simd<float>(others))), ...);
  return sum;
}

/// exp(x) = power * (1 + excess), for x in [-87, 88].
struct ExpParts {
  Simd<float> power;
  Simd<float> excess;
};

HWY_INLINE ExpParts SplitExp(Simd<float> x) {
  using V = Simd<float>;
  const V::Tag d;
  const hn::RebindToSigned<V::Tag> di;
  // Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits with the exponent's bias.
  constexpr float kRounder = 0x1.8p23F + 127;
  const V rounded = MulAdd(x, V(std::numbers::log2e_v<float>), V(kRounder));
  const V n = rounded - kRounder;
  // ln 2 in two parts, the first so short that its product is exact.
  constexpr float kLn2High = 0x1.63p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const V r = MulAdd(n, V(-kLn2Low), MulAdd(n, V(-kLn2High), x));
  const V series = Polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
  return {hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(di, rounded.raw))),
          MulAdd(series * r, r, r)};
}

/// Results too small for a normal float are zero, and those above exp(88) are that.
HWY_INLINE Simd<float> Exp(Simd<float> x) {
  using V = Simd<float>;
  const ExpParts parts = SplitExp(Select(x > 88, V(88), x));
  return Select(x < -87, V(0), MulAdd(parts.power, parts.excess, parts.power));
}

HWY_INLINE Simd<float> Tanh(Simd<float> x) {
  using V = Simd<float>;
  const V size = Abs(x);
  const ExpParts parts = SplitExp(2 * Select(size > 10, V(10), size));
  const V minus_one = MulAdd(parts.power, parts.excess, parts.power - 1);
  return hn::CopySignToAbs((minus_one / (minus_one + 2)).raw, x.raw);
}

HWY_INLINE Simd<float> Log(Simd<float> x) {
  using V = Simd<float>;
  using Limits = std::numeric_limits<float>;
  const V::Tag d;
  const hn::RebindToSigned<V::Tag> di;
  // x = m * 2^n with m between sqrt(1/2) and sqrt(2); ln m = 2 atanh(s).
  const auto bits = hn::BitCast(di, x.raw);
  const auto low = hn::BitCast(di, V(std::numbers::sqrt2_v<float> / 2).raw);
  const auto n = hn::ShiftRight<23>(hn::Sub(bits, low));
  const V m = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(n)));
  const V s = (m - 1) / (m + 1);
  const V series = Polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  const V log = MulAdd(V(hn::ConvertTo(d, n)), V(std::numbers::ln2_v<float>), series * s);
  const V not_positive = Select(x < 0, V(Limits::quiet_NaN()), V(-Limits::infinity()));
  return Select(x < Limits::min(), not_positive, Select(x < Limits::infinity(), log, x));
}

/// Abramowitz and Stegun's 7.1.26. Its error is absolute, not relative: under 6e-7 in float.
HWY_INLINE Simd<float> Erf(Simd<float> x) {
  using V = Simd<float>;
  const V t = 1 / MulAdd(Abs(x), V(0.3275911F), V(1));
  const V series =
      Polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return hn::CopySign((1 - series * t * Exp(0 - x * x)).raw, x.raw);
}

/// Doubles serve gradient checks, so they take the C library's functions, lane by lane.
HWY_INLINE Simd<double> EachLane(double (*function)(double), Simd<double> x) {
  double lanes[Simd<double>::kLanes];
  StoreUpTo(x, lanes, Simd<double>::kLanes);
  for (double& lane : lanes) lane = function(lane);
  return LoadUpTo(lanes, Simd<double>::kLanes);
}

inline HWY_NOINLINE Simd<double> Exp(Simd<double> x) { return EachLane(::exp, x); }
inline HWY_NOINLINE Simd<double> Tanh(Simd<double> x) { return EachLane(::tanh, x); }
inline HWY_NOINLINE Simd<double> Erf(Simd<double> x) { return EachLane(::erf, x); }
inline HWY_NOINLINE Simd<double> Log(Simd<double> x) { return EachLane(::log, x); }

template <typename T>
HWY_INLINE Simd<T> Sigmoid(Simd<T> x) {
  return 1 / (1 + Exp(0 - x));
}
