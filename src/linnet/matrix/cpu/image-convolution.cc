#include "linnet/matrix/cpu/image-convolution.h"

#include <algorithm>
#include <array>

#include "linnet/matrix/cpu/cpu-threads.h"
#include "linnet/matrix/cpu/gemm-format.h"

namespace linnet::cpu {
namespace {

/// The filters' side of the transforms in image-kernels.cc.
constexpr std::array<std::array<double, kWinogradTaps>, kWinogradComponents> kFilterTransform = {
    {{1 / 4.0, 0, 0},
     {-1 / 6.0, -1 / 6.0, -1 / 6.0},
     {-1 / 6.0, 1 / 6.0, -1 / 6.0},
     {1 / 24.0, 1 / 12.0, 1 / 6.0},
     {1 / 24.0, -1 / 12.0, 1 / 6.0},
     {0, 0, 1}}};

/// How one layer is computed. Packed, its filters have a row for each component.
struct ImagePlan {
  ImagePlan(const ImageKernels& kernels, const WindowShape& shape, int inputs, int outputs) {
    // With fewer channels, the transforms cost more than they save.
    constexpr int kFewestWinogradChannels = 16;
    by_winograd = shape.band.taps == kWinogradTaps && shape.band.stride == 1 &&
                  shape.time.stride == 1 &&
                  shape.time.taps * inputs >= 2 * kFewestWinogradChannels &&
                  std::min(inputs, outputs) >= kFewestWinogradChannels;
    components = by_winograd ? kWinogradComponents : 1;
    depth = by_winograd ? inputs : shape.band.taps * inputs;
    const auto padded = [&](int vectors) {
      return CeilDiv(outputs, vectors * kernels.lanes) * vectors * kernels.lanes;
    };
    panel_vectors = padded(3) < padded(2) ? 3 : 2;
    padded_outputs = padded(panel_vectors);
  }

  bool by_winograd;
  int components;
  int depth;  // Of a segment.
  int panel_vectors;
  int padded_outputs;
};

/// The weight of one component, at a row of its panels.
float WeightOf(const ImagePlan& plan, ConstMatrixView weights, int component, int row, int col) {
  if (!plan.by_winograd) return weights.HostRow<float>(row)[col];
  const int first_row = row / plan.depth * kWinogradTaps * plan.depth + row % plan.depth;
  double sum = 0;
  for (int tap = 0; tap < kWinogradTaps; ++tap)
    sum += kFilterTransform[component][tap] *
           weights.HostRow<float>(first_row + tap * plan.depth)[col];
  return static_cast<float>(sum);
}

/// Takes some frames of one sequence through a layer while they are in the cache.
class FrameBlocks {
 public:
  FrameBlocks(const ImageKernels& kernels, const ImageConvolution& convolution)
      : kernels_(kernels),
        convolution_(convolution),
        shape_(convolution.windows.shape),
        inputs_(convolution.in.NumCols()),
        outputs_(convolution.out.NumCols()),
        out_bands_(shape_.OutBands()),
        plan_(kernels, shape_, inputs_, outputs_) {}

  /// The output's rows from `first` to before `end`.
  void Run(int first, int end) {
    const Framing& framing = convolution_.windows.framing;
    for (size_t index = 0; index < framing.out.Sequences().size(); ++index) {
      const SequenceLayout::Sequence& out = framing.out.Sequences()[index];
      const int stop = std::min(end, out.first_row + out.length);
      sequence_ = framing.in.Sequences()[index];
      for (int row = std::max(first, out.first_row); row < stop; row += MostFrames()) {
        first_frame_ =
            framing.origin - shape_.time.pad_before + (row - out.first_row) * shape_.time.stride;
        RunBlock(row, std::min(MostFrames(), stop - row));
      }
    }
  }

