// The innermost loop of a product, and the arithmetic of each encoding. Included as simd-inl.h is.

constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
// A tile's sums, one row of a panel and one input must all fit in the registers.
constexpr int kTileRows = kHas32Registers ? kMostTileRows : 4;
constexpr int kPanelVectors = kHas32Registers ? 4 : 3;

template <typename T>
HWY_INLINE Simd<T> LoadWhole(const T* from) {
  return LoadUpTo(from, Simd<T>::kLanes);
}

/// A step has kParts parts. Each takes one word from every row, and a vector from the panel.
template <typename T>
struct FloatArithmetic {
  using Scalar = T;
  static constexpr int kRows = kTileRows;
  static constexpr int kParts = 1;
  static constexpr bool kScaled = false;
  static constexpr bool kJoinsSteps = false;  // Whether AddTwo takes two steps at once.
  static constexpr int kStepsPerLine = 4;
  static constexpr float kInputShift = 0;  // What Add takes off each input.

  HWY_INLINE static Simd<T> Weights(Simd<T> words, int /*part*/) { return words; }
  HWY_INLINE static Simd<T> Add(Simd<T> in, Simd<T> weights, Simd<T> sum) {
    return MulAdd(in, weights, sum);
  }
};

#if LINNET_HAS_LOW_PRECISION
using Words = hn::ScalableTag<int32_t>;

HWY_INLINE auto BitsOf(Simd<float> x) { return hn::BitCast(Words(), x.raw); }
HWY_INLINE Simd<float> FromBits(hn::Vec<Words> bits) {
  return hn::BitCast(Simd<float>::Tag(), bits);
}
HWY_INLINE auto HighHalves(hn::Vec<Words> bits) { return hn::And(bits, hn::Set(Words(), ~0xffff)); }

struct WidenedArithmetic : FloatArithmetic<float> {
  static constexpr int kParts = 2;

  HWY_INLINE static Simd<float> Weights(Simd<float> words, int part) {
    return FromBits(part == 0 ? hn::ShiftLeft<16>(BitsOf(words)) : HighHalves(BitsOf(words)));
  }
};

// Highway 1.0.3 has neither dot product. As assembly they need no target of their own.
#if HWY_TARGET == HWY_AVX3
struct Bf16Arithmetic : FloatArithmetic<float> {
  static constexpr int kStepsPerLine = 2;  // The same memory must arrive in half as many steps.

  HWY_INLINE static Simd<float> Add(Simd<float> in, Simd<float> weights, Simd<float> sum) {
    __m512 total = sum.raw.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(in.raw.raw), "v"(weights.raw.raw));
    return hn::Vec<Simd<float>::Tag>{total};
  }
};

struct Int8Arithmetic : FloatArithmetic<float> {
  static constexpr bool kScaled = true;

  HWY_INLINE static Simd<float> Add(Simd<float> in, Simd<float> weights, Simd<float> sum) {
    __m512 total = sum.raw.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(in.raw.raw), "v"(weights.raw.raw));
    return hn::Vec<Simd<float>::Tag>{total};
  }
};
#elif HWY_ARCH_ARM_A64
struct Int8Arithmetic : FloatArithmetic<float> {
  static constexpr bool kScaled = true;
  /// The inputs are unsigned, and sdot takes two signed bytes.
  static constexpr float kInputShift = 128;

  HWY_INLINE static Simd<float> Add(Simd<float> in, Simd<float> weights, Simd<float> sum) {
    float32x4_t total = sum.raw.raw;
    const uint8x16_t shifted = veorq_u8(vreinterpretq_u8_f32(in.raw.raw), vdupq_n_u8(0x80));
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(total)
        : "w"(shifted), "w"(weights.raw.raw));
    return hn::Vec<Simd<float>::Tag>{total};
  }
};
#elif HWY_ARCH_WASM
/// WebAssembly's dot product takes pairs of 16 bits. So the inputs have as many, and a word of
/// weights is widened in two parts: its even bytes, and its odd ones.
struct Int8Arithmetic : FloatArithmetic<float> {
  static constexpr int kRows = 3;
  static constexpr int kParts = 2;
  static constexpr bool kScaled = true;

