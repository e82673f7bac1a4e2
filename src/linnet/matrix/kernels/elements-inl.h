// Kernels for arrays of any element type and strides, an element at a time. See all-inl.h.

/// A 16-bit floating-point format with kFraction bits after the point.
template <int kFraction>
struct ShortFloat {
  static constexpr int kInfinity = 0x7fff >> kFraction << kFraction;
  static constexpr int kLeastExponent = 2 - (1 << (14 - kFraction));

  LINNET_KERNEL static double Decode(int bits) {
    const int size = bits & 0x7fff;
    const int steps = std::max((size >> kFraction) - 1, 0);
    double value =
        ldexp(static_cast<double>(size - (steps << kFraction)), kLeastExponent + steps - kFraction);
    if (size >= kInfinity) value = size == kInfinity ? HUGE_VAL : NAN;
    return bits == size ? value : -value;
  }

  /// Rounds to the nearest, and ties to even.
  LINNET_KERNEL static uint16_t Encode(double value) {
    if (std::isnan(value)) return 0x7fff;
    const double size = fmin(fabs(value), 1e300);
    const int exponent = std::max(ilogb(fmax(size, 1e-300)), int{kLeastExponent});
    const int bits = ((exponent - kLeastExponent) << kFraction) +
                     static_cast<int>(rint(ldexp(size, kFraction - exponent)));
    return std::min(bits, int{kInfinity}) | (std::signbit(value) ? 0x8000 : 0);
  }
};
using Half = ShortFloat<10>;
using BrainHalf = ShortFloat<7>;

template <typename T>
LINNET_KERNEL T& ElementAt(const char* address) {
  return *reinterpret_cast<T*>(const_cast<char*>(address));
}

LINNET_KERNEL int64_t LoadInteger(const char* from, DType type) {
  if (type == DType::kInt64) return ElementAt<int64_t>(from);
  if (type == DType::kInt32) return ElementAt<int32_t>(from);
  return type == DType::kInt8 ? int64_t{ElementAt<int8_t>(from)} : ElementAt<uint8_t>(from);
}

LINNET_KERNEL double LoadReal(const char* from, DType type) {
  if (type == DType::kFloat32) return ElementAt<float>(from);
  if (type == DType::kFloat64) return ElementAt<double>(from);
  if (type == DType::kFloat16) return Half::Decode(ElementAt<uint16_t>(from));
  if (type == DType::kBFloat16) return BrainHalf::Decode(ElementAt<uint16_t>(from));
  return static_cast<double>(LoadInteger(from, type));
}

/// Narrower types keep the low bits.
LINNET_KERNEL void StoreElement(int64_t value, char* to, DType type) {
  if (type == DType::kInt64) {
    ElementAt<int64_t>(to) = value;
  } else if (type == DType::kInt32) {
    ElementAt<int32_t>(to) = static_cast<int32_t>(value);
  } else {
    ElementAt<uint8_t>(to) = static_cast<uint8_t>(type == DType::kBool && value != 0 ? 1 : value);
  }
}

LINNET_KERNEL void StoreElement(double value, char* to, DType type) {
  constexpr double kLimit = 0x1.fffffffffffffp62;
  switch (type) {
    case DType::kFloat32: ElementAt<float>(to) = static_cast<float>(value); break;
    case DType::kFloat64: ElementAt<double>(to) = value; break;
    case DType::kFloat16: ElementAt<uint16_t>(to) = Half::Encode(value); break;
    case DType::kBFloat16: ElementAt<uint16_t>(to) = BrainHalf::Encode(value); break;
    case DType::kBool: ElementAt<bool>(to) = value != 0; break;
    default:
      StoreElement(static_cast<int64_t>(std::isnan(value) ? 0 : fmin(fmax(value, -kLimit), kLimit)),
                   to, type);
  }
}

/// Wrapping is the type in which sums and products may overflow.
template <typename Wrapping, typename T>
LINNET_KERNEL T Combine(kernels::ElementFunction function, T a, T b, T c) {
  using enum kernels::ElementFunction;
  switch (function) {
    case kCopy: return a;
    case kAdd: return T(Wrapping(a) + Wrapping(b));
    case kSubtract: return T(Wrapping(a) - Wrapping(b));
    case kMultiply: return T(Wrapping(a) * Wrapping(b));
    case kLess: return T(a < b);
    case kLessOrEqual: return T(a <= b);
    case kEqual: return T(a == b);
    case kNotEqual: return T(a != b);
    case kSelect: return a != 0 ? b : c;
    case kRound: return T(rint(static_cast<double>(a)));
    case kPower: return T(pow(static_cast<double>(a), static_cast<double>(b)));
  }
  return a;
}

/// One row of an array.
struct ElementRun {
  char* first;
  int64_t stride;
  DType type;

  LINNET_KERNEL ElementRun(const kernels::MapElements& args, const kernels::Elements& array,
                           int row)
      : first(array.data), stride(array.strides[args.axes - 1]), type(array.type) {
    for (int axis = args.axes - 2; axis >= 0; row /= args.sizes[axis--])
      first += row % args.sizes[axis] * array.strides[axis];
  }
  LINNET_KERNEL char* At(int col) const { return first + col * stride; }
  LINNET_KERNEL int64_t Integer(int col) const {
    return first != nullptr ? LoadInteger(At(col), type) : 0;
  }
  LINNET_KERNEL double Real(int col) const {
    return first != nullptr ? LoadReal(At(col), type) : 0;
  }
};

template <typename Word, typename Team>
LINNET_KERNEL void CopyWords(ElementRun from, ElementRun to, Team team) {
  for (const int j : team.Each(team.cols)) ElementAt<Word>(to.At(j)) = ElementAt<Word>(from.At(j));
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::MapElements& args, Team team) {
  // No type of the call's matters here, so only one is compiled.
  if constexpr (std::is_same_v<typename Team::Scalar, float>) {
    const ElementRun out(args, args.out, team.row);
    const ElementRun a(args, args.in[0], team.row);
    if (args.function == kernels::ElementFunction::kCopy && a.type == out.type) {
      if (SizeOf(a.type) == 4) return CopyWords<uint32_t>(a, out, team);
      if (SizeOf(a.type) == 8) return CopyWords<uint64_t>(a, out, team);
    }
    const ElementRun b(args, args.in[1], team.row);
    const ElementRun c(args, args.in[2], team.row);
    for (const int j : team.Each(team.cols)) {
      if (args.integral) {
        StoreElement(Combine<uint64_t>(args.function, a.Integer(j), b.Integer(j), c.Integer(j)),
                     out.At(j), out.type);
      } else {
        StoreElement(Combine<double>(args.function, a.Real(j), b.Real(j), c.Real(j)), out.At(j),
                     out.type);
      }
    }
  }
}

/// NaN is greater than any number.
LINNET_KERNEL bool IsGreater(const char* a, const char* b, DType type) {
  if (!IsFloating(type)) return LoadInteger(a, type) > LoadInteger(b, type);
  const double best = LoadReal(b, type);
  return !std::isnan(best) && !(LoadReal(a, type) <= best);
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ReduceElements& args, Team team) {
  const int64_t size = SizeOf(args.type);
  for (const int j : team.Each(team.cols)) {
    const char* run = args.in + j * size * args.length;
    uint64_t result = 0;
    for (int k = 0; k < args.length; ++k) {
      if (!args.arg_max) {
        result += LoadInteger(run + k * size, args.type);
      } else if (IsGreater(run + k * size, run + result * size, args.type)) {
        result = k;
      }
    }
    args.out[j] = static_cast<int64_t>(result);
  }
}
