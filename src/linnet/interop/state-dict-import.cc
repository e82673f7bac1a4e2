#include <algorithm>
#include <cstring>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/interop/component-names.h"
#include "linnet/interop/nnet-builder.h"
#include "linnet/interop/state-dict.h"
#include "linnet/tensor/network-access.h"
#include "linnet/tensor/recurrent.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr double kBatchNormEpsilon = 1e-5;  // PyTorch's default, which the file does not hold.
constexpr size_t kMostModules = 10'000;
constexpr size_t kMostModulesToOrder = 100;

/// The tensors under one prefix.
struct Module {
  std::string name;
  std::map<std::string, Tensor> tensors;
  std::string kind;  // What a lone vector of weights is, if that is known.

  Tensor Find(const std::string& key) const {
    return tensors.contains(key) ? tensors.at(key) : Tensor();
  }
  bool HasOnly(const std::vector<std::string>& keys) const {
    return std::ranges::all_of(
        tensors, [&](const auto& entry) { return std::ranges::count(keys, entry.first) > 0; });
  }
};

struct Layer {
  std::string name;
  Nnet nnet;
  bool recurrent;
};

std::vector<Module> ModulesOf(const Safetensors& file) {
  std::vector<Module> modules;
  for (const auto& [key, tensor] : file.tensors) {
    const size_t dot = key.rfind('.');
    const std::string name =
        dot == std::string::npos ? std::string(kUnnamedModule) : key.substr(0, dot);
    std::string leaf = key.substr(dot + 1);
    // A cell, such as nn.LSTMCell, is a module of one layer.
    if (leaf.ends_with("_ih") || leaf.ends_with("_hh")) leaf += "_l0";
    auto module = std::ranges::find(modules, name, &Module::name);
    if (module == modules.end()) module = modules.insert(module, {name});
    Require(modules.size() <= kMostModules, "found over {} modules, which is the limit",
            kMostModules);
    module->tensors[leaf] = tensor;
  }
  std::ranges::sort(modules, [](const Module& a, const Module& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return modules;
}

Nnet RecurrentNetwork(const Module& module, const std::string& nonlinearity) {
  const auto size = [&](const std::string& key, int axis) {
    const Tensor matrix = module.Find(key);
    Require(!matrix.Defined() || (matrix.Rank() == 2 && matrix.NumElements() > 0),
            "expected {} to be a matrix", key);
    return matrix.Defined() ? static_cast<int>(matrix.Size(axis)) : 0;
  };
  nn::RecurrentOptions options{.bias = module.tensors.contains("bias_ih_l0"),
                               .bidirectional = module.tensors.contains("weight_ih_l0_reverse"),
                               .projection_size = size("weight_hr_l0", 0),
                               .static_size = size("weight_static_l0", 1),
                               .device = Device::Cpu()};
  const int rows = size("weight_ih_l0", 0);
  Require(size("weight_hh_l0", 0) == rows, "expected weight_hh_l0 with the {} rows of weight_ih_l0",
          rows);
  const int inputs = size("weight_ih_l0", 1);
  const int fed_back =
      options.projection_size > 0 ? options.projection_size : size("weight_hh_l0", 1);
  const int hidden = options.projection_size > 0 ? size("weight_hr_l0", 1) : fed_back;
  // Checked before the module is made, so that its memory follows the file's size.
  for (options.layers = 0; module.tensors.contains(fmt::format("weight_ih_l{}", options.layers));
       ++options.layers) {
    const std::string key = fmt::format("weight_hh_l{}", options.layers);
    Require(size(key, 0) == rows && size(key, 1) == fed_back, "expected {} of {} x {}", key, rows,
            fed_back);
  }
  const std::string last_stage = fmt::format("weight_ho_l{}", options.layers - 1);
  options.output_size = size(last_stage, 0);
  Require(options.output_size == 0 || size(last_stage, 1) == hidden, "expected {} with {} columns",
          last_stage, hidden);
  Require(options.static_size == 0 || size("weight_static_l0", 0) == rows,
          "expected weight_static_l0 with {} rows", rows);
  const int gates = rows % hidden == 0 ? rows / hidden : 0;
  Require(gates == 1 || gates == 3 || gates == 4,
          "found {} rows for {} units, expected 1, 3 or 4 for each", rows, hidden);
  if (gates == 1 && nonlinearity.empty())
    LINNET_WARN(
        "Taking the RNN's nonlinearity to be tanh, as the file cannot say; --nonlinearity=relu is "
        "the other");
  if (gates == 1 && !nonlinearity.empty()) options.nonlinearity = nonlinearity;
  const nn::Recurrent recurrent = gates == 1   ? nn::Recurrent(nn::Rnn(inputs, hidden, options))
                                  : gates == 3 ? nn::Recurrent(nn::Gru(inputs, hidden, options))
                                               : nn::Recurrent(nn::Lstm(inputs, hidden, options));
  std::vector<NamedTensor> values;
  values.reserve(module.tensors.size());
  for (const auto& [key, tensor] : module.tensors) values.push_back({key, tensor});
  recurrent.LoadParameters(values);
  return NetworkAccess::ModelOf(recurrent.ToNetwork()).nnet;
}

void AddLoneWeights(const Tensor& weight, const std::string& kind, NnetBuilder& builder) {
  const Tensor zeros = Tensor::Zeros(weight.Shape(), weight.Type(), Device::Cpu());
  if (kind == "rescale") {
    builder.AddScale(weight);
  } else if (kind == "rms-norm") {
    builder.Add("<RmsNorm>", builder.Width(),
                {{"<Epsilon>", std::numeric_limits<float>::epsilon()}}, {{"scale", weight}});
  } else if (kind == "layer-norm") {
    builder.Add("<LayerNorm>", builder.Width(), {}, {{"scale", weight}, {"bias", zeros}});
  } else if (kind == "prelu") {
    builder.Add("<ParametricRelu>", builder.Width(), {}, {{"alpha", zeros + 1}, {"beta", weight}});
  } else {
    throw Error(
        "found one vector of weights, which RMSNorm, PReLU, a LayerNorm without bias and a plain "
        "scale all have. "
        "In --layers, put :rms-norm, :prelu, :layer-norm or :rescale after its name.");
  }
}

Nnet PlainNetwork(const Module& module) {
  Tensor weight = module.Find("weight");
  const Tensor bias = module.Find("bias");
  if (weight.Defined() && weight.Rank() == 3)
    weight = weight.Squeeze(2);  // A convolution over one frame.
  const Tensor any = weight.Defined() ? weight : module.tensors.begin()->second;
  const bool batch_norm =
      module.tensors.contains("running_mean") && module.tensors.contains("running_var") &&
      module.HasOnly({"weight", "bias", "running_mean", "running_var", "num_batches_tracked"});
  const bool plain = module.HasOnly({"weight", "bias"}) &&
                     (any.Rank() == 1 || (any.Rank() == 2 && weight.Defined()));
  if (!batch_norm && !plain) {
    throw Error(
        "found {} of shape {}, expected an RNN, LSTM, GRU, Linear, LayerNorm or BatchNorm1d. "
        "--layers picks the modules to take.",
        Quoted(module.tensors.rbegin()->first), Show(module.tensors.rbegin()->second.Shape()));
  }
  NnetBuilder builder((batch_norm ? module.Find("running_mean") : any).Size(-1));
  if (batch_norm) {
    builder.AddBatchNorm(weight.Defined() ? weight : Tensor::Of(1.0, Device::Cpu()),
                         bias.Defined() ? bias : Tensor::Of(0.0, Device::Cpu()),
                         module.Find("running_mean"), module.Find("running_var"),
                         kBatchNormEpsilon);
  } else if (any.Rank() == 2) {
    builder.AddLinear(weight, bias);
  } else if (weight.Defined() && bias.Defined()) {
    builder.Add("<LayerNorm>", builder.Width(), {}, {{"scale", weight}, {"bias", bias}});
  } else if (weight.Defined()) {
    AddLoneWeights(weight, module.kind, builder);
  } else {
    builder.AddShift(bias);
  }
  return std::move(builder.nnet);
}

Layer LayerOf(const Module& module, const std::string& nonlinearity) {
  const bool recurrent = module.tensors.contains("weight_ih_l0");
  return WithContext("module " + Quoted(module.name), [&] {
    return Layer{module.name,
                 recurrent ? RecurrentNetwork(module, nonlinearity) : PlainNetwork(module),
                 recurrent};
  });
}

/// Finds the orders in which the layers' sizes fit, and names that differ only in numbers ascend.
class OrderSearch {
 public:
  explicit OrderSearch(const std::vector<Layer>& layers) : layers_(layers) { Extend(); }

  std::vector<std::string> TheOrder() {
    const auto starts_recurrent = [&](const std::vector<int>& order) {
      return layers_[order[0]].recurrent;
    };
    if (orders_.size() > 1 && std::ranges::count_if(orders_, starts_recurrent) == 1)
      std::erase_if(orders_, std::not_fn(starts_recurrent));
    std::vector<std::string> names;
    if (orders_.size() == 1 && steps_ < kMostSteps) {
      for (const int index : orders_[0]) names.push_back(layers_[index].name);
      return names;
    }
    for (const Layer& layer : layers_)
      names.push_back(fmt::format("{} ({} to {})", Quoted(layer.name), layer.nnet.InputDim(),
                                  layer.nnet.OutputDim()));
    throw Error("the modules fit together in {}: {}. Give their order in --layers.",
                orders_.empty() ? "no order" : "several orders", Join(names, ", "));
  }

 private:
  static constexpr int kMostSteps = 10'000;

  static std::string Family(std::string name) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  }

  void Extend() {
    if (++steps_ >= kMostSteps) return;
    if (order_.size() == layers_.size()) orders_.push_back(order_);
    std::vector<std::string> families;
    for (int index = 0; index < std::ssize(layers_); ++index) {
      const std::string family = Family(layers_[index].name);
      if (std::ranges::count(order_, index) > 0 || std::ranges::count(families, family) > 0)
        continue;
      families.push_back(family);
      if (!order_.empty() &&
          layers_[order_.back()].nnet.OutputDim() != layers_[index].nnet.InputDim())
        continue;
      order_.push_back(index);
      Extend();
      order_.pop_back();
    }
  }

  const std::vector<Layer>& layers_;
  std::vector<int> order_;
  std::vector<std::vector<int>> orders_;
  int steps_ = 0;
};

std::vector<std::string> GuessOrder(const std::vector<Module>& modules, std::vector<Layer>& layers,
                                    const std::string& nonlinearity) {
  Require(modules.size() <= kMostModulesToOrder, "found {} modules. Give their order in --layers.",
          modules.size());
  for (const Module& module : modules) layers.push_back(LayerOf(module, nonlinearity));
  std::vector<std::string> order = OrderSearch(layers).TheOrder();
  if (order.size() > 1) {
    LINNET_WARN(
        "Taking --layers={}, with no function between or after them, as the file cannot say",
        Join(order, ","));
  }
  return order;
}

/// `known` are the file's modules, and `flag` is what the order came from.
Nnet JoinLayers(const std::vector<Layer>& layers, const std::vector<std::string>& order,
                const std::vector<std::string>& known, const std::string& flag, bool names_them) {
  const auto layer_of = [&](const std::string& name) {
    return std::ranges::find(layers, name, &Layer::name);
  };
  const auto first = std::ranges::find_if(
      order, [&](const std::string& name) { return layer_of(name) != layers.end(); });
  if (first == order.end())
    throw Error("--layers: {}", Mismatch(flag, "some of " + Join(known, ", ")));
  NnetBuilder builder(layer_of(*first)->nnet.InputDim());
  for (const std::string& name : order) {
    const auto* function = std::ranges::find(kNamedFunctions, name, &NamedFunction::name);
    if (layer_of(name) != layers.end()) {
      Nnet module = layer_of(name)->nnet;
      if (IsComponentName(name) && names_them)
        module.ForEachComponent([&](Component& component) { component.SetName(name); });
      WithContext("module " + Quoted(name), [&] { builder.nnet.Append(std::move(module)); });
    } else if (function != kNamedFunctions.end()) {
      builder.Add(function->marker, builder.Width());
    } else {
      throw Error(
          "--layers: {}",
          Mismatch(name, Join(known, ", ") +
                             ", or relu, tanh, sigmoid, softmax, log-softmax or length-norm"));
    }
  }
  FinishNames(builder.nnet);
  return std::move(builder.nnet);
}

}  // namespace

