#include "linnet/interop/onnx/import/carried-network.h"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>

#include "linnet/interop/onnx/import/graph-node.h"
#include "linnet/nnet/components/recurrent-layer.h"
#include "linnet/nnet/contents.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

/// Numbers without their signs, because the exporter negated some gates. They are kept as their
/// bits, which have an order even with NaN.
class Magnitudes {
 public:
  void Add(const std::vector<float>& values) {
    for (const float value : values) bits_.push_back(BitsOf(value));
  }
  /// Call this after the last Add.
  void Sort() {
    std::ranges::sort(bits_);
    taken_.assign(bits_.size(), 0);
  }
  /// Whether all the values are among those that no earlier call has taken.
  bool TryTake(const std::vector<float>& values) {
    for (const float value : values) {
      const auto equal = std::ranges::equal_range(bits_, BitsOf(value));
      if (equal.empty()) return false;
      uint32_t& taken = taken_[equal.begin() - bits_.begin()];
      if (taken == equal.size()) return false;
      ++taken;
    }
    return true;
  }

 private:
  static uint32_t BitsOf(float value) { return std::bit_cast<uint32_t>(std::abs(value)); }

  std::vector<uint32_t> bits_;
  std::vector<uint32_t> taken_;  // At the first of some equal numbers, how many have been taken.
};

/// With those of its loops' bodies.
void AddConstantsOf(const onnx::GraphProto& graph, const std::filesystem::path& folder,
                    Magnitudes& constants) {
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    if (tensor.data_type() == onnx::TensorProto::FLOAT)
      constants.Add(ReadOnnxTensor(tensor, folder).ToVector<float>());
  }
  for (const onnx::NodeProto& node : graph.node()) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) AddConstantsOf(attribute.g(), folder, constants);
    }
  }
}

/// Release 0.2 combined a few parameters with others, or left them out.
bool WasExportedUnchanged(std::string_view marker, const ComponentContents& contents,
                          const std::string& parameter) {
  if (marker == "<BatchNorm>") return parameter != "scale" && parameter != "running_var";
  if (marker == "<Rbm>") return parameter != "vis_bias";
  if (contents.matrices.contains("weight_hr")) return !parameter.starts_with("bias_");
  return marker != "<AdditiveMarginSoftmax>" && marker != "<KlHmm>";
}

/// Noise seldom reaches these, so outputs would not show a change in them.
std::vector<float> ClippingLimits(const Component& component, const ComponentContents& contents) {
  if (component.Marker() == "<Clip>")
    return {contents.Get<float>("<Min>"), contents.Get<float>("<Max>")};
  const auto* layer = dynamic_cast<const components::RecurrentLayer*>(&component);
  if (layer == nullptr) return {};
  const float limit = layer->CellFor({}).state_clip;
  const size_t count = limit > 0 ? 2 * layer->NumDirections() : 0;
  std::vector<float> limits(count, limit);
  return limits;
}

void TakeNumbersOf(const Nnet& nnet, Magnitudes& constants) {
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    const ComponentContents contents(component);
    WithContext(ComponentLabel(index, component.Marker()), [&] {
      for (const auto& [name, value] : contents.matrices) {
        if (!WasExportedUnchanged(component.Marker(), contents, name)) continue;
        Require(constants.TryTake(ToVector<float>(value)),
                "the graph's '{}' has been changed since the export", name);
      }
      Require(constants.TryTake(ClippingLimits(component, contents)),
              "the graph's clipping limits have been changed since the export");
      for (const Nnet* nested : contents.networks) TakeNumbersOf(*nested, constants);
    });
  }
}

}  // namespace

Nnet ReadCarriedNetwork(const std::string& text, const onnx::GraphProto& graph,
                        const std::filesystem::path& folder) {
  namespace base64 = boost::beast::detail::base64;
  std::string bytes(base64::decoded_size(text.size() + 4), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  Input input(std::move(bytes), std::string(kCarriedNetworkKey));
  Reader reader(input, Reader::Content::kModel);
  Nnet nnet = ReadNnet(reader);

  Magnitudes constants;
  AddConstantsOf(graph, folder, constants);
  constants.Sort();
  TakeNumbersOf(nnet, constants);
  return nnet;
}

}  // namespace linnet
