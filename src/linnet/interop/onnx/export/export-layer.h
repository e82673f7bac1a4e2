#pragma once

#include "linnet/interop/onnx/export/graph-writer.h"
#include "linnet/nnet/contents.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {

/// A component on its way into a graph.
struct Layer : ComponentContents {
  using Name = GraphWriter::Name;

  Layer(NetworkWriter& g, const Component& component, Name x, Name named)
      : ComponentContents(component),
        g(g),
        component(component),
        x(std::move(x)),
        named(std::move(named)) {}

  /// Of a parameter's weights; see WeightTable. Undefined if the component has none of this name.
  Tensor Ids(const std::string& name) const {
    return matrices.contains(name) ? g.weights.IdsOf(matrices.at(name)) : Tensor();
  }
  /// A parameter that is a vector.
  Name Row(const std::string& name) const { return g.Weights(Ids(name)[0]); }
  Name Number(const std::string& option) const { return g.Number(Get<float>(option)); }
  Name Columns(int64_t first, int64_t count) const { return g.Slice(x, 2, first, first + count); }
  Name Picked(const Tensor& columns) const {
    return g("Gather", {x, g.Constant(columns)}, {{"axis", 2}});
  }
  Name Flattened(const Name& value) const {
    return g("Reshape", {value, g.Ints({0, 0, component.OutputDim()})});
  }
  int Bands() const { return Get<int>("<Bands>", 1); }
  /// The input as (frames, batch, bands, channels).
  Name Places() const {
    return g("Reshape", {x, g.Ints({0, 0, Bands(), component.InputDim() / Bands()})});
  }
  Name Sum(const Name& value, int axis) const { return g("ReduceSum", {value, g.Ints({axis})}); }
  Name Frames() const {
    return g("Gather", {g("Shape", {x}), g.Constant(Tensor::Of(0, Device::Cpu()))});
  }
  /// From one frame to all of them.
  Name Spread(const Name& value) const { return SpreadLike(value, x); }
  Name SpreadLike(const Name& value, const Name& like) const {
    return g("Expand", {value, g.Concat({g.Slice(g("Shape", {like}), 0, 0, 2), g.Ints({1})}, 0)});
  }

  NetworkWriter& g;
  const Component& component;
  Name x;
  Name named;  // If it uses a named value.
};

/// Any component, in export.cc.
Layer::Name WriteLayer(const Layer& layer);

// In export-sequences.cc.
Layer::Name ExportConvolution(const Layer& l);
Layer::Name ExportWindowPooling(const Layer& l);
Layer::Name ExportAttention(const Layer& l);
Layer::Name ExportSequencePooling(const Layer& l);
Layer::Name ExportGroupNorm(const Layer& l);

}  // namespace linnet