Nnet ImportStateDict(const Safetensors& file, StateDictHints hints) {
  if (hints.layers.empty() && file.metadata.contains(kLayersKey))
    hints.layers = file.metadata.at(kLayersKey);
  if (hints.nonlinearity.empty() && file.metadata.contains(kNonlinearityKey))
    hints.nonlinearity = file.metadata.at(kNonlinearityKey);
  std::vector<Module> modules = ModulesOf(file);
  Require(!modules.empty(), "found no tensors");
  std::vector<Layer> layers;
  std::vector<std::string> order = Split(hints.layers, ", ");
  for (Module& module : modules) {
    if (file.metadata.contains(kLayersKey))
      module.kind = "rescale";  // The only such that Linnet exports.
    for (std::string& item : order) {
      if (!item.starts_with(module.name + ":")) continue;
      Require(module.HasOnly({"weight"}) && module.Find("weight").Rank() == 1,
              "--layers: found {}, but only a lone vector of weights takes a kind", Quoted(item));
      module.kind = std::exchange(item, module.name).substr(module.name.size() + 1);
    }
  }
  if (order.empty()) order = GuessOrder(modules, layers, hints.nonlinearity);
  std::vector<std::string> known;
  for (const Module& module : modules) {
    known.push_back(module.name);
    if (std::ranges::count(order, module.name) == 0) {
      LINNET_WARN("Leaving out the module {}, which --layers does not name", Quoted(module.name));
    } else if (std::ranges::count(layers, module.name, &Layer::name) == 0) {
      layers.push_back(LayerOf(module, hints.nonlinearity));
    }
  }
  // Linnet's own export makes up its modules' names.
  return JoinLayers(layers, order, known, hints.layers,
                    /*names_them=*/!file.metadata.contains(kLayersKey));
}

}  // namespace linnet
