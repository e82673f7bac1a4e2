// Kernels over windows of frames and bands, for convolution and pooling. See all-inl.h.

/// A place as its sequence, its frame in that, and its band.
struct Place {
  int sequence;
  int frame;
  int band;

  LINNET_KERNEL Place(kernels::Sequences sequences, int bands, int index) {
    const int row = bands == 1 ? index : index / bands;
    sequence = sequences.of_row[row];
    frame = row - sequences.starts[sequence];
    band = index - row * bands;
  }
};

LINNET_KERNEL int LengthOf(kernels::Sequences sequences, int sequence) {
  return sequences.starts[sequence + 1] - sequences.starts[sequence];
}

/// The taps from `first` to before `end` lie inside an axis. Tap 0 is at `start`, perhaps outside.
struct TapsInside {
  int start;
  int first;
  int end;

  LINNET_KERNEL TapsInside(const kernels::WindowAxis& axis, int output, int size)
      : start(axis.first + output * axis.stride), first(0), end(axis.taps) {
    // Only windows at the edges pay for a division.
    if (start < 0) first = (axis.dilation - 1 - start) / axis.dilation;
    if (start + (axis.taps - 1) * axis.dilation >= size)
      end = std::max((size - start + axis.dilation - 1) / axis.dilation, 0);
  }
  LINNET_KERNEL bool Holds(int tap) const { return tap >= first && tap < end; }
  LINNET_KERNEL int Count() const { return std::max(end - first, 0); }
};

/// The input of one of the output's places.
struct Window {
  TapsInside time;
  TapsInside band;
  int64_t corner;
  int64_t time_step;
  int band_step;

  LINNET_KERNEL Window(const kernels::Windows& windows, Place out)
      : time(windows.time, out.frame, LengthOf(windows.in, out.sequence)),
        band(windows.band, out.band, windows.in_bands),
        corner((int64_t{windows.in.starts[out.sequence]} + time.start) * windows.in_bands +
               band.start),
        time_step(int64_t{windows.time.dilation} * windows.in_bands),
        band_step(windows.band.dilation) {}
  LINNET_KERNEL Window(const kernels::Windows& windows, int out_place)
      : Window(windows, Place(windows.out, windows.out_bands, out_place)) {}

  LINNET_KERNEL int64_t PlaceOf(int time_tap, int band_tap) const {
    return corner + time_tap * time_step + band_tap * band_step;
  }
};

/// Calls `use(tap, place)` for every tap. The place is negative for one in the padding.
LINNET_KERNEL void ForEachTap(const kernels::Windows& windows, const Window& window, auto use) {
  for (int i = 0, tap = 0; i < windows.time.taps; ++i) {
    for (int j = 0; j < windows.band.taps; ++j, ++tap)
      use(int64_t{tap}, window.time.Holds(i) && window.band.Holds(j) ? window.PlaceOf(i, j) : -1);
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::GatherWindows& args, Team team) {
  using V = typename Team::Value;
  const Window window(args.windows, args.first + team.row);
  auto* patch = team.Row(args.patches);
  // A network's first layer often has one channel, which would waste most of each vector.
  if (team.cols == 1) {
    ForEachTap(args.windows, window, [&](int64_t tap, int64_t place) {
      patch[tap] = place >= 0 ? *team.Row(args.in, place) : 0;
    });
    return;
  }
  ForEachTap(args.windows, window, [&](int64_t tap, int64_t place) {
    auto* to = patch + tap * team.cols;
    if (place < 0) {
      for (const auto at : team.Over(team.cols)) at.Store(V(0), to);
      return;
    }
    const auto* from = team.Row(args.in, place);
    for (const auto at : team.Over(team.cols)) at.Store(at.Load(from), to);
  });
}

/// Filters kCount pieces of a row, which lie `step` apart from column `first`. Each sum waits for
/// its last addition, so several at once are faster.
template <int kCount, typename Team>
LINNET_KERNEL void FilterPieces(const kernels::ReduceWindows& args, const Window& window, Team team,
                                typename Team::Piece at, int first, int step) {
  using V = typename Team::Value;
  V sums[kCount];
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k) sums[k] = V(0);
  for (int j = window.band.first; j < window.band.end; ++j) {
    for (int i = window.time.first; i < window.time.end; ++i) {
      const auto* filter = team.Row(args.filter, i * args.windows.band.taps + j) + first;
      const auto* in = team.Row(args.in, window.PlaceOf(i, j)) + first;
      LINNET_UNROLL
      for (int k = 0; k < kCount; ++k)
        sums[k] = sums[k] + at.Load(filter + k * step) * at.Load(in + k * step);
    }
  }
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k) {
    const int col = first + k * step;
    at.Store(sums[k] + at.Load(team.Row(args.bias, 0) + col), team.Row(args.out) + col);
  }
}

