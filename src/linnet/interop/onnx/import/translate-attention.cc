// Attention comes as a product of queries and keys, perhaps a scale and a mask, a softmax, and a
// product with the values.
#include <algorithm>
#include <cmath>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

// A score that is lowered by this much has no weight.
constexpr double kMasked = -1e4;

GraphValue ValueOf(const AttentionScores& scores, const Sizes& shape) {
  return {.kind = GraphValue::Kind::kScores,
          .tensor = Tensor::Zeros({}, DType::kFloat32, Device::Cpu()).Expand(shape),
          .scores = std::make_shared<AttentionScores>(scores)};
}

/// Which scores an Add or a Where lets through.
Tensor AllowedBy(const GraphNode& node, size_t scores_input) {
  if (node.Type() == "Add") {
    const Tensor mask = node.Required(1 - scores_input);
    Require((Eq(mask, 0) + (mask <= kMasked)).All().As<bool>(),
            "it adds a bias to attention's scores, and Linnet's attention has only a mask");
    return Eq(mask, 0);
  }
  Require(scores_input > 0 && (node.Required(3 - scores_input) <= kMasked).All().As<bool>(),
          "expected it to mask attention's scores");
  return scores_input == 1 ? node.Required(0) : Eq(node.Required(0), 0);
}

/// <Past> and <Future>, if that is all that the mask does.
NnetBuilder::Options WindowOf(const Tensor& allowed, int64_t frames) {
  if (!allowed.Defined()) return {};
  const Tensor keys = Tensor::Range(frames, Device::Cpu());
  const Tensor ahead = keys - keys.Unsqueeze(1);
  const auto past = Where(allowed, -ahead, 0).Max().As<int>();
  const auto future = Where(allowed, ahead, 0).Max().As<int>();
  Require(Eq(allowed, (ahead >= -past) * (ahead <= future)).All().As<bool>(),
          "its mask is not one window of past and future frames for every query");
  const auto option = [&](int reach) { return reach == frames - 1 ? -1 : reach; };
  return {{"<Past>", option(past)}, {"<Future>", option(future)}};
}

/// Takes a scale on the queries or the keys away, and returns it.
double TakeScale(const NetworkDraft& draft, std::span<Source> sources) {
  const int layer = sources.front().layer;
  if (layer == Source::kZeros ||
      std::ranges::count(sources, layer, &Source::layer) != std::ssize(sources))
    return 1;
  const auto [inner, scale, shift] = draft.AsScaled(layer);
  if (shift != 0) return 1;
  for (Source& source : sources) {
    source.layer = inner;
    if (draft[inner].marker == "<Copy>")
      source = {draft[inner].inputs[0], source.offset, draft[inner].columns[source.column]};
  }
  return scale;
}

}  // namespace

GraphValue Translator::StartScores(const GraphValue& queries, const GraphValue& keys) const {
  const int rank = queries.tensor.Rank();
  if (any_length_ && (TimeAxis(queries) == kNoAxis || TimeAxis(keys) == kNoAxis))
    throw ExampleTooShort(
        "it multiplies two computed values, and Linnet does that only in attention");
  Require(rank >= 2 && TimeAxis(queries) == rank - 2 && TimeAxis(keys) == rank - 1 &&
              keys.tensor.Transpose().Shape() == queries.tensor.Shape(),
          "it multiplies two computed values, and Linnet does that only in self-attention");
  AttentionScores scores{queries, keys};
  scores.keys.tensor = keys.tensor.Transpose();
  Sizes shape = queries.tensor.Shape();
  shape.back() = keys.tensor.Size(-1);
  return ValueOf(scores, shape);
}

/// The size of a value may hide an offset, such as its padding, which a mask's horizon lacks. So
/// the example must be long. After long strides, a mask that hides nothing makes do with fewer
/// rows.
void Translator::RequireRowsForMask(const GraphValue& queries, const Tensor& allowed) const {
  constexpr int64_t kUsualRows = 512;
  constexpr int64_t kFewestRows = 32;
  const bool has_long_input = draft_[NetworkDraft::kInput].rows >= kUsualRows * kFewestRows;
  RequireRows(queries, has_long_input && allowed.All().As<bool>() ? kFewestRows : kUsualRows);
}

