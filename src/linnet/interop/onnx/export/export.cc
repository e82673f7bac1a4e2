// Each component's equations in ONNX's operations, on values of (frames, batch, features).
#include <numbers>

#include "linnet/interop/onnx/export/export-layer.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

using Name = GraphWriter::Name;

Tensor Range(int64_t count) { return Tensor::Range(count, Device::Cpu()); }

Name Affine(const Layer& l) { return l.g.Affine(l.x, l.Ids("linearity"), l.Ids("bias")); }

Name Rbm(const Layer& l) {
  const Name linear = l.g.Affine(l.x, l.Ids("vis_hid"), l.Ids("hid_bias"));
  return l.Get<std::string>("hidden_type") == "bern" ? l.g("Sigmoid", {linear}) : linear;
}

Name LayerNorm(const Layer& l) {
  const bool banded = l.Bands() > 1;
  const Name out =
      l.g("LayerNormalization", {banded ? l.Places() : l.x, l.Row("scale"), l.Row("bias")},
          {{"epsilon", l.Get<float>("<Epsilon>")}});
  return banded ? l.Flattened(out) : out;
}

Name RmsNorm(const Layer& l) {
  NetworkWriter& g = l.g;
  const Name x = l.Places();
  const Name square = g("ReduceMean", {g("Mul", {x, x})}, {{"axes", Sizes{3}}});
  const Name size = g("Sqrt", {g("Add", {square, l.Number("<Epsilon>")})});
  return l.Flattened(g("Mul", {g("Div", {x, size}), l.Row("scale")}));
}

Name BatchNorm(const Layer& l) {
  NetworkWriter& g = l.g;
  const Name deviations = g("Sqrt", {g("Add", {l.Row("running_var"), l.Number("<Epsilon>")})});
  const Name factors = g("Div", {l.Row("scale"), deviations});
  const Name centred = g("Sub", {l.Places(), l.Row("running_mean")});
  return l.Flattened(g("Add", {g("Mul", {centred, factors}), l.Row("bias")}));
}

Name Gelu(const Layer& l) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  NetworkWriter& g = l.g;
  const auto times = [&](double factor, const Name& value) {
    return g("Mul", {value, g.Number(factor)});
  };
  const auto by_tanh = [&] {
    const Name cubic = g("Add", {l.x, times(0.044715, g("Pow", {l.x, g.Number(3)}))});
    return g("Tanh", {times(sqrt2 * inv_sqrtpi, cubic)});
  };
  const Name odd = l.Get<std::string>("<Approximation>") == "tanh"
                       ? by_tanh()
                       : g("Erf", {times(1 / sqrt2, l.x)});
  return times(0.5, g("Mul", {l.x, g("Add", {odd, g.Number(1)})}));
}

Name Glu(const Layer& l) {
  const std::vector<Name> halves = l.g.Node("Split", {l.Places()}, {{"axis", 3}}, 2);
  return l.Flattened(l.g("Mul", {halves[0], l.g("Sigmoid", {halves[1]})}));
}

Name AfterOffset(const Layer& l) { return l.g("Add", {l.x, l.Number("<Offset>")}); }

Name Append(const Layer& l) {
  // Either side may have one row for the utterance.
  return l.g.Concat({l.SpreadLike(l.x, l.named), l.SpreadLike(l.named, l.x)}, 2);
}

Name LengthNorm(const Layer& l) {
  const Name squares = l.Sum(l.g("Mul", {l.x, l.x}), 2);
  const Name lengths = l.g("Sqrt", {l.g("Add", {squares, l.g.Number(1e-36)})});
  return l.g("Div", {l.x, lengths});
}

Name ParametricRelu(const Layer& l) {
  const Name is_negative = l.g("Less", {l.x, l.g.Number(0)});
  const Name slopes = l.g("Where", {is_negative, l.Row("beta"), l.Row("alpha")});
  return l.g("Mul", {l.x, slopes});
}

Name BlockSoftmax(const Layer& l) {
  std::vector<Name> blocks;
  int first = 0;
  for (const int size : l.Get<std::vector<int>>("block_dims")) {
    blocks.push_back(l.g("Softmax", {l.Columns(first, size)}));
    first += size;
  }
  return l.g.Concat(blocks, 2);
}

Name Convolutional(const Layer& l) {
  const int bands = l.Get<int>("<PatchStride>");
  const Tensor filters = l.Ids("filters");
  const Tensor patch =
      Range(l.component.InputDim() / bands).Unsqueeze(1) * bands + Range(l.Get<int>("<PatchDim>"));
  const Tensor starts =
      Range(l.component.OutputDim() / filters.Size(0)) * l.Get<int>("<PatchStep>");
  return l.Flattened(
      l.g.Affine(l.Picked(starts.Unsqueeze(1) + patch.View({-1})), filters, l.Ids("bias")));
}

