// The components that work along a sequence's frames: windows, attention and pooling.
#include <cmath>

#include "linnet/interop/onnx/export/export-layer.h"

namespace linnet {
namespace {

using Name = GraphWriter::Name;

Name Transposed(NetworkWriter& g, const Name& x, const Sizes& order) {
  return g("Transpose", {x}, {{"perm", order}});
}

Name Filled(NetworkWriter& g, double value, const Name& like) {
  return g("Expand", {g.Number(value), g("Shape", {like})});
}

/// The input, after any frames that a stream has kept.
struct History {
  explicit History(const Layer& l)
      : frames(l.x), kept(l.g.streaming ? l.component.GetContext().past : 0) {
    if (kept == 0) return;
    const auto state = l.g.NewState(kept, l.component.InputDim());
    frames = l.g.AfterPast(state, state.value, l.x);
  }

  /// (frames, batch, 1): ones, but zeros for frames from before the stream's start.
  Name Presence(const Layer& l) const {
    Name ones = l.Spread(l.g.Number(1));
    if (kept == 0) return ones;
    const auto state = l.g.NewState(kept, 1);
    return l.g.AfterPast(state, state.value, ones);
  }

  Name frames;
  int64_t kept;
};

/// ONNX's windows, over images of (batch, channels, frames, bands).
struct ImageWindows {
  explicit ImageWindows(const Layer& l) : l(l), history(l) {}

  Sizes Pair(const std::string& in_time, const std::string& in_bands) const {
    return {l.Get<int>(in_time, 1), l.Get<int>(in_bands, 1)};
  }
  Sizes Taps() const { return Pair("<KernelSize>", "<BandKernelSize>"); }
  int Channels() const { return l.component.InputDim() / l.Bands(); }

  Name Image(const Name& frames) const {
    return Transposed(l.g, l.g("Reshape", {frames, l.g.Ints({0, 0, l.Bands(), Channels()})}),
                      {1, 3, 0, 2});
  }
  Name Frames(const Name& image) const { return l.Flattened(Transposed(l.g, image, {2, 0, 3, 1})); }

  Name Apply(const std::string& operation, const std::vector<Name>& inputs,
             GraphWriter::Attributes attributes = {}) const {
    const Sizes pads = {l.Get<int>("<PadLeft>") - history.kept, l.Get<int>("<PadLow>"),
                        l.Get<int>("<PadRight>"), l.Get<int>("<PadHigh>")};
    attributes.emplace_back("kernel_shape", Taps());
    attributes.emplace_back("strides", Pair("<Stride>", "<BandStride>"));
    attributes.emplace_back("dilations", Pair("<Dilation>", "<BandDilation>"));
    attributes.emplace_back("pads", pads);
    return l.g(operation, inputs, attributes);
  }

  /// By a convolution, because AveragePool has no dilation before opset 19.
  Name Sums(const Name& frames) const {
    const Name ones =
        l.g("Expand", {l.g.Number(1), l.g.Ints({Channels(), 1, Taps()[0], Taps()[1]})});
    return Apply("Conv", {Image(frames), ones}, {{"group", Channels()}});
  }

