// Turns operands into the words that tiles read. Included after gemm-tiles-inl.h.

template <typename T>
constexpr int WholeVectors(int count) {
  return CeilDiv(count, Simd<T>::kLanes) * Simd<T>::kLanes;
}

#if HWY_TARGET == HWY_AVX2
/// Only the last round crosses the halves of a register, which is slow.
HWY_INLINE void TransposeRegisters(Simd<float> (&block)[8]) {
  const Simd<float>::Tag d;
#pragma GCC unroll 2
  for (int first = 0; first < 8; first += 4) {
    Simd<float>* four = block + first;
    const auto low_even = hn::InterleaveLower(d, four[0].raw, four[2].raw);
    const auto high_even = hn::InterleaveUpper(d, four[0].raw, four[2].raw);
    const auto low_odd = hn::InterleaveLower(d, four[1].raw, four[3].raw);
    const auto high_odd = hn::InterleaveUpper(d, four[1].raw, four[3].raw);
    four[0] = hn::InterleaveLower(d, low_even, low_odd);
    four[1] = hn::InterleaveUpper(d, low_even, low_odd);
    four[2] = hn::InterleaveLower(d, high_even, high_odd);
    four[3] = hn::InterleaveUpper(d, high_even, high_odd);
  }
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    const auto top = block[r].raw;
    block[r] = hn::ConcatLowerLower(d, block[r + 4].raw, top);
    block[r + 4] = hn::ConcatUpperUpper(d, block[r + 4].raw, top);
  }
}
#endif

template <typename V>
HWY_INLINE void TransposeRegisters([[maybe_unused]] V (&block)[V::kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  // Each round of parting the even lanes from the odd moves one bit from the column to the row.
#pragma GCC unroll 4
  for (int round = 1; round < V::kLanes; round *= 2) {
    V parted[V::kLanes];
#pragma GCC unroll 8
    for (int r = 0; r < V::kLanes / 2; ++r) {
      parted[r] = hn::ConcatEven(typename V::Tag(), block[2 * r + 1].raw, block[2 * r].raw);
      parted[r + V::kLanes / 2] =
          hn::ConcatOdd(typename V::Tag(), block[2 * r + 1].raw, block[2 * r].raw);
    }
#pragma GCC unroll 16
    for (int r = 0; r < V::kLanes; ++r) block[r] = parted[r];
  }
#endif
}

/// Transposes a square of one vector's width. Rows past `rows` count as zeros, and columns past
/// `cols` are neither read nor written.
template <typename T>
HWY_INLINE void TransposeSquare(const T* from, int64_t from_stride, int rows, int cols, T* to,
                                int64_t to_stride) {
  using V = Simd<T>;
  V block[V::kLanes];
#pragma GCC unroll 16
  for (int r = 0; r < V::kLanes; ++r)
    block[r] = r < rows ? LoadUpTo(from + r * from_stride, cols) : V(0);
  TransposeRegisters(block);
#pragma GCC unroll 16
  for (int c = 0; c < V::kLanes; ++c) {
    if (c < cols) StoreUpTo(block[c], to + c * to_stride, V::kLanes);
  }
}

template <typename T>
HWY_NOINLINE void TransposeWords(const T* from, int64_t from_stride, int rows, int cols, T* to,
                                 int64_t to_stride) {
  constexpr int kLanes = Simd<T>::kLanes;
  for (int r = 0; r < rows; r += kLanes) {
    for (int c = 0; c < cols; c += kLanes) {
      const T* source = from + r * from_stride + c;
      T* target = to + c * to_stride + r;
      if (rows - r >= kLanes && cols - c >= kLanes) {
        TransposeSquare(source, from_stride, kLanes, kLanes, target, to_stride);
      } else {
        TransposeSquare(source, from_stride, rows - r, cols - c, target, to_stride);
      }
    }
  }
}

template <typename T>
HWY_INLINE void CopyLine(const T* from, int count, T* to) {
  for (int i = 0; i < count; i += Simd<T>::kLanes)
    StoreUpTo(LoadUpTo(from + i, count - i), to + i, Simd<T>::kLanes);
}

template <typename T>
void PrepareFloatRows(const Slab& rows, void* to, int64_t to_stride, void* /*work*/) {
  const T* from = static_cast<const T*>(rows.data);
  T* out = static_cast<T*>(to);
  if (!rows.lines_are_rows) {
    TransposeWords(from, rows.stride, rows.depth, rows.lines, out, to_stride);
    return;
  }
  const Slab slab = rows;  // A copy, so that the compiler knows that no store changes it.
  // Short runs of many rows are more than the CPU's own prefetcher follows.
  constexpr int kRowsAhead = 12;
  for (int r = 0; r < slab.lines; ++r) {
    const T* later = from + std::min(r + kRowsAhead, slab.lines - 1) * slab.stride;
    __builtin_prefetch(later);
    __builtin_prefetch(later + slab.depth - 1);
    CopyLine(from + r * slab.stride, slab.depth, out + r * to_stride);
  }
}

template <typename T>
void PackFloatPanel(const Slab& columns, void* to, void* work) {
  const Slab word_rows{columns.data, columns.stride, columns.depth, columns.lines,
                       !columns.lines_are_rows};
  PrepareFloatRows<T>(word_rows, to, WholeVectors<T>(columns.lines), work);
}

#if LINNET_HAS_LOW_PRECISION
constexpr int kLanes = Simd<float>::kLanes;

/// Turns one line of `depth` floats into words.
using LineEncoder = void(const float* from, int depth, float* to);

/// The nearest bf16 is in the high half of each word.
HWY_INLINE auto NearestBf16(Simd<float> x) { return hn::Add(BitsOf(x), hn::Set(Words(), 0x8000)); }

HWY_INLINE Simd<float> PairBf16(Simd<float> first, Simd<float> second) {
  const auto low =
      hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<Words>(), NearestBf16(first)));
  return FromBits(hn::Or(hn::BitCast(Words(), low), HighHalves(NearestBf16(second))));
}