Name Pooling(const Layer& l) {
  const int stride = l.Get<int>("<PoolStride>");
  const Tensor starts = Range(l.component.OutputDim() / stride).Unsqueeze(1) *
                            (int64_t{l.Get<int>("<PoolStep>")} * stride) +
                        Range(stride);
  return l.g(l.component.Marker() == "<MaxPoolingComponent>" ? "ReduceMax" : "ReduceMean",
             {l.Picked(starts.View({-1, 1}) + Range(l.Get<int>("<PoolSize>")) * stride)},
             {{"axes", Sizes{3}}, {"keepdims", 0}});
}

Name FramePooling(const Layer& l) {
  const int dim = l.Get<int>("<FeatureDim>");
  std::vector<Name> pools;
  for (const int offset : l.Get<std::vector<int>>("<FrameOffset>")) {
    const Tensor weights = l.Ids(fmt::format("weights_{}", pools.size() + 1));
    pools.push_back(l.g.Affine(
        l.Picked(Range(dim).Unsqueeze(1) + (Range(weights.Size(1)) + offset) * dim), weights));
  }
  return l.Flattened(l.g.Concat(pools, 2));
}

Name KlHmm(const Layer& l) {
  constexpr double kFloor = 1e-20;
  NetworkWriter& g = l.g;
  const Name floor = g.Number(kFloor);
  const Name counts = g.Weights(l.Ids("kl_stats").Transpose());
  const Name shares = g("Div", {counts, g("Max", {l.Sum(counts, 0), floor})});
  const Name log_shares = g("Log", {g("Max", {shares, floor})});
  const Name log_inputs = g("Log", {g("Add", {g("Relu", {l.x}), floor})});
  return g("Sub", {g("MatMul", {l.x, log_shares}), l.Sum(g("Mul", {l.x, log_inputs}), 2)});
}

Name Splice(const Layer& l) {
  NetworkWriter& g = l.g;
  const auto number = [&](int64_t value) { return g.Constant(Tensor::Of(value, Device::Cpu())); };
  const int64_t past = g.streaming ? l.component.GetContext().past : 0;
  Name source = l.x;
  if (past > 0) {
    // Before a stream's start, its first frame repeats. A second state tells whether it has begun.
    const auto kept = g.NewState(past, l.component.InputDim());
    const auto begun = g.NewState(1, 1);
    source = g.AfterPast(
        kept,
        g("Where", {g("Greater", {begun.value, g.Number(0)}), kept.value, g.Slice(l.x, 0, 0, 1)}),
        l.x);
    g.PassOn(begun, g("Max", {begun.value, g.Number(1)}));
  }
  const Name frames = l.Frames();
  const Name times = g("Unsqueeze", {g("Range", {number(0), frames, number(1)}), g.Ints({1})});
  const Tensor offsets =
      Tensor::Of(l.Get<std::vector<int>>("frame_offsets"), Device::Cpu()).To(DType::kInt64) + past;
  const Name rows = g("Clip", {g("Add", {times, g.Constant(offsets)}), number(0),
                               g("Add", {frames, number(past - 1)})});
  return l.Flattened(g("Transpose", {g("Gather", {source, rows})}, {{"perm", Sizes{0, 2, 1, 3}}}));
}

Name Fsmn(const Layer& l) {
  NetworkWriter& g = l.g;
  const bool deep = l.matrices.contains("p_weight");
  const Name p = deep ? g.Affine(g("Relu", {Affine(l)}), l.Ids("p_weight")) : l.x;
  const int dim = l.component.InputDim();
  const FrameContext context = l.component.GetContext();
  const auto filter = [&](const Name& frames, const Tensor& taps, int stride, const Sizes& pads) {
    const Name filtered = g("Conv",
                            {g("Transpose", {frames}, {{"perm", Sizes{1, 2, 0}}}),
                             g.Weights(taps.Transpose().Unsqueeze(1))},
                            {{"group", dim}, {"dilations", Sizes{stride}}, {"pads", pads}});
    return g("Transpose", {filtered}, {{"perm", Sizes{2, 0, 1}}});
  };
  const Tensor past = l.Ids("l_filter");
  const Tensor oldest_first = past.IndexSelect(0, (-1 - Range(past.Size(0))).ToVector<int64_t>());
  Name frames = p;
  if (g.streaming && context.past > 0) {
    const auto kept = g.NewState(context.past, dim);
    frames = g.AfterPast(kept, kept.value, p);
  }
  std::vector<Name> terms = {p, filter(frames, oldest_first, l.Get<int>("<LStride>"),
                                       {g.streaming ? 0 : context.past, 0})};
  if (context.future > 0) {
    const Tensor future = l.Ids("r_filter");
    const Tensor no_present = future.Narrow(0, 0, 1) * 0;  // The other filter has that tap.
    terms.push_back(
        filter(p, Cat({no_present, future}), l.Get<int>("<RStride>"), {0, context.future}));
  }
  if (deep) terms.push_back(l.x);
  return g("Sum", terms);
}