 private:
  int MostFrames() const {
    // The first keeps a block in the second-level cache. The second pays for reading the filters.
    constexpr int kValues = 1 << 14;
    constexpr int kFewestPlaces = 192;
    const int places = std::max(kValues / std::max(inputs_, outputs_), kFewestPlaces);
    return std::max(places / out_bands_, 1);
  }
  int FramesRead(int frames) const { return (frames - 1) * shape_.time.stride + shape_.time.taps; }

  /// The kernels apply a ReLU themselves.
  bool Rectifies() const {
    const std::optional<Activation>& activation = convolution_.epilogue.activation;
    return activation && activation->kind == Activation::Kind::kRelu;
  }

  /// Of those that the block reads. Null in the padding.
  const float* InputFrame(int index) const {
    const int frame = first_frame_ + index;
    if (frame < 0 || frame >= sequence_.length) return nullptr;
    return convolution_.in.HostRow<float>((sequence_.first_row + frame) * shape_.bands).data();
  }

  static float* Scratch(int64_t size) {
    thread_local MatrixBuffer buffer;
    Require(size <= INT32_MAX, "a convolution's frames are too wide");
    if (buffer.NumCols() < size)
      buffer.Resize(1, static_cast<int>(size), DataType::kFloat, Device::Cpu());
    return buffer.View().HostRow<float>(0).data();
  }

  void RunBlock(int first_row, int frames) {
    const MatrixView out = convolution_.out.Rows(first_row * out_bands_, frames * out_bands_);
    float* const to = out.HostRow<float>(0).data();
    plan_.by_winograd ? RunWinograd(frames, to) : RunDirect(frames, to);
    // Whole frames are longer rows than places are.
    const auto as_frames = [&](auto places) {
      return places.Reshaped(frames, out_bands_ * outputs_);
    };
    Epilogue epilogue = convolution_.epilogue;
    if (Rectifies()) epilogue.activation.reset();
    if (!epilogue.residual.Empty())
      epilogue.residual = as_frames(epilogue.residual.Rows(first_row * out_bands_, out.NumRows()));
    epilogue.Apply(as_frames(out));
  }

  SegmentProduct ProductWith(int component) const {
    return {.segments = shape_.time.taps,
            .depth = plan_.depth,
            .weights = convolution_.filters.HostRow<float>(component).data(),
            .panel_vectors = plan_.panel_vectors,
            .cols = outputs_};
  }

  void RunDirect(int frames, float* out) const {
    const WindowAxis& band = shape_.band;
    const int64_t width = int64_t{shape_.bands} * inputs_;
    const int64_t before = int64_t{band.pad_before} * inputs_;
    const int64_t padded_width = before + width + int64_t{band.pad_after} * inputs_;
    float* const padded = Scratch(FramesRead(frames) * padded_width);
    for (int index = 0; index < FramesRead(frames); ++index) {
      float* const frame = padded + index * padded_width;
      const float* from = InputFrame(index);
      std::fill_n(frame, before, 0);
      float* const end =
          from != nullptr ? std::copy_n(from, width, frame + before) : frame + before;
      std::fill(end, frame + padded_width, 0);
    }

    SegmentProduct product = ProductWith(0);
    product.row_stride = int64_t{band.stride} * inputs_;
    product.segment_stride = padded_width;
    product.bias = convolution_.bias.HostRow<float>(0).data();
    product.rectifies = Rectifies();
    // Without padding or strides, one frame's rows run on into the next's.
    const bool is_one_run = band.taps == 1 && band.stride == 1 && shape_.time.stride == 1;
    product.rows = is_one_run ? frames * out_bands_ : out_bands_;
    for (int64_t frame = 0; frame < (is_one_run ? 1 : frames); ++frame) {
      product.in = padded + frame * shape_.time.stride * padded_width;
      product.out = out + frame * out_bands_ * outputs_;
      kernels_.multiply(product);
    }
  }

