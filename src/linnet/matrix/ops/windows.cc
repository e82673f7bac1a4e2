#include "linnet/matrix/ops/windows.h"

#include <algorithm>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

kernels::Windows ForKernel(const Operation& op, const Windows& windows) {
  const auto along = [](const WindowAxis& axis, int origin) {
    return kernels::WindowAxis{axis.taps, axis.stride, axis.dilation, origin - axis.pad_before};
  };
  const auto& [shape, framing] = windows;
  Require(framing.in.Sequences().size() == framing.out.Sequences().size(),
          "found windows over {} sequences, with outputs for {}", framing.in.Sequences().size(),
          framing.out.Sequences().size());
  return {op.Tables(framing.in),
          op.Tables(framing.out),
          along(shape.time, framing.origin),
          along(shape.band, 0),
          shape.bands,
          shape.OutBands()};
}

int NotesWidth(Windows::Work work, int channels) {
  return work == Windows::Work::kMax ? channels : 1;
}

}  // namespace

int RowsAtOnce(Device device, int patch_size) {
  constexpr int kFewest = 192;
  const int values = device.IsGpu() ? 1 << 26 : 1 << 16;
  return std::max(values / patch_size, kFewest);
}

void Windows::Gather(ConstMatrixView in, int first, MatrixView patches) const {
  Require(first >= 0 && patches.NumRows() <= OutPlaces() - first,
          "cannot gather {} windows from place {} of {}", patches.NumRows(), first, OutPlaces());
  const Operation op("GatherWindows", patches);
  const int channels = in.NumCols();
  op.Run(kernels::GatherWindows{op.In(in, InPlaces(), channels), ForKernel(op, *this), first,
                                op.Out(patches, patches.NumRows(), shape.Taps() * channels)},
         patches.NumRows(), channels, shape.Taps());
}

ConstMatrixView Windows::PatchesInPlace(ConstMatrixView in, int first, int count) const {
  const WindowAxis& time = shape.time;
  // BLAS, which multiplies on a GPU and in double, takes no rows that overlap.
  if (in.GetDevice().IsGpu() || in.Type() != DataType::kFloat || !in.IsDense() ||
      shape.bands != 1 || shape.Taps() != time.taps || shape.OutBands() != 1 ||
      shape.band.pad_before != 0 || time.dilation != 1)
    return {};
  const auto& outputs = framing.out.Sequences();
  const auto output = std::ranges::partition_point(
      outputs, [&](const auto& each) { return each.first_row + each.length <= first; });
  const auto& input = framing.in.Sequences().at(output - outputs.begin());
  const int frame = first - output->first_row;
  const int64_t start = int64_t{frame} * time.stride + framing.origin - time.pad_before;
  const int64_t end = start + int64_t{count - 1} * time.stride + time.taps;
  if (frame + count > output->length || start < 0 || end > input.length) return {};
  const ConstMatrixView row = in.Rows(input.first_row + static_cast<int>(start), 1);
  return {row.Data(), count,         time.taps * in.NumCols(), int64_t{time.stride} * in.NumCols(),
          in.Type(),  in.GetDevice()};
}

void Windows::GatherBackward(ConstMatrixView patches_diff, MatrixView in_diff) const {
  const Operation op("WindowsBackward", in_diff);
  const int channels = in_diff.NumCols();
  op.Run(kernels::WindowsBackward{.out_diff =
                                      op.In(patches_diff, OutPlaces(), shape.Taps() * channels),
                                  .windows = ForKernel(op, *this),
                                  .work = Work::kGather,
                                  .in_diff = op.Out(in_diff, InPlaces(), channels)},
         shape.Taps());
}

void Windows::Filter(ConstMatrixView in, ConstMatrixView filter, ConstMatrixView bias,
                     MatrixView out) const {
  const Operation op("FilterWindows", out);
  const int channels = out.NumCols();
  op.Run(kernels::ReduceWindows{.in = op.In(in, InPlaces(), channels),
                                .filter = op.In(filter, shape.Taps(), channels),
                                .bias = op.In(bias, 1, channels),
                                .windows = ForKernel(op, *this),
                                .work = Work::kFilter,
                                .out = op.Out(out, OutPlaces(), channels)},
         shape.Taps());
}

void Windows::FilterBackward(ConstMatrixView out_diff, ConstMatrixView filter,
                             MatrixView in_diff) const {
  const Operation op("WindowsBackward", in_diff);
  const int channels = in_diff.NumCols();
  op.Run(kernels::WindowsBackward{.out_diff = op.In(out_diff, OutPlaces(), channels),
                                  .filter = op.In(filter, shape.Taps(), channels),
                                  .windows = ForKernel(op, *this),
                                  .work = Work::kFilter,
                                  .in_diff = op.Out(in_diff, InPlaces(), channels)},
         shape.Taps());
}

void Windows::AddFilterGradient(ConstMatrixView in, ConstMatrixView out_diff, MatrixBuffer& scratch,
                                MatrixView gradient) const {
  const int channels = gradient.NumCols();
  const int rows = (OutPlaces() + kernels::kPlacesPerPart - 1) / kernels::kPlacesPerPart;
  const MatrixView parts = scratch.Resize(rows, shape.Taps() * channels, gradient);
  const Operation op("WindowFilterGradient", parts);
  op.Run(kernels::WindowFilterGradient{op.In(in, InPlaces(), channels),
                                       op.In(out_diff, OutPlaces(), channels), ForKernel(op, *this),
                                       OutPlaces(), op.Out(parts)},
         rows, channels, int64_t{shape.Taps()} * kernels::kPlacesPerPart);
  AddColumnSums(parts, gradient.Reshaped(1, parts.NumCols()));
}

void Windows::Pool(Work work, ConstMatrixView in, MatrixBuffer* notes, MatrixView out) const {
  const Operation op("PoolWindows", out);
  const int channels = out.NumCols();
  kernels::ReduceWindows args{.in = op.In(in, InPlaces(), channels),
                              .windows = ForKernel(op, *this),
                              .work = work,
                              .out = op.Out(out, OutPlaces(), channels)};
  if (notes != nullptr) {
    const int width = NotesWidth(work, channels);
    args.notes = op.Out(notes->Resize(OutPlaces(), width, out), OutPlaces(), width);
  }
  op.Run(args, shape.Taps());
}

void Windows::PoolBackward(Work work, ConstMatrixView notes, ConstMatrixView out_diff,
                           MatrixView in_diff) const {
  const Operation op("WindowsBackward", in_diff);
  const int channels = in_diff.NumCols();
  op.Run(kernels::WindowsBackward{.out_diff = op.In(out_diff, OutPlaces(), channels),
                                  .notes = op.In(notes, OutPlaces(), NotesWidth(work, channels)),
                                  .windows = ForKernel(op, *this),
                                  .work = work,
                                  .in_diff = op.Out(in_diff, InPlaces(), channels)},
         shape.Taps());
}

}  // namespace linnet