template <typename Team>
LINNET_KERNEL void FilterWindow(const kernels::ReduceWindows& args, const Window& window,
                                Team team) {
  constexpr int kAtOnce = 4;
  constexpr typename Team::Piece kWhole{0, std::numeric_limits<int>::max()};
  auto pieces = team.Over(team.cols);
  const int span = kAtOnce * pieces.step;
  for (; pieces.first + span <= team.cols; pieces.first += span)
    FilterPieces<kAtOnce>(args, window, team, kWhole, pieces.first, pieces.step);
  for (const auto at : pieces) FilterPieces<1>(args, window, team, at, 0, 0);
}

/// MaxOfWindow where no notes are wanted, for kCount pieces as in FilterPieces.
template <int kCount, typename Team>
LINNET_KERNEL void MaxOfPieces(const kernels::ReduceWindows& args, const Window& window, Team team,
                               typename Team::Piece at, int first, int step) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  V best[kCount];
  V not_finite[kCount];
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k) {
    best[k] = V(std::numeric_limits<T>::lowest());
    not_finite[k] = V(0);
  }
  for (int i = window.time.first; i < window.time.end; ++i) {
    for (int j = window.band.first; j < window.band.end; ++j) {
      const auto* in = team.Row(args.in, window.PlaceOf(i, j)) + first;
      LINNET_UNROLL
      for (int k = 0; k < kCount; ++k) {
        const V value = at.Load(in + k * step);
        best[k] = Max(best[k], value);
        not_finite[k] = not_finite[k] + T(0) * value;
      }
    }
  }
  LINNET_UNROLL
  for (int k = 0; k < kCount; ++k)
    at.Store(best[k] + not_finite[k], team.Row(args.out) + first + k * step);
}

/// Of equal values the first wins, and alone gets the derivative.
template <typename Team>
LINNET_KERNEL void MaxOfWindow(const kernels::ReduceWindows& args, const Window& window,
                               Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  constexpr int kAtOnce = 4;
  constexpr typename Team::Piece kWhole{0, std::numeric_limits<int>::max()};
  auto pieces = team.Over(team.cols);
  const int span = kAtOnce * pieces.step;
  for (; args.notes.data == nullptr && pieces.first + span <= team.cols; pieces.first += span)
    MaxOfPieces<kAtOnce>(args, window, team, kWhole, pieces.first, pieces.step);
  for (const auto at : pieces) {
    V best(std::numeric_limits<T>::lowest());
    V winner(-1);
    V not_finite(0);  // A comparison would hide NaN, and so a network that has diverged.
    for (int i = window.time.first; i < window.time.end; ++i) {
      for (int j = window.band.first; j < window.band.end; ++j) {
        const V value = at.Load(team.Row(args.in, window.PlaceOf(i, j)));
        winner = Select(value > best, V(T(i * args.windows.band.taps + j)), winner);
        best = Select(value > best, value, best);
        not_finite = not_finite + T(0) * value;
      }
    }
    at.Store(best + not_finite, team.Row(args.out));
    if (args.notes.data != nullptr) at.Store(winner, team.Row(args.notes));
  }
}

