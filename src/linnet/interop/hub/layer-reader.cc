#include "linnet/interop/hub/layer-reader.h"

#include "linnet/tensor/functions.h"

namespace linnet {

void LayerReader::AddActivation(const std::string& key, const std::string& usual) {
  const auto name = config_.Get<std::string>(key, usual);
  const auto add = [&](std::string_view marker, const NnetBuilder::Options& options = {}) {
    builder_.Add(marker, builder_.Width(), options);
  };
  if (name == "gelu") {
    add("<Gelu>");
  } else if (name == "gelu_new" || name == "gelu_pytorch_tanh") {
    add("<Gelu>", {{"<Approximation>", std::string("tanh")}});
  } else if (name == "relu") {
    add("<RectifiedLinear>");
  } else if (name == "silu" || name == "swish") {
    add("<Silu>");
  } else {
    config_.Refuse(key, "gelu, gelu_new, gelu_pytorch_tanh, relu, silu or swish");
  }
}

std::map<std::string, Tensor> LayerReader::NormValues(const std::string& name) {
  const Sizes shape = {builder_.Width()};
  return {{"scale", weights_.Take(name + ".weight", shape)},
          {"bias", weights_.Take(name + ".bias", shape)}};
}

void LayerReader::AddLayerNorm(const std::string& name, float epsilon) {
  builder_.Add("<LayerNorm>", builder_.Width(), {{"<Epsilon>", epsilon}}, NormValues(name));
}

Tensor LayerReader::BiasOf(const std::string& name, int64_t outputs, bool has_bias) {
  return has_bias ? weights_.Take(name + ".bias", {outputs})
                  : Tensor::Zeros({outputs}, DType::kFloat32, Device::Cpu());
}

void LayerReader::AddLinear(const std::string& name, int64_t outputs, bool has_bias) {
  AddJoinedLinear({name}, outputs, has_bias);
}

void LayerReader::AddJoinedLinear(const std::vector<std::string>& names, int64_t outputs,
                                  bool has_bias) {
  std::vector<Tensor> matrices;
  std::vector<Tensor> biases;
  for (const std::string& name : names) {
    matrices.push_back(weights_.Take(name + ".weight", {outputs, builder_.Width()}));
    biases.push_back(BiasOf(name, outputs, has_bias));
  }
  builder_.AddLinear(names.size() > 1 ? Cat(matrices) : matrices[0],
                     has_bias ? Cat(biases) : Tensor());
}

void LayerReader::AddConvolution(const Tensor& filters, const Tensor& bias,
                                 NnetBuilder::Options options) {
  options["<KernelSize>"] = static_cast<int>(filters.Size(2));
  builder_.Add("<Convolution>", filters.Size(0), options,
               {{"weights", filters.Transpose(0, 2)}, {"bias", bias}});
}

void LayerReader::StartResidual() {
  builder_.Add("<Keep>", builder_.Width(), {{"<As>", fmt::format("x{}", ++residuals_)}});
}

void LayerReader::EndResidual(float scale) {
  builder_.Add("<Add>", builder_.Width(),
               {{"<From>", fmt::format("x{}", residuals_)}, {"<Scale>", scale}});
}

}  // namespace linnet
