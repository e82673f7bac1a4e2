// A whole network's graph, what its streams carry from chunk to chunk, and its metadata.
#include "linnet/base/log.h"
#include "linnet/interop/onnx/description/description.h"
#include "linnet/interop/onnx/export/export-layer.h"
#include "linnet/interop/onnx/onnx.h"

namespace linnet {
namespace {

using Name = GraphWriter::Name;

constexpr int kIrVersion = 8;
constexpr int kOpset = 17;

Name RowsOf(NetworkWriter& g, const Name& frames) { return g.Slice(g("Shape", {frames}), 0, 0, 1); }

Name Rows(NetworkWriter& g, const Name& frames, const Name& first, const Name& end) {
  return g("Slice", {frames, first, end, g.Ints({0})});
}

/// The layer runs on its queued frames and the new ones, as if they were a whole utterance. Its
/// padding is then right at the stream's start and end. At the other ends of a chunk, the outputs
/// that have seen padding are dropped.
Name WriteWithLookAhead(const Layer& l) {
  NetworkWriter& g = l.g;
  const FrameContext context = l.component.GetContext();
  const int64_t stride = l.component.GetFrameMap().stride;
  Require(!context.by_state,
          "it both looks ahead and has recurrent state, which --streaming cannot part");
  const auto [state, frames] = g.AfterQueue(l.x, l.component.InputDim());
  const auto not_negative = [&](const Name& count) { return g("Max", {count, g.Ints({0})}); };
  const auto complete_windows = [&](const Name& of) {
    return g("Div", {not_negative(g("Add", {RowsOf(g, of), g.Ints({stride - 1 - context.future})})),
                     g.Ints({stride})});
  };
  const Name known = complete_windows(frames);
  const Name whole_strides = g("Div", {RowsOf(g, frames), g.Ints({stride})});
  const Name spent = not_negative(
      g("Min", {g("Sub", {known, g.Ints({(context.past + stride - 1) / stride})}), whole_strides}));
  g.PassOn(state, Rows(g, frames, g("Mul", {spent, g.Ints({stride})}), RowsOf(g, frames)));
  g.streaming = false;
  const Name all = WriteLayer(Layer(g, l.component, frames, ""));
  g.streaming = true;
  return Rows(g, all, complete_windows(state.value),
              g("Where", {g.IsLast(), RowsOf(g, all), known}));
}

/// The branch that comes earlier waits for the other.
Name WriteJoinWithQueues(const Layer& l) {
  NetworkWriter& g = l.g;
  const std::array queues = {g.AfterQueue(l.x, l.component.InputDim()),
                             g.AfterQueue(l.named, l.component.GetWiring().named_dim)};
  const Name both = g("Min", {RowsOf(g, queues[0].second), RowsOf(g, queues[1].second)});
  for (const auto& [state, frames] : queues)
    g.PassOn(state, Rows(g, frames, both, RowsOf(g, frames)));
  return WriteLayer(Layer(g, l.component, Rows(g, queues[0].second, g.Ints({0}), both),
                          Rows(g, queues[1].second, g.Ints({0}), both)));
}

/// `lags` says whether any layer so far holds frames back.
Name WriteStreamingLayer(const Layer& layer, bool& lags) {
  const FrameContext context = layer.component.GetContext();
  Require(!context.whole,
          "it needs the whole utterance, so it cannot be exported with --streaming");
  if (context.future > 0 || context.past >= FrameContext::kUnlimited ||
      !layer.component.GetFrameMap().KeepsFrames()) {
    lags = true;
    return WriteWithLookAhead(layer);
  }
  return lags && layer.component.GetWiring().kind == Wiring::Kind::kJoin
             ? WriteJoinWithQueues(layer)
             : WriteLayer(layer);
}

void AddMetadata(onnx::ModelProto& proto, std::string_view key, const std::string& value) {
  auto& entry = *proto.add_metadata_props();
  entry.set_key(std::string(key));
  entry.set_value(value);
}

std::string TextOf(const auto& block) {
  Output text;
  Writer writer(text, /*binary=*/false);
  block.Write(writer);
  return text.Text();
}

void WriteGraph(const Nnet& nnet, NetworkWriter& writer) {
  Require(!nnet.Empty(), "the network has no components");
  const Name input =
      writer.Input("input", {GraphWriter::kFrames, GraphWriter::kBatch, nnet.InputDim()});
  const bool keeps_frames =
      nnet.GetFrameMap().KeepsFrames() && !(writer.streaming && nnet.GetContext().future > 0);
  writer.Output(writer.Network(nnet, input), "output",
                {keeps_frames ? GraphWriter::kFrames : GraphWriter::kOutputFrames,
                 GraphWriter::kBatch, nnet.OutputDim()});
  // The result, which was added last, goes before the states.
  auto& outputs = *writer.graph.mutable_output();
  std::rotate(outputs.pointer_begin(), outputs.pointer_end() - 1, outputs.pointer_end());
}

}  // namespace

Name NetworkWriter::Network(const Nnet& nnet, Name x) {
  std::vector<Name> outputs;  // Of each component.
  bool lags = false;
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const int keeper = nnet.GetLinks().KeeperFor(index);
    const Layer layer(*this, component, x, keeper != Links::kNone ? outputs[keeper] : "");
    x = WithContext(ComponentLabel(index, component.Marker()), [&] {
      return streaming ? WriteStreamingLayer(layer, lags) : WriteLayer(layer);
    });
    outputs.push_back(x);
  }
  return x;
}

void ExportOnnx(const Model& model, bool streaming, const std::string& path) {
  onnx::ModelProto proto;
  proto.set_ir_version(kIrVersion);
  proto.add_opset_import()->set_version(kOpset);
  proto.set_producer_name("Linnet");
  proto.set_producer_version(std::string(Version()));
  NetworkWriter writer(streaming);
  WriteGraph(model.nnet, writer);
  *proto.mutable_graph() = std::move(writer.graph);
  const auto locate = [&](ConstMatrixView parameter) { return writer.weights.RunsOf(parameter); };
  AddMetadata(proto, kDescriptionKey, WriteDescription(model.nnet, locate, proto));
  if (model.frontend) AddMetadata(proto, "linnet.frontend", TextOf(*model.frontend));
  if (!model.symbols.Empty()) AddMetadata(proto, "linnet.symbols", TextOf(model.symbols));
  std::string bytes;
  Require(proto.SerializeToString(&bytes), "the model is over ONNX's limit of 2 GB");
  Output output(path);
  output.Write(bytes);
  output.Close();
}

}  // namespace linnet