template <typename Team>
LINNET_KERNEL void MeanOfWindow(const kernels::ReduceWindows& args, const Window& window,
                                Team team) {
  using T = typename Team::Scalar;
  const int taps = args.work == kernels::WindowWork::kMean
                       ? args.windows.time.taps * args.windows.band.taps
                       : window.time.Count() * window.band.Count();
  const T share = T(1) / std::max(taps, 1);
  for (const auto at : team.Over(team.cols)) {
    typename Team::Value sum(0);
    for (int i = window.time.first; i < window.time.end; ++i) {
      for (int j = window.band.first; j < window.band.end; ++j)
        sum = sum + at.Load(team.Row(args.in, window.PlaceOf(i, j)));
    }
    at.Store(share * sum, team.Row(args.out));
    if (args.notes.data != nullptr && at.first == 0) *team.Row(args.notes) = share;
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::ReduceWindows& args, Team team) {
  const Window window(args.windows, team.row);
  if (args.work == kernels::WindowWork::kFilter) {
    FilterWindow(args, window, team);
  } else if (args.work == kernels::WindowWork::kMax) {
    MaxOfWindow(args, window, team);
  } else {
    MeanOfWindow(args, window, team);
  }
}

/// The `count` outputs along an axis that read one position, each through one tap. From one to the
/// next, the tap rises and the output falls by fixed steps.
struct Readers {
  int tap;
  int output;
  int tap_step;
  int output_step;
  int count;

  LINNET_KERNEL Readers(const kernels::WindowAxis& axis, int position, int outputs)
      : tap(0), output(position - axis.first), tap_step(1), output_step(axis.dilation), count(0) {
    // Only taps that lie a whole number of strides before the position are ever read.
    if (axis.stride > 1 && axis.dilation == 1) {
      tap = output % axis.stride;
      output /= axis.stride;
      tap_step = axis.stride;
    } else if (axis.stride > 1) {
      while (output_step % axis.stride != 0) output_step = ++tap_step * axis.dilation;
      for (; tap < axis.taps && output % axis.stride != 0; ++tap) output -= axis.dilation;
      output /= axis.stride;
      output_step /= axis.stride;
    }
    for (; tap < axis.taps && output >= outputs; tap += tap_step) output -= output_step;
    while (TapOf(count) < axis.taps && OutputOf(count) >= 0) ++count;
  }
  LINNET_KERNEL int TapOf(int index) const { return tap + index * tap_step; }
  LINNET_KERNEL int OutputOf(int index) const { return output - index * output_step; }
};

/// Sums `passed(at, place, tap)` over the output's places that read the team's place of the input.
template <typename Team>
LINNET_KERNEL void SumOverReaders(const kernels::WindowsBackward& args, Team team, auto passed) {
  const kernels::Windows& windows = args.windows;
  const Place in(windows.in, windows.in_bands, team.row);
  const Readers frames(windows.time, in.frame, LengthOf(windows.out, in.sequence));
  const Readers bands(windows.band, in.band, windows.out_bands);
  const int64_t first_row = int64_t{windows.out.starts[in.sequence]} + frames.output;
  const int64_t place_step = int64_t{frames.output_step} * windows.out_bands;
  const int64_t tap_step = int64_t{frames.tap_step} * windows.band.taps;
  for (const auto at : team.Over(team.cols)) {
    typename Team::Value sum(0);
    for (int j = 0; j < bands.count; ++j) {
      const int64_t place = first_row * windows.out_bands + bands.OutputOf(j);
      const int64_t tap = int64_t{frames.tap} * windows.band.taps + bands.TapOf(j);
      for (int i = 0; i < frames.count; ++i)
        sum = sum + passed(at, place - i * place_step, tap + i * tap_step);
    }
    at.Store(sum, team.Row(args.in_diff));
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::WindowsBackward& args, Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  const auto diff = [&](int64_t place) { return team.Row(args.out_diff, place); };
  if (args.work == kernels::WindowWork::kGather) {
    SumOverReaders(args, team, [&](auto at, int64_t place, int64_t tap) {
      return at.Load(diff(place) + tap * team.cols);
    });
  } else if (args.work == kernels::WindowWork::kFilter) {
    SumOverReaders(args, team, [&](auto at, int64_t place, int64_t tap) {
      return at.Load(diff(place)) * at.Load(team.Row(args.filter, tap));
    });
  } else if (args.work == kernels::WindowWork::kMax) {
    SumOverReaders(args, team, [&](auto at, int64_t place, int64_t tap) {
      const V from_winner = Abs(at.Load(team.Row(args.notes, place)) - T(tap));
      return Select(from_winner < V(0.5), at.Load(diff(place)), V(0));
    });
  } else {
    SumOverReaders(args, team, [&](auto at, int64_t place, int64_t /*tap*/) {
      return at.Load(diff(place)) * *team.Row(args.notes, place);
    });
  }
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::WindowFilterGradient& args, Team team) {
  using V = typename Team::Value;
  const int band_taps = args.windows.band.taps;
  auto* taps = team.Row(args.parts);
  for (int64_t tap = 0; tap < args.windows.time.taps * band_taps; ++tap) {
    for (const auto at : team.Over(team.cols)) at.Store(V(0), taps + tap * team.cols);
  }
  const int first = team.row * kernels::kPlacesPerPart;
  for (int place = first; place < std::min(first + kernels::kPlacesPerPart, args.places); ++place) {
    const Window window(args.windows, place);
    for (const auto at : team.Over(team.cols)) {
      const V diff = at.Load(team.Row(args.out_diff, place));
      for (int j = window.band.first; j < window.band.end; ++j) {
        for (int i = window.time.first; i < window.time.end; ++i) {
          auto* sum = taps + int64_t{i * band_taps + j} * team.cols;
          at.Store(at.Load(sum) + diff * at.Load(team.Row(args.in, window.PlaceOf(i, j))), sum);
        }
      }
    }
  }
}