inline void EncodeBf16(const float* from, int depth, float* to) {
  const Simd<float>::Tag d;
  for (int k = 0; k < depth; k += 2 * kLanes) {
    const auto low = LoadUpTo(from + k, depth - k).raw;
    const auto high = LoadUpTo(from + k + kLanes, std::max(depth - k - kLanes, 0)).raw;
    StoreUpTo(PairBf16(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)), to + k / 2,
              kLanes);
  }
}

inline void RoundToBf16(const float* from, int depth, float* to) {
  for (int k = 0; k < depth; k += kLanes) {
    StoreUpTo(FromBits(HighHalves(NearestBf16(LoadUpTo(from + k, depth - k)))), to + k, kLanes);
  }
}

/// A line's extremes, with zero among them. Both are NaN if a value is not finite.
inline std::pair<float, float> RangeOf(const float* from, int depth) {
  using V = Simd<float>;
  const V::Tag d;
  V low(0);
  V high(0);
  V poison(0);
  for (int k = 0; k < depth; k += kLanes) {
    const V x = LoadUpTo(from + k, depth - k);
    low = hn::Min(low.raw, x.raw);
    high = Max(high, x);
    poison = MulAdd(x, V(0), poison);
  }
  const float zero = hn::GetLane(hn::SumOfLanes(d, poison.raw));
  return {hn::GetLane(hn::MinOfLanes(d, low.raw)) + zero,
          hn::GetLane(hn::MaxOfLanes(d, high.raw)) + zero};
}

inline float InverseOf(float scale) {
  return scale >= std::numeric_limits<float>::min() ? 1 / scale : 0;
}

/// Writes round(x * inverse) + zero as bytes, and returns their sum.
template <typename Byte>
HWY_INLINE int Quantize(const float* from, int depth, float inverse, int zero, float* to) {
  const hn::Rebind<Byte, Words> bytes;
  auto sum = hn::Zero(Words());
  for (int k = 0; k < depth; k += kLanes) {
    const auto level = hn::Add(hn::NearestInt((LoadUpTo(from + k, depth - k) * inverse).raw),
                               hn::Set(Words(), zero));
    hn::StoreU(hn::DemoteTo(bytes, level), bytes, reinterpret_cast<Byte*>(to) + k);
    sum = hn::Add(sum, level);
  }
  return hn::GetLane(hn::SumOfLanes(Words(), sum));
}

#if HWY_ARCH_WASM
/// In 16 bits, with the even ones of each four first. No sum of a block's depth overflows.
inline void EncodeInt8Inputs(const float* from, int depth, float* to) {
  constexpr float kLargestLevel = 4095;
  const auto [low, high] = RangeOf(from, depth);
  const float scale = std::max(high, -low) / kLargestLevel;
  const float inverse = InverseOf(scale);
  for (int k = 0; k < depth; k += kLanes, to += 2) {
    const v128_t levels = hn::NearestInt((LoadUpTo(from + k, depth - k) * inverse).raw).raw;
    wasm_v128_store64_lane(to, wasm_i16x8_shuffle(levels, levels, 0, 4, 2, 6, 0, 0, 0, 0), 0);
  }
  to[0] = scale;
  to[1] = 0;
}
#else
/// Inputs span their own range, so that those of one sign lose no bit. Zero stays exact.
inline void EncodeInt8Inputs(const float* from, int depth, float* to) {
  const auto [low, high] = RangeOf(from, depth);
  const float scale = high / 255 - low / 255;
  const float inverse = InverseOf(scale);
  const int zero = inverse > 0 ? static_cast<int>(std::lrint(-low * inverse)) : 0;
  Quantize<uint8_t>(from, depth, inverse, zero, to);
  float* trailer = to + CeilDiv(depth, 4);
  trailer[0] = scale;
  trailer[1] = static_cast<float>(zero);
}
#endif

