// Copies that join, pick and spread slices.
#include <algorithm>
#include <cmath>

#include "linnet/matrix/ops/gather.h"
#include "linnet/tensor/autograd.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

/// Slice i of the result is the sum of the slices that each of the `rounds` names for it, -1 being
/// none. Each round has one writer for a slice, so that no sum is atomic.
Tensor GatherSlices(const Tensor& x, int axis, const std::vector<std::vector<int>>& rounds) {
  const bool exact_in_float = SizeOf(x.Type()) < 4 || x.Type() == DType::kFloat32;
  const Tensor in = x.Detach()
                        .Transpose(0, axis)
                        .To(exact_in_float ? DType::kFloat32 : DType::kFloat64)
                        .Contiguous();
  Sizes shape = in.Shape();
  shape[0] = std::ssize(rounds.front());
  const Tensor out = Tensor::Zeros(shape, in.Type(), in.GetDevice());
  for (RowMap map; const std::vector<int>& sources : rounds) {
    if (out.NumElements() == 0) break;
    const int64_t width = out.NumElements() / shape[0];
    map.Assign(sources, static_cast<int>(in.Size(0)), in.GetDevice());
    map.Gather(RowsOf(in, width), RowsOf(out, width),
               &sources == rounds.data() ? Write::kSet : Write::kAdd);
  }
  return out.Transpose(0, axis).To(x.Type()).Contiguous();
}

/// A double cannot hold every int64, so those go as their two halves.
Tensor SelectSlices(const Tensor& x, int axis, const std::vector<int>& sources) {
  if (x.Type() != DType::kInt64) return GatherSlices(x, axis, {sources});
  Tensor::Foreign memory = x.Contiguous().Lend();
  memory.shape.push_back(2);
  memory =
      GatherSlices(
          Tensor::Borrow(
              {memory.owner, memory.data, memory.shape, {}, DType::kInt32, memory.device, true}),
          axis, {sources})
          .Lend();
  memory.shape.pop_back();
  return Tensor::Borrow(
      {memory.owner, memory.data, memory.shape, {}, DType::kInt64, memory.device, false});
}

/// The rows of a padded batch, with its first two axes as one, in packed order.
Sizes PaddedRows(const std::vector<int>& lengths, int64_t frames, bool batch_first) {
  Sizes rows;
  for (int64_t stream = 0; stream < std::ssize(lengths); ++stream) {
    Require(lengths[stream] >= 0 && lengths[stream] <= frames,
            "found the length {}, expected 0 to {}", lengths[stream], frames);
    for (int64_t frame = 0; frame < lengths[stream]; ++frame)
      rows.push_back(batch_first ? stream * frames + frame : frame * std::ssize(lengths) + stream);
  }
  return rows;
}

}  // namespace

Tensor Tensor::IndexSelect(int axis, const Sizes& indices) const {
  axis = CheckedAxis(axis, Rank());
  const int64_t size = Size(axis);
  Sizes positive;
  for (const int64_t index : indices) {
    Require(index >= -size && index < size, "found the index {} on an axis of size {}", index,
            size);
    positive.push_back(index < 0 ? index + size : index);
  }
  return Record("IndexSelect", Rule::kLinear, {*this},
                SelectSlices(*this, axis, {positive.begin(), positive.end()}),
                [=](const BackwardCall& call) -> InputGrads {
                  return {IndexAdd(call.grad, axis, positive, size)};
                });
}

Tensor SpreadOverRows(const Tensor& per_stream, const SequenceLayout& layout) {
  Sizes streams;
  for (const auto& sequence : layout.Sequences())
    streams.insert(streams.end(), sequence.length, sequence.stream);
  return per_stream.IndexSelect(0, streams);
}

Tensor IndexAdd(const Tensor& slices, int axis, const Sizes& indices, int64_t size) {
  std::vector<std::vector<int>> rounds(1, std::vector(size, -1));
  std::vector<size_t> uses(size);
  for (int source = 0; const int64_t target : indices) {
    if (uses[target] == rounds.size()) rounds.emplace_back(size, -1);
    rounds[uses[target]++][target] = source++;
  }
  return Record("IndexSelect", Rule::kLinear, {slices},
                rounds.size() == 1 ? SelectSlices(slices, axis, rounds[0])
                                   : GatherSlices(slices, axis, rounds),
                [=](const BackwardCall& call) -> InputGrads {
                  return {call.grad.IndexSelect(axis, indices)};
                });
}

