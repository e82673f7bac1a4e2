#include "linnet/interop/nnet-builder.h"

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/new-component.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {

NnetBuilder::NnetBuilder(int64_t input_dim) : input_dim_(static_cast<int>(input_dim)) {
  RequireDim("the input dimension", input_dim);
}

void NnetBuilder::Add(std::string_view marker, int64_t outputs, const Options& options,
                      const std::map<std::string, Tensor>& values, int64_t named_width) {
  RequireDim("the output dimension", outputs);
  ComponentSpec spec{marker, Width(), static_cast<int>(outputs), options};
  spec.named_dim = static_cast<int>(named_width);
  std::vector<Tensor> dense;
  for (const auto& [name, value] : values) {
    if (!value.Defined() || value.NumElements() == 0) continue;
    const Tensor& floats = dense.emplace_back(value.To(DType::kFloat32).Contiguous());
    spec.parameters[name] = RowsOf(floats, floats.Rank() > 0 ? floats.Size(-1) : 1);
  }
  auto component = MakeComponent(spec);
  for (const ParameterSlot& slot : component->Parameters()) {
    Require(spec.parameters.contains(slot.name), "found no values for '{}'", slot.name);
    Require(AllFinite(slot.parameter->Value()), "found NaN or infinity in '{}'", slot.name);
  }
  const std::string name = next_name && !spec.parameters.empty() ? next_name() : "";
  if (IsComponentName(name)) component->SetName(name);
  nnet.Append(std::move(component));
}

void NnetBuilder::AddLinear(const Tensor& weights, const Tensor& bias) {
  Require(weights.Rank() == 2 && weights.Size(1) == Width(),
          "found weights of shape {}, expected {} inputs", Show(weights.Shape()), Width());
  Add(bias.Defined() ? "<AffineTransform>" : "<LinearTransform>", weights.Size(0), {},
      {{"linearity", weights}, {"bias", bias}});
}

void NnetBuilder::AddShift(const Tensor& shift) {
  if (!nnet.EndsWith("<LinearTransform>")) {
    Add("<AddShift>", Width(), {}, {{"shift_data", shift}});
    return;
  }
  const Tensor weights = TensorFrom(nnet.Parameters().back().parameter->Value());
  nnet.Remove(nnet.NumComponents() - 1, 1);
  AddLinear(weights, shift);
}

void NnetBuilder::AddScale(const Tensor& scale) {
  Add("<Rescale>", Width(), {}, {{"scale_data", scale}});
}

void NnetBuilder::AddBatchNorm(const Tensor& scale, const Tensor& bias, const Tensor& mean,
                               const Tensor& variance, double epsilon) {
  const Tensor factor = scale / (variance.To(DType::kFloat64) + epsilon).Sqrt();
  AddScale(factor);
  AddShift(bias - mean * factor);
}

}  // namespace linnet
