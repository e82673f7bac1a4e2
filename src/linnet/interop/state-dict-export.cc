#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/interop/state-dict.h"
#include "linnet/nnet/contents.h"
#include "linnet/tensor/network-access.h"
#include "linnet/tensor/recurrent.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

struct ExportedModule {
  std::string name;  // A function's, until a module with tensors is given its own.
  std::vector<NamedTensor> tensors;
  std::string nonlinearity;
};

bool IsTorchRecurrent(const Component& component) {
  return ComponentContents(component).matrices.contains("weight_hh");
}

/// Whether PyTorch would make `next` as a further layer of the module that starts with `first`.
bool Continues(const Component& first, const Component& next) {
  const ComponentContents a(first);
  const ComponentContents b(next);
  return IsTorchRecurrent(next) && first.Marker() == next.Marker() &&
         next.InputDim() == next.OutputDim() && first.OutputDim() == next.OutputDim() &&
         a.matrices.size() == b.matrices.size() &&
         a.Get<int>("<CellDim>") == b.Get<int>("<CellDim>") &&
         a.Get<bool>("<Bidirectional>") == b.Get<bool>("<Bidirectional>") &&
         a.Get<std::string>("<Nonlinearity>") == b.Get<std::string>("<Nonlinearity>");
}

/// Takes the layers from `index` on, and leaves it at the last of them.
ExportedModule RecurrentModule(const Nnet& nnet, int& index) {
  const Component& first = nnet.GetComponent(index);
  const ComponentContents contents(first);
  Require(contents.Get<int>("<StaticDim>") == 0 && contents.Get<int>("<HiddenDim>") == 0,
          "PyTorch has no static input or output stage; ONNX can hold this");
  Model run;
  run.nnet.Append(first.Clone());
  for (int next = index + 1; next < nnet.NumComponents(); ++next) {
    if (nnet.GetComponent(next).Marker() == "<Dropout>") continue;
    if (!Continues(first, nnet.GetComponent(next))) break;
    run.nnet.Append(nnet.GetComponent(index = next).Clone());
  }
  return {"", nn::Recurrent::FromNetwork(NetworkAccess::Wrap(std::move(run))).Parameters(),
          ToLower(contents.Get<std::string>("<Nonlinearity>"))};
}

ExportedModule PlainModule(const Component& component) {
  // For each marker, PyTorch's names for its parameters, in their order.
  static const std::map<std::string_view, std::vector<std::string>> names = {
      {"<AffineTransform>", {"weight", "bias"}},
      {"<LinearTransform>", {"weight"}},
      {"<LayerNorm>", {"weight", "bias"}},
      {"<Rescale>", {"weight"}},
      {"<AddShift>", {"bias"}},
      {"<RecurrentComponent>", {"weight_ih_l0", "weight_hh_l0", "bias_ih_l0"}}};
  const std::string_view marker = component.Marker();
  if (ComponentContents(component).matrices.empty() && component.Parameters().empty()) {
    const auto* function = std::ranges::find(kNamedFunctions, marker, &NamedFunction::marker);
    return {std::string(function != kNamedFunctions.end() ? function->name
                        : marker == "<Dropout>"           ? ""
                                                          : marker)};
  }
  Require(names.contains(marker), "PyTorch has no module for it; ONNX can hold it");
  ExportedModule module;
  const auto copy = component.Clone();
  for (const ParameterSlot& slot : copy->Parameters()) {
    const Tensor value = TensorFrom(slot.parameter->Value());
    module.tensors.push_back({names.at(marker)[module.tensors.size()],
                              slot.form == Shape::Form::kMatrix ? value : value[0]});
  }
  if (marker == "<RecurrentComponent>") {
    module.tensors.push_back(
        {"bias_hh_l0", Tensor::Zeros({component.OutputDim()}, DType::kFloat32, Device::Cpu())});
    module.nonlinearity = "tanh";
  }
  return module;
}

/// Import refuses a mixture, which its one setting cannot stand for.
void NoteNonlinearity(const std::string& nonlinearity, std::string& noted) {
  noted = noted.empty() || noted == nonlinearity ? nonlinearity : "both tanh and relu";
}

}  // namespace

Safetensors ExportStateDict(const Nnet& nnet, const std::vector<std::string>& names) {
  std::vector<ExportedModule> modules;
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    modules.push_back(WithContext(ComponentLabel(index, component.Marker()), [&] {
      return IsTorchRecurrent(component) ? RecurrentModule(nnet, index) : PlainModule(component);
    }));
  }
  const auto count = std::ranges::count_if(
      modules, [](const ExportedModule& module) { return !module.tensors.empty(); });
  Require(count > 0, "the network has no parameters");
  Require(names.empty() || std::ssize(names) == count,
          "--names: found {}, expected {}: one for each module with parameters", names.size(),
          count);
  Safetensors file{.metadata = {{"format", "pt"}}};
  std::vector<std::string> order;
  auto given = names.begin();
  for (int position = 0; ExportedModule & module : modules) {
    if (!module.tensors.empty())
      module.name = !names.empty() ? *given++
                    : count == 1   ? std::string(kUnnamedModule)
                                   : std::to_string(position);
    ++position;
    if (!module.name.empty()) order.push_back(module.name);
    for (const auto& [key, tensor] : module.tensors)
      file.tensors.push_back(
          {module.name == kUnnamedModule ? key : module.name + "." + key, tensor});
    if (!module.nonlinearity.empty())
      NoteNonlinearity(module.nonlinearity, file.metadata[kNonlinearityKey]);
  }
  file.metadata[kLayersKey] = Join(order, ",");
  return file;
}

}  // namespace linnet
