// The two arithmetics of head-kernels.cc. Included as simd-inl.h is.
//
// As in the products, a *word* has four bytes, and holds kGroup of the values that a sum runs over.

using Floats = Simd<float>;
constexpr int kLanes = Floats::kLanes;
constexpr int kPanel = 2 * kLanes;

// A chunk's weighted sum of values must fit in 31 bits.
constexpr int kChunkKeys = 256;
constexpr int kWeightBits = 12;
constexpr float kMostValueLevels = 2040;

HWY_INLINE float LargestLane(Floats x) { return hn::GetLane(hn::MaxOfLanes(Floats::Tag(), x.raw)); }
HWY_INLINE float SumOfLanes(Floats x) { return hn::GetLane(hn::SumOfLanes(Floats::Tag(), x.raw)); }

struct FloatHeads {
  static constexpr bool kIsInteger = false;
  static constexpr int kGroup = 1;

  /// Writes the words of kPanel neighbouring values.
  HWY_INLINE static void Encode(Floats first, Floats second, float* to) {
    StoreUpTo(first, to, kLanes);
    StoreUpTo(second, to + kLanes, kLanes);
  }
  /// The place of the first value that Encode puts in this word. Any second is kLanes further on.
  static constexpr int FirstInWord(int word) { return word; }
  /// Writes a vector of words, from their first values and any second ones.
  HWY_INLINE static void StoreWords(Floats first, Floats /*second*/, float* to) {
    StoreUpTo(first, to, kLanes);
  }
  HWY_INLINE static Floats Add(Floats a, Floats b, Floats sum) { return MulAdd(a, b, sum); }
  HWY_INLINE static Floats Decode(Floats sum) { return sum; }
  /// In proportion to exp(factor * below_top).
  HWY_INLINE static Floats Weight(Floats below_top, float factor) {
    return Exp(below_top * factor);
  }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_WASM
struct NarrowHeads {
  static constexpr bool kIsInteger = true;
  static constexpr int kGroup = 2;
  using Ints = hn::ScalableTag<int32_t>;
  using Halves = hn::ScalableTag<int16_t>;
  // Adding this rounds a float to an integer, which lands in the low bits.
  static constexpr float kRounder = 0x1.8p23F;

  HWY_INLINE static void Encode(Floats first, Floats second, float* to) {
    StoreWords(first, second, to);
  }
  static constexpr int FirstInWord(int word) { return word / kLanes * kPanel + word % kLanes; }
  HWY_INLINE static void StoreWords(Floats first, Floats second, float* to) {
    const auto high = hn::ShiftLeft<16>(hn::BitCast(Ints(), (second + kRounder).raw));
    const auto low = hn::BitCast(Halves(), (first + kRounder).raw);
    hn::StoreU(hn::BitCast(Floats::Tag(), hn::OddEven(hn::BitCast(Halves(), high), low)),
               Floats::Tag(), to);
  }

  // Highway 1.0.3 lacks the first, and given intrinsics for the second, compilers run out of
  // registers.
  HWY_INLINE static Floats Add(Floats a, Floats b, Floats sum) {
    auto total = sum.raw.raw;
#if HWY_TARGET == HWY_AVX3
    asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a.raw.raw), "v"(b.raw.raw));
#elif HWY_ARCH_WASM
    total = wasm_i32x4_add(total, wasm_i32x4_dot_i16x8(a.raw.raw, b.raw.raw));
#else
    __m256i products;
    asm("vpmaddwd %3, %2, %1\n\t"
        "vpaddd %1, %0, %0"
        : "+x"(total), "=&x"(products)
        : "x"(a.raw.raw), "x"(b.raw.raw));
#endif
    return hn::Vec<Floats::Tag>{total};
  }
  HWY_INLINE static Floats Decode(Floats sum) {
    return hn::ConvertTo(Floats::Tag(), hn::BitCast(Ints(), sum.raw));
  }

  /// The top score gets 2^kWeightBits. The cubic's relative error is 1e-4, under half a level.
  HWY_INLINE static Floats Weight(Floats below_top, float factor) {
    constexpr float kLeastPower = -40;
    constexpr float kWithBias = kRounder + 127 + kWeightBits;
    const Floats power =
        Max(below_top * (factor * std::numbers::log2e_v<float>), Floats(kLeastPower));
    const Floats rounded = power + kWithBias;
    const Floats whole =
        hn::BitCast(Floats::Tag(), hn::ShiftLeft<23>(hn::BitCast(Ints(), rounded.raw)));
    const Floats rest = power - (rounded - kWithBias);
    return whole * Polynomial(rest, 0.05517167F, 0.24261113F, 0.69326099F, 0.99992807F);
  }
};
#else
using NarrowHeads = FloatHeads;
#endif
