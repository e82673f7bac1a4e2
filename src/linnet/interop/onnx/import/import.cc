// A graph becomes a network in one of two ways. Linnet's own exports say in their metadata which
// network they are, and any other graph is traced. Either result is compared with the graph.
#include <algorithm>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/interop/onnx/description/description.h"
#include "linnet/interop/onnx/import/carried-network.h"
#include "linnet/interop/onnx/import/export-check.h"
#include "linnet/interop/onnx/import/trace.h"

namespace linnet {
namespace {

onnx::ModelProto Parse(Input& input) {
  constexpr int kLongestGraph = std::numeric_limits<int>::max();
  Require(input.KnownSize() <= kLongestGraph, "found over 2 GiB, which is ONNX's limit");
  const std::string bytes = input.ReadUpTo(kLongestGraph);
  onnx::ModelProto model;
  Require(model.ParseFromString(bytes) && model.has_graph(),
          "found {}, expected a whole ONNX model", Quoted(bytes.substr(0, 24)));
  return model;
}

/// Those that nnet-export has stored.
void ReadBlocks(const onnx::ModelProto& proto, Model& model) {
  for (const auto& entry : proto.metadata_props()) {
    if (entry.key() != "linnet.frontend" && entry.key() != "linnet.symbols") continue;
    Input text(entry.value(), entry.key());
    Reader reader(text, Reader::Content::kModel);
    if (reader.TryToken("<Frontend>")) {
      model.frontend = FrontendOptions::Read(reader, [] { return FrontendOptions::kDefaultRate; });
    } else if (reader.TryToken("<Symbols>")) {
      model.symbols = Symbols::Read(reader);
    }
  }
}

/// The entry of the metadata that gives the network, or null.
const onnx::StringStringEntryProto* FindNetworkEntry(const onnx::ModelProto& proto) {
  for (const auto& entry : proto.metadata_props()) {
    if (entry.key() == kDescriptionKey || entry.key() == kCarriedNetworkKey) return &entry;
  }
  return nullptr;
}

/// Whether the hints ask for something else than the network that was exported.
bool ReadsExportDifferently(const OnnxHints& hints) {
  const bool other_output = !hints.output.empty() && hints.output != "output";
  return other_output || !hints.settings.empty() || !hints.shape.empty() || hints.time_axis > 0 ||
         hints.window > 0 || hints.hop > 0;
}

ImportedGraph FromMetadata(const onnx::StringStringEntryProto& entry, const onnx::ModelProto& proto,
                           const std::filesystem::path& folder) {
  Nnet nnet = entry.key() == kDescriptionKey
                  ? ReadDescription(entry.value(), proto, folder)
                  : ReadCarriedNetwork(entry.value(), proto.graph(), folder);
  const double difference = CheckAgainstExport(nnet, proto, folder);
  if (entry.key() == kCarriedNetworkKey) {
    LINNET_LOG(
        "The network is the copy that Linnet 0.2 put in the metadata. If the graph has been edited "
        "since, an edit too slight to show in its output may be lost.");
  }
  return {.model = {std::move(nnet)}, .largest_difference = difference};
}

/// An input that leaves open more than its batch and its length hides its width.
ImportedGraph TraceOrAskForShape(const onnx::ModelProto& proto, const std::filesystem::path& folder,
                                 const OnnxHints& hints) try {
  return TraceGraph(proto, folder, hints);
} catch (const Error& error) {
  if (!hints.shape.empty() || proto.graph().input().empty()) throw;
  const auto& axes = proto.graph().input(0).type().tensor_type().shape().dim();
  const auto open =
      std::ranges::count_if(axes, [](const auto& axis) { return axis.dim_value() <= 0; });
  if (open <= 2) throw;
  throw Error(
      "{}. The first input leaves {} of its sizes open, and all but time are taken as 1. "
      "--shape gives them, as in --shape=1,80,3000.",
      error.what(), open);
}

ImportedGraph FromProto(const onnx::ModelProto& proto, const std::filesystem::path& folder,
                        const OnnxHints& hints) {
  const auto* entry = FindNetworkEntry(proto);
  if (entry == nullptr || ReadsExportDifferently(hints))
    return TraceOrAskForShape(proto, folder, hints);
  std::string obstacle;
  try {
    return FromMetadata(*entry, proto, folder);
  } catch (const Error& error) {
    obstacle = error.what();
  }
  try {
    ImportedGraph traced = TraceGraph(proto, folder, hints);
    LINNET_WARN("The import follows the graph's nodes, and not the network in its metadata: {}",
                obstacle);
    return traced;
  } catch (const Error& error) {
    throw Error("the network in the metadata cannot be used: {}. Nor can the nodes be followed: {}",
                obstacle, error.what());
  }
}

}  // namespace

ImportedGraph ImportOnnx(const std::string& path, const OnnxHints& hints) {
  Input input(path);
  return AtPosition(input.Name(), [&] {
    const onnx::ModelProto proto = Parse(input);
    ImportedGraph graph = FromProto(proto, std::filesystem::path(path).parent_path(), hints);
    WithContext("the metadata", [&] { ReadBlocks(proto, graph.model); });
    return graph;
  });
}

}  // namespace linnet
