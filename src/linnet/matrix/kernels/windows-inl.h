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

template <typename Team>
LINNET_KERNEL void Run(const kernels::GatherWindows& args, Team team) {
  using V = typename Team::Value;
  const Window window(args.windows, args.first + team.row);
  for (const auto at : team.Over(team.cols)) {
    auto* patch = team.Row(args.patches);
    for (int i = 0; i < args.windows.time.taps; ++i) {
      for (int j = 0; j < args.windows.band.taps; ++j, patch += team.cols) {
        const bool inside = window.time.Holds(i) && window.band.Holds(j);
        at.Store(inside ? at.Load(team.Row(args.in, window.PlaceOf(i, j))) : V(0), patch);
      }
    }
  }
}

template <typename Team>
LINNET_KERNEL void FilterWindow(const kernels::ReduceWindows& args, const Window& window,
                                Team team) {
  const int band_taps = args.windows.band.taps;
  for (const auto at : team.Over(team.cols)) {
    typename Team::Value sum(0);
    for (int j = window.band.first; j < window.band.end; ++j) {
      for (int i = window.time.first; i < window.time.end; ++i) {
        sum = sum + at.Load(team.Row(args.filter, i * band_taps + j)) *
                        at.Load(team.Row(args.in, window.PlaceOf(i, j)));
      }
    }
    at.Store(sum + at.Load(team.Row(args.bias, 0)), team.Row(args.out));
  }
}

/// Of equal values the first wins, and alone gets the derivative.
template <typename Team>
LINNET_KERNEL void MaxOfWindow(const kernels::ReduceWindows& args, const Window& window,
                               Team team) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  for (const auto at : team.Over(team.cols)) {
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

/// The outputs along an axis that read one position, each through one tap. From one to the next,
/// the tap rises and the output falls by fixed steps.
struct Readers {
  int tap;
  int output;
  int tap_step;
  int output_step;

  LINNET_KERNEL Readers(const kernels::WindowAxis& axis, int position, int outputs)
      : tap(0), output(position - axis.first), tap_step(1), output_step(axis.dilation) {
    if (axis.stride > 1) {
      // Only taps that lie a whole number of strides before the position are ever read.
      while (output_step % axis.stride != 0) output_step = ++tap_step * axis.dilation;
      for (; tap < axis.taps && output % axis.stride != 0; ++tap) output -= axis.dilation;
      output /= axis.stride;
      output_step /= axis.stride;
    }
    while (tap < axis.taps && output >= outputs) Next();
  }
  LINNET_KERNEL bool Remain(const kernels::WindowAxis& axis) const {
    return tap < axis.taps && output >= 0;
  }
  LINNET_KERNEL void Next() {
    tap += tap_step;
    output -= output_step;
  }
};

/// What one output place passes back through one of its taps.
template <typename Team, typename At>
LINNET_KERNEL auto PassedThroughTap(const kernels::WindowsBackward& args, Team team, At at,
                                    int64_t place, int tap) {
  using T = typename Team::Scalar;
  using V = typename Team::Value;
  using enum kernels::WindowWork;
  const T* diff = team.Row(args.out_diff, place);
  if (args.work == kGather) return at.Load(diff + int64_t{tap} * team.cols);
  if (args.work == kFilter) return at.Load(diff) * at.Load(team.Row(args.filter, tap));
  if (args.work != kMax) return at.Load(diff) * *team.Row(args.notes, place);
  const V distance = Abs(at.Load(team.Row(args.notes, place)) - T(tap));
  return Select(distance < V(0.5), at.Load(diff), V(0));
}

template <typename Team>
LINNET_KERNEL void Run(const kernels::WindowsBackward& args, Team team) {
  const kernels::Windows& windows = args.windows;
  const Place in(windows.in, windows.in_bands, team.row);
  const Readers frames(windows.time, in.frame, LengthOf(windows.out, in.sequence));
  const Readers bands(windows.band, in.band, windows.out_bands);
  const int64_t first_row = windows.out.starts[in.sequence];
  for (const auto at : team.Over(team.cols)) {
    typename Team::Value sum(0);
    for (Readers band = bands; band.Remain(windows.band); band.Next()) {
      for (Readers frame = frames; frame.Remain(windows.time); frame.Next()) {
        const int64_t place = (first_row + frame.output) * windows.out_bands + band.output;
        sum =
            sum + PassedThroughTap(args, team, at, place, frame.tap * windows.band.taps + band.tap);
      }
    }
    at.Store(sum, team.Row(args.in_diff));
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