  void RunWinograd(int frames, float* out) const {
    const int tiles = CeilDiv(out_bands_, kWinogradBands);
    const int64_t in_width = int64_t{tiles} * inputs_;
    const int64_t out_width = int64_t{tiles} * outputs_;
    // An odd number of cache lines keeps the components out of each other's sets.
    const auto stride_for = [](int64_t values) {
      constexpr int64_t kLine = kCacheLine / sizeof(float);
      return ((values + kLine - 1) / kLine | 1) * kLine;
    };
    const WinogradFrame read{shape_.bands, inputs_, tiles,
                             stride_for(FramesRead(frames) * in_width)};
    const WinogradFrame written{out_bands_, outputs_, tiles, stride_for(frames * out_width)};
    float* const transformed =
        Scratch(kWinogradComponents * (read.component_stride + written.component_stride));
    float* const products = transformed + kWinogradComponents * read.component_stride;

    for (int index = 0; index < FramesRead(frames); ++index) {
      const float* from = InputFrame(index);
      WinogradFrame frame = read;
      if (from == nullptr) frame.bands = 0;
      kernels_.to_components(frame, from, shape_.band.pad_before, transformed + index * in_width);
    }
    for (int component = 0; component < kWinogradComponents; ++component) {
      SegmentProduct product = ProductWith(component);
      product.in = transformed + component * read.component_stride;
      product.rows = frames * tiles;
      product.row_stride = inputs_;
      product.segment_stride = in_width;
      product.out = products + component * written.component_stride;
      kernels_.multiply(product);
    }
    for (int64_t frame = 0; frame < frames; ++frame) {
      kernels_.from_components(written, products + frame * out_width,
                               convolution_.bias.HostRow<float>(0).data(), Rectifies(),
                               out + frame * out_bands_ * outputs_);
    }
  }

  const ImageKernels& kernels_;
  const ImageConvolution& convolution_;
  const WindowShape& shape_;
  int inputs_;  // Both are a place's channels.
  int outputs_;
  int out_bands_;
  ImagePlan plan_;
  SequenceLayout::Sequence sequence_{};  // Of the input.
  int first_frame_ = 0;                  // In it, of those that the block reads.
};

}  // namespace

bool TryPackImageFilters(const ImageKernels& kernels, const WindowShape& shape,
                         ConstMatrixView weights, MatrixBuffer& storage) {
  // A frame with fewer makes too little use of each weight that it reads.
  constexpr int kFewestBands = 8;
  const int outputs = weights.NumCols();
  const ImagePlan plan(kernels, shape, weights.NumRows() / shape.Taps(), outputs);
  const int rows = shape.time.taps * plan.depth;
  const bool wastes_lanes = 2 * plan.padded_outputs > 3 * outputs;
  if (shape.OutBands() < kFewestBands || shape.Taps() == 1 || shape.time.dilation > 1 ||
      shape.band.dilation > 1 || wastes_lanes || int64_t{rows} * plan.padded_outputs > INT32_MAX)
    return false;

  const int width = plan.panel_vectors * kernels.lanes;
  const MatrixView packed = storage.Resize(plan.components, rows * plan.padded_outputs, weights);
  for (int component = 0; component < plan.components; ++component) {
    float* to = packed.HostRow<float>(component).data();
    for (int first = 0; first < outputs; first += width) {
      for (int row = 0; row < rows; ++row) {
        for (int col = first; col < first + width; ++col)
          *to++ = col < outputs ? WeightOf(plan, weights, component, row, col) : 0;
      }
    }
  }
  return true;
}

void ConvolveImage(const ImageKernels& kernels, const ImageConvolution& convolution) {
  const Windows& windows = convolution.windows;
  const int64_t work = convolution.out.Size() * convolution.in.NumCols() * windows.shape.Taps();
  ForRanges(windows.framing.out.NumRows(), work / kMultiplicationsPerThread,
            [&](int first, int end) { FrameBlocks(kernels, convolution).Run(first, end); });
}

}  // namespace linnet::cpu