#if HWY_TARGET == HWY_AVX2
/// Four products are summed in 16 bits: those of weights 0, 1, 4 and 5 of each eight, and those of
/// the others. With inputs of up to 255 no sum overflows while the levels of one sign come to at
/// most 128, which costs about two thirds of a bit. Rounding may add 2.
inline float LeastSafeScale(const float* from, int depth) {
  const Simd<float>::Tag d;
  const auto sum_of_four = [&](Simd<float> x) HWY_ATTR {
    const Simd<float> pairs = x + Simd<float>(hn::Reverse2(d, x.raw));
    return pairs + Simd<float>(hn::SwapAdjacentBlocks(pairs.raw));
  };
  Simd<float> largest(0);
  for (int k = 0; k < depth; k += kLanes) {
    const Simd<float> x = LoadUpTo(from + k, depth - k);
    // Twice the sum of those with the sign that prevails.
    largest = Max(largest, sum_of_four(Abs(x)) + Abs(sum_of_four(x)));
  }
  return hn::GetLane(hn::MaxOfLanes(d, largest.raw)) / 2 / 126;
}
#else
inline float LeastSafeScale(const float* /*from*/, int /*depth*/) { return 0; }
#endif

inline void EncodeInt8Weights(const float* from, int depth, float* to) {
  const auto [low, high] = RangeOf(from, depth);
  const float scale = std::max(std::max(high, -low) / 127, LeastSafeScale(from, depth));
  const int sum = Quantize<int8_t>(from, depth, InverseOf(scale), 0, to);
  float* trailer = to + CeilDiv(depth, 4);
  trailer[0] = scale;
  trailer[1] = static_cast<float>(sum);
}

inline int WorkStride(const Slab& slab) { return WholeVectors<float>(slab.depth) + kLanes; }

/// Up to a vector's worth of a slab's lines.
inline Slab LinesFrom(const Slab& slab, int first) {
  return {static_cast<const float*>(slab.data) + first * (slab.lines_are_rows ? slab.stride : 1),
          slab.stride, std::min(kLanes, slab.lines - first), slab.depth, slab.lines_are_rows};
}

template <LineEncoder kEncode>
void PrepareEncodedRows(const Slab& rows, void* to, int64_t to_stride, void* work) {
  for (int first = 0; first < rows.lines; first += kLanes) {
    Slab part = LinesFrom(rows, first);
    if (!part.lines_are_rows) {
      PrepareFloatRows<float>(part, work, WorkStride(part), nullptr);
      part = {work, WorkStride(part), part.lines, part.depth, true};
    }
    for (int r = 0; r < part.lines; ++r) {
      kEncode(static_cast<const float*>(part.data) + r * part.stride, part.depth,
              static_cast<float*>(to) + (first + r) * to_stride);
    }
  }
}

template <LineEncoder kEncode, int kGroup, int kTrailer>
void PackEncodedPanel(const Slab& columns, void* to, void* work) {
  const int stride = WorkStride(columns);
  float* const encoded = static_cast<float*>(work) + int64_t{kLanes} * stride;
  for (int first = 0; first < columns.lines; first += kLanes) {
    const Slab part = LinesFrom(columns, first);
    PrepareEncodedRows<kEncode>(part, encoded, stride, work);
    TransposeWords(encoded, stride, part.lines, CeilDiv(part.depth, kGroup) + kTrailer,
                   static_cast<float*>(to) + first, WholeVectors<float>(columns.lines));
  }
}

inline void PackBf16Panel(const Slab& columns, void* to, void* work) {
  if (columns.lines_are_rows) {
    PackEncodedPanel<EncodeBf16, 2, 0>(columns, to, work);
    return;
  }
  auto* out = static_cast<float*>(to);
  for (int k = 0; k < columns.depth; k += 2) {
    const float* first = static_cast<const float*>(columns.data) + k * columns.stride;
    for (int c = 0; c < columns.lines; c += kLanes, out += kLanes) {
      const int left = columns.lines - c;
      const auto second =
          k + 1 < columns.depth ? LoadUpTo(first + columns.stride + c, left) : Simd<float>(0);
      StoreUpTo(PairBf16(LoadUpTo(first + c, left), second), out, kLanes);
    }
  }
}

inline void WidenPanel(const void* panel, int steps, int vectors, void* to) {
  const int width = vectors * kLanes;
  const auto* from = static_cast<const float*>(panel);
  auto* out = static_cast<float*>(to);
  for (int step = 0; step < steps; ++step, from += width) {
    for (int part = 0; part < 2; ++part, out += width) {
      for (int c = 0; c < width; c += kLanes)
        StoreUpTo(WidenedArithmetic::Weights(LoadWhole(from + c), part), out + c, kLanes);
    }
  }
}
#endif