  HWY_INLINE static Simd<float> Weights(Simd<float> words, int part) {
    const v128_t bytes = BitsOf(words).raw;
    return FromBits({wasm_i16x8_shr(part == 0 ? wasm_i16x8_shl(bytes, 8) : bytes, 8)});
  }
  HWY_INLINE static Simd<float> Add(Simd<float> in, Simd<float> weights, Simd<float> sum) {
    const v128_t products = wasm_i32x4_dot_i16x8(BitsOf(in).raw, BitsOf(weights).raw);
    return FromBits({wasm_i32x4_add(BitsOf(sum).raw, products)});
  }
};
#else
struct Int8Arithmetic : FloatArithmetic<float> {
  static constexpr int kRows = 3;
  static constexpr bool kScaled = true;
  /// AVX2 sums pairs of products in 16 bits, and widening them takes the multiplier as long again.
  /// So the pairs of two steps are added first. EncodeInt8Weights leaves them room.
  static constexpr bool kJoinsSteps = true;

  // Given three intrinsics, compilers interleave the sums and run out of registers.
  HWY_INLINE static Simd<float> Add(Simd<float> in, Simd<float> weights, Simd<float> sum) {
    __m256 total = sum.raw.raw;
    __m256i pairs;
    asm("vpmaddubsw %3, %2, %1\n\t"
        "vpmaddwd %4, %1, %1\n\t"
        "vpaddd %1, %0, %0"
        : "+x"(total), "=&x"(pairs)
        : "x"(in.raw.raw), "x"(weights.raw.raw), "x"(_mm256_set1_epi16(1)));
    return hn::Vec<Simd<float>::Tag>{total};
  }

  /// The weights stay in memory, as no registers are left for them.
  HWY_INLINE static Simd<float> AddTwo(Simd<float> in, const float* weights, Simd<float> next_in,
                                       const float* next_weights, Simd<float> sum) {
    __m256 total = sum.raw.raw;
    __m256i pairs;
    __m256i next_pairs;
    asm("vpmaddubsw %4, %3, %1\n\t"
        "vpmaddubsw %6, %5, %2\n\t"
        "vpaddw %2, %1, %1\n\t"
        "vpmaddwd %7, %1, %1\n\t"
        "vpaddd %1, %0, %0"
        : "+x"(total), "=&x"(pairs), "=&x"(next_pairs)
        : "x"(in.raw.raw), "m"(*reinterpret_cast<const __m256_u*>(weights)), "x"(next_in.raw.raw),
          "m"(*reinterpret_cast<const __m256_u*>(next_weights)), "x"(_mm256_set1_epi16(1)));
    return hn::Vec<Simd<float>::Tag>{total};
  }
};
#endif
#endif

template <typename T>
HWY_INLINE Simd<T> StartOf(const Tile& tile, int row, int vector) {
  if (tile.start == nullptr) return Simd<T>(0);
  const int col = vector * Simd<T>::kLanes;
  return LoadUpTo(static_cast<const T*>(tile.start) + row * tile.start_stride + col,
                  tile.cols - col);
}

template <typename Arithmetic, typename T, int kRows, int kVectors>
HWY_INLINE void StartSums(const Tile& tile, Simd<T> (&sums)[kRows][kVectors]) {
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      sums[r][v] = Arithmetic::kScaled ? Simd<T>(0) : StartOf<T>(tile, r, v);
  }
}