Tensor Cat(const std::vector<Tensor>& tensors, int axis) {
  Require(!tensors.empty(), "found no tensors to join");
  axis = CheckedAxis(axis, tensors[0].Rank());
  Sizes shape = tensors[0].Shape();
  Sizes starts = {0};
  for (const Tensor& tensor : tensors) {
    if (tensor.Rank() == std::ssize(shape)) shape[axis] = tensor.Size(axis);
    if (tensor.Shape() != shape || tensor.Type() != tensors[0].Type())
      throw Error("cannot join {} {} to {} {} on axis {}", NameOf(tensor.Type()),
                  Show(tensor.Shape()), NameOf(tensors[0].Type()), Show(tensors[0].Shape()), axis);
    RequireSameDevice(tensor, tensors[0]);
    starts.push_back(starts.back() + shape[axis]);
  }
  shape[axis] = starts.back();
  const Tensor out = Uninitialized(shape, tensors[0].Type(), tensors[0].GetDevice());
  for (size_t index = 0; const Tensor& tensor : tensors)
    MapElements(kernels::ElementFunction::kCopy, {tensor},
                out.Narrow(axis, starts[index++], tensor.Size(axis)));
  return Record("Cat", Rule::kLinear, tensors, out, [=](const BackwardCall& call) {
    InputGrads grads;
    for (const Tensor& input : call.in)
      grads.push_back(call.grad.Narrow(axis, starts[grads.size()], input.Size(axis)));
    return grads;
  });
}

Tensor Stack(const std::vector<Tensor>& tensors, int axis) {
  std::vector<Tensor> slices = tensors;
  for (Tensor& slice : slices) slice = slice.Unsqueeze(axis);
  return Cat(slices, axis);
}

Tensor OneHot(const Tensor& classes, int64_t count) {
  Require(!IsFloating(classes.Type()), "found classes of {}, expected integers",
          NameOf(classes.Type()));
  for (const int64_t id : classes.ToVector<int64_t>())
    Require(id >= 0 && id < count, "found the class {}, expected 0 to {}", id, count - 1);
  return Eq(classes.Unsqueeze(-1), Tensor::Range(count, classes.GetDevice())).To(DType::kInt64);
}

Tensor UpsampleLinear(const Tensor& x, int64_t size, bool align_corners) {
  const auto last = static_cast<double>(x.Size(-1) - 1);
  Require(last >= 0 && CountElements({size}) > 0, "cannot stretch {} values to {}", x.Size(-1),
          size);
  Sizes before;
  Sizes after;
  std::vector<double> shares;
  for (int64_t index = 0; index < size; ++index) {
    const double position = align_corners
                                ? index * last / std::max<int64_t>(size - 1, 1)
                                : std::clamp((index + 0.5) * (last + 1) / size - 0.5, 0.0, last);
    before.push_back(static_cast<int64_t>(position));
    after.push_back(std::min(before.back() + 1, x.Size(-1) - 1));
    shares.push_back(position - std::floor(position));
  }
  const Tensor share =
      Tensor::Of(shares, x.GetDevice()).To(IsFloating(x.Type()) ? x.Type() : DType::kFloat32);
  return x.IndexSelect(-1, before) * (1 - share) + x.IndexSelect(-1, after) * share;
}

PackedSequence Pack(const Tensor& padded, const std::vector<int>& lengths, bool batch_first) {
  Require(padded.Rank() >= 2 && padded.Size(batch_first ? 0 : 1) == std::ssize(lengths),
          "found a batch of shape {}, expected {} sequences on axis {}", Show(padded.Shape()),
          lengths.size(), batch_first ? 0 : 1);
  Sizes shape(padded.Shape().begin() + 1, padded.Shape().end());
  shape[0] *= padded.Size(0);
  return {padded.Reshape(shape).IndexSelect(
              0, PaddedRows(lengths, padded.Size(batch_first ? 1 : 0), batch_first)),
          lengths};
}

Tensor Unpack(const PackedSequence& packed, bool batch_first) {
  const int64_t streams = std::ssize(packed.lengths);
  const int64_t frames = streams == 0 ? 0 : std::ranges::max(packed.lengths);
  const Sizes rows = PaddedRows(packed.lengths, frames, batch_first);
  Require(std::ssize(rows) == packed.data.Size(0), "found {} frames, but the lengths add up to {}",
          packed.data.Size(0), rows.size());
  Sizes shape = packed.data.Shape();
  shape[0] = batch_first ? frames : streams;
  shape.insert(shape.begin(), batch_first ? streams : frames);
  return IndexAdd(packed.data, 0, rows, frames * streams).View(shape);
}

}  // namespace linnet