Name TimeConvolution(const Layer& l) {
  NetworkWriter& g = l.g;
  const FrameContext context = l.component.GetContext();
  Name frames = l.x;
  if (g.streaming && context.past > 0) {
    const auto kept = g.NewState(context.past, l.component.InputDim());
    frames = g.AfterPast(kept, kept.value, l.x);
  }
  const Tensor weights =
      l.Ids("weights").View({l.Get<int>("<KernelSize>"), -1, l.component.OutputDim()});
  const Name out = g("Conv",
                     {g("Transpose", {frames}, {{"perm", Sizes{1, 2, 0}}}),
                      g.Weights(weights.Transpose(0, 2)), l.Row("bias")},
                     {{"group", l.Get<int>("<Groups>")},
                      {"dilations", Sizes{l.Get<int>("<Dilation>")}},
                      {"pads", Sizes{g.streaming ? 0 : context.past, context.future}}});
  return g("Transpose", {out}, {{"perm", Sizes{2, 0, 1}}});
}

Name MarginSoftmax(const Layer& l) {
  NetworkWriter& g = l.g;
  const Name weights = g.Weights(l.Ids("weights").Transpose());
  const Name squares = g("ReduceSumSquare", {weights}, {{"axes", Sizes{0}}});
  const Name lengths = g("Sqrt", {g("Add", {squares, g.Number(1e-24)})});
  const Name scaled = g("Mul", {weights, g("Div", {l.Number("<Scale>"), lengths})});
  return g("LogSoftmax", {g("MatMul", {LengthNorm(l), scaled})});
}

Name Statistics(const Layer& l) {
  NetworkWriter& g = l.g;
  const Name means = g("ReduceMean", {l.x}, {{"axes", Sizes{0}}});
  const Name centred = g("Sub", {l.x, means});
  const Name variances = g("ReduceMean", {g("Mul", {centred, centred})}, {{"axes", Sizes{0}}});
  return l.Spread(g.Concat(
      {means, g("Sqrt", {g("Add", {variances, g.Number(l.Get<float>("<Epsilon>"))})})}, 2));
}

Name SimpleAverage(const Layer& l) {
  if (l.Get<bool>("<OnlySumming>")) return l.Spread(l.Sum(l.x, 0));
  const Name frames = l.g("Cast", {l.Frames()}, {{"to", int{onnx::TensorProto::FLOAT}}});
  return l.Spread(
      l.g("Div", {l.Sum(l.x, 0), l.g("Add", {frames, l.g.Number(l.Get<float>("<Shrinkage>"))})}));
}

Name NestedAverage(const Layer& l) {
  return l.g.Concat(
      {l.Spread(l.g("ReduceMean", {l.g.Network(*l.networks[0], l.x)}, {{"axes", Sizes{0}}})), l.x},
      2);
}

Name Parallel(const Layer& l) {
  std::vector<Name> outputs;
  int first = 0;
  for (const Nnet* branch : l.networks) {
    outputs.push_back(l.g.Network(*branch, l.Columns(first, branch->InputDim())));
    first += branch->InputDim();
  }
  return l.g.Concat(outputs, 2);
}

Name MultiBasis(const Layer& l) {
  NetworkWriter& g = l.g;
  const int shared = l.networks[1]->InputDim();
  const Name raw = g.Network(*l.networks[0], g.Slice(l.x, 2, shared));
  const Name weights = g("Where", {g("Greater", {l.Sum(raw, 0), g.Number(0.1)}), raw, g.Number(0)});
  std::vector<Name> terms;
  for (int index = 1; index < std::ssize(l.networks); ++index)
    terms.push_back(g("Mul", {g.Network(*l.networks[index], l.Columns(0, shared)),
                              g.Slice(weights, 2, index - 1, index)}));
  return g("Sum", terms);
}

}  // namespace