GraphValue Translator::ContinueScores(const GraphNode& node, const GraphValues& inputs) {
  const size_t side =
      std::ranges::find(inputs, GraphValue::Kind::kScores, &GraphValue::kind) - inputs.begin();
  const GraphValue& value = inputs[side];
  AttentionScores scores = *value.scores;
  const std::string& type = node.Type();
  if (type == "MatMul" && side == 0 && scores.after_softmax &&
      inputs.back().kind == GraphValue::Kind::kPositions)
    return Attend(scores, inputs.back());
  if (side == 0 && (type == "Identity" || type == "Dropout" || type == "Cast")) return value;
  // Exporters guard against a query that sees no key. In a window of frames, each sees its own.
  if (type == "IsNaN" && scores.after_softmax) return {.tensor = Tensor::Of(false, Device::Cpu())};
  if (type == "Where" && side == 2 && scores.after_softmax && inputs[0].IsConstant() &&
      !inputs[0].length.Varies() && !node.Required(0).Any().As<bool>())
    return value;

  const bool with_constants =
      std::ranges::count_if(inputs, &GraphValue::IsConstant) + 1 == std::ssize(inputs);
  Require(with_constants && !scores.after_softmax, "Linnet's attention has no such step");
  if (type == "Softmax" &&
      node.Axis(node.opset >= 13 ? -1 : 1, value.tensor.Rank()) == value.tensor.Rank() - 1) {
    scores.after_softmax = true;
  } else if ((type == "Mul" || (type == "Div" && side == 0)) && !scores.allowed.Defined()) {
    const auto factor = node.Required(1 - side).As<double>();
    scores.scale *= type == "Mul" ? factor : 1 / factor;
  } else {
    Require(type == "Add" || type == "Where", "Linnet's attention has no such step");
    RequireRows(scores.queries, RowsToShow(node, inputs));
    const Tensor allowed = AllowedBy(node, side).Expand(value.tensor.Shape());
    RequireRowsForMask(scores.queries, allowed);
    scores.allowed = scores.allowed.Defined() ? scores.allowed * allowed : allowed;
  }
  return ValueOf(scores, value.tensor.Shape());
}

GraphValue Translator::Attend(const AttentionScores& scores, const GraphValue& values) {
  const Sizes& shape = scores.queries.tensor.Shape();
  Require(values.tensor.Shape() == shape,
          "found values of shape {}, expected that of the queries, {}", Show(values.tensor.Shape()),
          Show(shape));
  const auto rank = static_cast<int>(shape.size());
  GraphValue all = values;
  all.tensor = Stack({scores.queries.tensor, scores.keys.tensor, values.tensor}, rank - 1);
  const Frames frames = FramesOf(all, rank - 2, {rank - 1, rank});
  frames.RequireOrder();
  const Frames::Bands heads = frames.SplitIntoBands();

  // From each head's query, key and value to all queries, all keys and all values.
  const int64_t size = shape.back();
  const int64_t width = heads.count * size;
  Sources thirds(heads.sources.size());
  for (int64_t index = 0; index < std::ssize(thirds); ++index) {
    const int64_t head = index / (3 * size);
    const int64_t third = index / size % 3;
    thirds[third * width + head * size + index % size] = heads.sources[index];
  }
  const double scale = scores.scale * TakeScale(draft_, std::span(thirds).subspan(0, width)) *
                       TakeScale(draft_, std::span(thirds).subspan(width, width));
  NnetBuilder::Options options = WindowOf(scores.allowed, frames.NumRows());
  options["<Heads>"] = heads.count;
  Require(scale != 0, "its scores are multiplied by zero");
  if (std::abs(scale * std::sqrt(size) - 1) > 1e-6) options["<Scale>"] = static_cast<float>(scale);
  const int layer = draft_.Add({.marker = "<Attention>",
                                .inputs = {frames.Gather(thirds)},
                                .width = width,
                                .options = options});
  GraphValue y = frames.Place(layer, heads, {1, size});
  y.tensor = y.tensor.Select(rank - 1, 0);
  return y;
}

}  // namespace linnet