/// Every few steps, asks for the next cache line of the tile's listed runs.
template <typename Arithmetic>
HWY_INLINE void FetchListed(const Tile& tile, int step) {
  constexpr unsigned kLines =
      LinesPerFetch(kPanelVectors * sizeof(Simd<typename Arithmetic::Scalar>));
  constexpr int kStepsPerLine = Arithmetic::kStepsPerLine;
  const int fetching_steps = tile.fetch_count * kLines * kStepsPerLine;
  if (step % kStepsPerLine != 0 || step >= fetching_steps) return;
  const size_t line = static_cast<size_t>(step) / kStepsPerLine;
  __builtin_prefetch(tile.fetches[line / kLines] + line % kLines * kCacheLine, /*rw=*/0,
                     /*locality=*/2);
}

/// `in` and `panel` point past the words that were summed.
template <typename Arithmetic, typename T, int kRows, int kVectors>
HWY_INLINE void StoreTile(const Tile& tile, const Simd<T> (&sums)[kRows][kVectors], const T* in,
                          const T* panel) {
  using V = Simd<T>;
  [[maybe_unused]] constexpr int kWidth = kVectors * V::kLanes;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int col = v * V::kLanes;
      V result = sums[r][v];
      if constexpr (Arithmetic::kScaled) {
        // The trailers: a row's scale and zero, a column's scale and sum.
        const T* row = in + r * tile.in_stride;
        const V whole = hn::ConvertTo(
            typename V::Tag(), hn::BitCast(hn::RebindToSigned<typename V::Tag>(), result.raw));
        const V centred = hn::NegMulAdd(V(row[1] - Arithmetic::kInputShift).raw,
                                        LoadWhole(panel + kWidth + col).raw, whole.raw);
        result = MulAdd(centred * row[0], LoadWhole(panel + col), StartOf<T>(tile, r, v));
      }
      StoreUpTo(result, static_cast<T*>(tile.out) + r * tile.out_stride + col, tile.cols - col);
    }
  }
}

template <typename Arithmetic, int kRows, int kVectors>
void MultiplyTile(const Tile& given) {
  using T = typename Arithmetic::Scalar;
  using V = Simd<T>;
  constexpr int kWidth = kVectors * V::kLanes;
  const Tile tile = given;  // A copy, so that the compiler knows that no store changes it.
  V sums[kRows][kVectors];
  StartSums<Arithmetic>(tile, sums);

  const T* in = static_cast<const T*>(tile.in);
  const T* panel = static_cast<const T*>(tile.panel);
  const std::byte* ahead = tile.ahead;
  int step = 0;
  if constexpr (Arithmetic::kJoinsSteps) {
    for (; step + 1 < tile.steps; step += 2, in += 2, panel += 2 * kWidth) {
      __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      ahead += 2 * tile.ahead_step;
      FetchListed<Arithmetic>(tile, step);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const V word(in[r * tile.in_stride]);
        const V next_word(in[r * tile.in_stride + 1]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          const T* weights = panel + v * V::kLanes;
          sums[r][v] = Arithmetic::AddTwo(word, weights, next_word, weights + kWidth, sums[r][v]);
        }
      }
    }
  }
  for (; step < tile.steps; ++step, panel += kWidth, ahead += tile.ahead_step) {
    __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
    FetchListed<Arithmetic>(tile, step);
#pragma GCC unroll 2
    for (int part = 0; part < Arithmetic::kParts; ++part, ++in) {
      V weights[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        weights[v] = Arithmetic::Weights(LoadWhole(panel + v * V::kLanes), part);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const V word(in[r * tile.in_stride]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] = Arithmetic::Add(word, weights[v], sums[r][v]);
      }
    }
  }

  StoreTile<Arithmetic>(tile, sums, in, panel);
}

template <typename Arithmetic, int... kIndex>
constexpr auto TileTable(std::integer_sequence<int, kIndex...> /*shapes*/) {
  return std::array{
      &MultiplyTile<Arithmetic, kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>...};
}

template <typename Arithmetic>
void MultiplyAnyTile(const Tile& tile, int rows, int vectors) {
  static constexpr auto kTiles =
      TileTable<Arithmetic>(std::make_integer_sequence<int, Arithmetic::kRows * kPanelVectors>());
  kTiles[(rows - 1) * kPanelVectors + vectors - 1](tile);
}