Name WriteLayer(const Layer& layer) {
  static const std::map<std::string_view, std::string> functions = {{"<Sigmoid>", "Sigmoid"},
                                                                    {"<Tanh>", "Tanh"},
                                                                    {"<RectifiedLinear>", "Relu"},
                                                                    {"<ReLU>", "Relu"},
                                                                    {"<Softmax>", "Softmax"},
                                                                    {"<HiddenSoftmax>", "Softmax"},
                                                                    {"<LogSoftmax>", "LogSoftmax"},
                                                                    {"<HardSwish>", "HardSwish"},
                                                                    {"<Exp>", "Exp"}};
  static const std::map<std::string_view, Name (*)(const Layer&)> writers = {
      {"<AffineTransform>", Affine},
      {"<LinearTransform>", Affine},
      {"<Rbm>", Rbm},
      {"<LayerNorm>", LayerNorm},
      {"<LengthNormComponent>", LengthNorm},
      {"<ParametricRelu>", ParametricRelu},
      {"<BlockSoftmax>", BlockSoftmax},
      {"<ConvolutionalComponent>", Convolutional},
      {"<MaxPoolingComponent>", Pooling},
      {"<AveragePoolingComponent>", Pooling},
      {"<FramePoolingComponent>", FramePooling},
      {"<KlHmm>", KlHmm},
      {"<Splice>", Splice},
      {"<Fsmn>", Fsmn},
      {"<UniFsmn>", Fsmn},
      {"<DeepFsmn>", Fsmn},
      {"<UniDeepFsmn>", Fsmn},
      {"<SimpleSentenceAveragingComponent>", SimpleAverage},
      {"<SentenceAveragingComponent>", NestedAverage},
      {"<ParallelComponent>", Parallel},
      {"<MultiBasisComponent>", MultiBasis},
      {"<TimeConvolution>", TimeConvolution},
      {"<StatisticsPooling>", Statistics},
      {"<AdditiveMarginSoftmax>", MarginSoftmax},
      {"<Convolution>", ExportConvolution},
      {"<MaxPooling>", ExportWindowPooling},
      {"<MeanPooling>", ExportWindowPooling},
      {"<Subsample>", ExportWindowPooling},
      {"<Attention>", ExportAttention},
      {"<SequencePooling>", ExportSequencePooling},
      {"<AttentivePooling>", ExportSequencePooling},
      {"<GroupNorm>", ExportGroupNorm},
      {"<RmsNorm>", RmsNorm},
      {"<BatchNorm>", BatchNorm},
      {"<Gelu>", Gelu},
      {"<Glu>", Glu},
      {"<Append>", Append},
      {"<Keep>", [](const Layer& l) { return l.x; }},
      {"<Take>", [](const Layer& l) { return l.named; }},
      {"<Add>",
       [](const Layer& l) {
         return l.g("Add", {l.named, l.g("Mul", {l.x, l.Number("<Scale>")})});
       }},
      {"<Multiply>", [](const Layer& l) { return l.g("Mul", {l.named, l.x}); }},
      {"<Silu>", [](const Layer& l) { return l.g("Mul", {l.x, l.g("Sigmoid", {l.x})}); }},
      {"<Elu>",
       [](const Layer& l) { return l.g("Elu", {l.x}, {{"alpha", l.Get<float>("<Alpha>")}}); }},
      {"<LeakyRelu>",
       [](const Layer& l) {
         return l.g("LeakyRelu", {l.x}, {{"alpha", l.Get<float>("<Slope>")}});
       }},
      {"<Clip>",
       [](const Layer& l) { return l.g("Clip", {l.x, l.Number("<Min>"), l.Number("<Max>")}); }},
      {"<Log>", [](const Layer& l) { return l.g("Log", {AfterOffset(l)}); }},
      {"<Sqrt>", [](const Layer& l) { return l.g("Sqrt", {AfterOffset(l)}); }},
      {"<Power>", [](const Layer& l) { return l.g("Pow", {l.x, l.Number("<Exponent>")}); }},
      {"<Dropout>", [](const Layer& l) { return l.x; }},
      {"<AddShift>", [](const Layer& l) { return l.g("Add", {l.x, l.Row("shift_data")}); }},
      {"<Rescale>", [](const Layer& l) { return l.g("Mul", {l.x, l.Row("scale_data")}); }},
      {"<Copy>", [](const Layer& l) {
         return l.Picked(Tensor::Of(l.Get<std::vector<int>>("copy_from_indices"), Device::Cpu()) -
                         1);
       }}};
  const std::string_view marker = layer.component.Marker();
  if (functions.contains(marker)) return layer.g(functions.at(marker), {layer.x});
  if (writers.contains(marker)) return writers.at(marker)(layer);
  Require(layer.component.IsRecurrent(), "it has no ONNX form");
  return layer.g.Recurrent(layer.component, layer.x);
}

}  // namespace linnet
