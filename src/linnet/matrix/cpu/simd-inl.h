// A Highway vector that behaves like a number, so that the kernels' equations serve the GPU too.
// It is included once for each target, inside that target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
struct Simd {
  using Tag = hn::ScalableTag<T>;
  static constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));

  Simd() = default;
  HWY_INLINE Simd(hn::Vec<Tag> vector) : raw(vector) {}
  HWY_INLINE explicit Simd(T value) : raw(hn::Set(Tag(), value)) {}

  hn::Vec<Tag> raw;
};

template <typename T>
using Mask = hn::Mask<hn::ScalableTag<T>>;

#define LINNET_SIMD_OPERATOR(Result, symbol, Function)                         \
  template <typename T>                                                        \
  HWY_INLINE Result<T> operator symbol(Simd<T> a, Simd<T> b) {                 \
    return hn::Function(a.raw, b.raw);                                         \
  }                                                                            \
  template <typename T>                                                        \
  HWY_INLINE Result<T> operator symbol(Simd<T> a, std::type_identity_t<T> b) { \
    return a symbol Simd<T>(b);                                                \
  }                                                                            \
  template <typename T>                                                        \
  HWY_INLINE Result<T> operator symbol(std::type_identity_t<T> a, Simd<T> b) { \
    return Simd<T>(a) symbol b;                                                \
  }
LINNET_SIMD_OPERATOR(Simd, +, Add)
LINNET_SIMD_OPERATOR(Simd, -, Sub)
LINNET_SIMD_OPERATOR(Simd, *, Mul)
LINNET_SIMD_OPERATOR(Simd, /, Div)
LINNET_SIMD_OPERATOR(Mask, <, Lt)
LINNET_SIMD_OPERATOR(Mask, >, Gt)
#undef LINNET_SIMD_OPERATOR

template <typename T>
HWY_INLINE Simd<T> Select(Mask<T> mask, Simd<T> yes, Simd<T> no) {
  return hn::IfThenElse(mask, yes.raw, no.raw);
}

template <typename T>
HWY_INLINE Simd<T> Max(Simd<T> a, Simd<T> b) {
  return hn::Max(a.raw, b.raw);
}

template <typename T>
HWY_INLINE Simd<T> Abs(Simd<T> x) {
  return hn::Abs(x.raw);
}

template <typename T>
HWY_INLINE Simd<T> Sqrt(Simd<T> x) {
  return hn::Sqrt(x.raw);
}

template <typename T>
HWY_INLINE Simd<T> MulAdd(Simd<T> a, Simd<T> b, Simd<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}

// AVX2's masked loads and stores do not touch the other lanes either, but Highway does not promise
// so.
#undef LINNET_HAS_MASKED_MEMORY
#define LINNET_HAS_MASKED_MEMORY (!HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_AVX2)

/// Loads `count` lanes, or all if that is more. The others are zero, and their memory is not read.
template <typename T>
HWY_INLINE Simd<T> LoadUpTo(const T* from, int count) {
  const typename Simd<T>::Tag d;
  if (HWY_LIKELY(count >= Simd<T>::kLanes) || Simd<T>::kLanes == 1) return hn::LoadU(d, from);
#if !LINNET_HAS_MASKED_MEMORY
  T lanes[Simd<T>::kLanes] = {};
  for (int lane = 0; lane < count; ++lane) lanes[lane] = from[lane];
  return hn::LoadU(d, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#endif
}

template <typename T>
HWY_INLINE void StoreUpTo(Simd<T> value, T* to, int count) {
  const typename Simd<T>::Tag d;
  if (HWY_LIKELY(count >= Simd<T>::kLanes) || Simd<T>::kLanes == 1) {
    hn::StoreU(value.raw, d, to);
    return;
  }
#if !LINNET_HAS_MASKED_MEMORY
  T lanes[Simd<T>::kLanes];
  hn::StoreU(value.raw, d, lanes);
  for (int lane = 0; lane < count; ++lane) to[lane] = lanes[lane];
#else
  hn::BlendedStore(value.raw, hn::FirstN(d, count), d, to);
#endif
}