  const Layer& l;
  History history;
};

/// (count), from `first` on, as floats.
Name Positions(NetworkWriter& g, const Name& frames, int64_t first) {
  const Name count = g("Gather", {g("Shape", {frames}), g.Constant(Tensor::Of(0, Device::Cpu()))});
  const Name end = g("Cast", {count}, {{"to", int{onnx::TensorProto::FLOAT}}});
  return g("Range", {g.Number(static_cast<double>(first)), end, g.Number(1)});
}

/// `heads` is (batch, heads, frames, values), and `positions` a column.
Name Rotated(NetworkWriter& g, const Name& heads, const Name& positions, int pairs, double base) {
  std::vector<double> turns(pairs);
  for (int pair = 0; pair < pairs; ++pair)
    turns[pair] = std::pow(base, -static_cast<double>(pair) / pairs);
  const Name angles = g("Mul", {positions, g.Constant(Tensor::Of(turns, Device::Cpu()))});
  const Name cosine = g("Cos", {angles});
  const Name sine = g("Sin", {angles});
  const std::vector<Name> halves = g.Node("Split", {heads}, {{"axis", 3}}, 2);
  return g.Concat({g("Sub", {g("Mul", {halves[0], cosine}), g("Mul", {halves[1], sine})}),
                   g("Add", {g("Mul", {halves[1], cosine}), g("Mul", {halves[0], sine})})},
                  3);
}

Name Hidden(NetworkWriter& g, const Name& where, const Name& values) {
  return g("Where", {where, g.Number(std::numeric_limits<float>::lowest()), values});
}

}  // namespace

Name ExportConvolution(const Layer& l) {
  const ImageWindows windows(l);
  const Tensor stored = l.Ids("weights");
  const Tensor weights =
      stored.View({windows.Taps()[0], windows.Taps()[1], -1, stored.Size(1)}).Permute({3, 2, 0, 1});
  return windows.Frames(windows.Apply(
      "Conv", {windows.Image(windows.history.frames), l.g.Weights(weights), l.Row("bias")},
      {{"group", l.Get<int>("<Groups>")}}));
}

Name ExportWindowPooling(const Layer& l) {
  NetworkWriter& g = l.g;
  const ImageWindows windows(l);
  Name frames = windows.history.frames;
  if (l.component.Marker() != "<MeanPooling>") {
    if (windows.history.kept > 0)
      frames = Hidden(g, g("Less", {windows.history.Presence(l), g.Number(1)}), frames);
    return windows.Frames(windows.Apply("MaxPool", {windows.Image(frames)}));
  }
  const auto present = [&] {
    return g("Mul", {Filled(g, 1, frames), windows.history.Presence(l)});
  };
  const Name counts = l.Get<bool>("<CountPadding>")
                          ? g.Number(static_cast<double>(windows.Taps()[0] * windows.Taps()[1]))
                          : windows.Sums(present());
  return windows.Frames(g("Div", {windows.Sums(frames), counts}));
}

Name ExportAttention(const Layer& l) {
  NetworkWriter& g = l.g;
  const History history(l);
  const int width = l.component.OutputDim();
  const int heads = l.Get<int>("<Heads>");
  const int head_dim = width / heads;
  const auto third = [&](const Name& frames, int64_t index) {
    const Name part = g.Slice(frames, 2, index * width, (index + 1) * width);
    return Transposed(g, g("Reshape", {part, g.Ints({0, 0, heads, head_dim})}), {1, 2, 0, 3});
  };
  const auto column = [&](const Name& row) { return g("Unsqueeze", {row, g.Ints({1})}); };
  const Name key_positions = Positions(g, history.frames, 0);
  const Name query_positions = column(Positions(g, history.frames, history.kept));

  Name queries = third(l.x, 0);
  Name keys = third(history.frames, 1);
  if (const auto base = l.Get<float>("<RotaryBase>"); base != 0) {
    queries = Rotated(g, queries, query_positions, head_dim / 2, base);
    keys = Rotated(g, keys, column(key_positions), head_dim / 2, base);
  }
  const auto scale = l.Get<float>("<Scale>");
  queries = g("Mul", {queries, g.Number(scale != 0 ? scale : 1 / std::sqrt(head_dim))});
  Name scores = g("MatMul", {queries, Transposed(g, keys, {0, 1, 3, 2})});

  const auto ahead = [&] { return g("Sub", {key_positions, query_positions}); };
  if (const int past = l.Get<int>("<Past>"); past >= 0)
    scores = Hidden(g, g("Less", {ahead(), g.Number(-past)}), scores);
  if (const int future = l.Get<int>("<Future>"); future >= 0)
    scores = Hidden(g, g("Greater", {ahead(), g.Number(future)}), scores);
  if (history.kept > 0) {
    const Name present =
        g("Unsqueeze", {Transposed(g, history.Presence(l), {1, 2, 0}), g.Ints({1})});
    scores = Hidden(g, g("Less", {present, g.Number(1)}), scores);
  }
  const Name taken = g("MatMul", {g("Softmax", {scores}), third(history.frames, 2)});
  return l.Flattened(Transposed(g, taken, {2, 0, 1, 3}));
}

Name ExportSequencePooling(const Layer& l) {
  NetworkWriter& g = l.g;
  const bool attentive = !l.named.empty();
  const Name values = attentive ? l.named : l.x;
  const Name weights = attentive ? g("Softmax", {l.x}, {{"axis", 0}}) : "";
  const auto mean_of = [&](const Name& x) {
    return attentive ? l.Sum(g("Mul", {x, weights}), 0)
                     : g("ReduceMean", {x}, {{"axes", Sizes{0}}});
  };
  const auto statistics = l.Get<std::string>("<Statistics>");
  if (statistics == "max") return g("ReduceMax", {values}, {{"axes", Sizes{0}}});
  if (statistics == "first") return g.Slice(values, 0, 0, 1);
  if (statistics == "last") return g.Slice(values, 0, -1);
  Name means = mean_of(values);
  if (statistics == "mean") return means;
  const Name centred = g("Sub", {values, means});
  const Name deviations =
      g("Sqrt", {g("Add", {mean_of(g("Mul", {centred, centred})), l.Number("<Epsilon>")})});
  return statistics == "both" ? g.Concat({means, deviations}, 2) : deviations;
}

Name ExportGroupNorm(const Layer& l) {
  NetworkWriter& g = l.g;
  const int groups = l.Get<int>("<Groups>");
  const int channels = l.component.InputDim() / l.Bands();
  const Name x = g("Reshape", {l.x, g.Ints({0, 0, l.Bands(), groups, channels / groups})});
  const auto mean_of = [&](const Name& value) {
    return g("ReduceMean", {value}, {{"axes", Sizes{0, 2, 4}}});
  };
  const Name centred = g("Sub", {x, mean_of(x)});
  const Name size =
      g("Sqrt", {g("Add", {mean_of(g("Mul", {centred, centred})), l.Number("<Epsilon>")})});
  const Name places =
      g("Reshape", {g("Div", {centred, size}), g.Ints({0, 0, l.Bands(), channels})});
  return l.Flattened(g("Add", {g("Mul", {places, l.Row("scale")}), l.Row("bias")}));
}

}  // namespace linnet
