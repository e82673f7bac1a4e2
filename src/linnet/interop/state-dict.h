// Networks as the state_dicts of PyTorch modules.
#pragma once

#include "linnet/interop/safetensors.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// What a state_dict cannot say. Either may be empty.
struct StateDictHints {
  std::string nonlinearity;  // Of plain RNNs.
  std::string layers;        // Modules' names in order, with functions between: "rnn,relu,fc".
};

Nnet ImportStateDict(const Safetensors& file, StateDictHints hints);

/// A run of recurrent layers is one module, and every other component is one. Those with
/// parameters get the `names`, or else their positions, as in nn.Sequential; a lone one gets none.
Safetensors ExportStateDict(const Nnet& nnet, const std::vector<std::string>& names);

/// The hints, as ExportStateDict leaves them in the metadata.
inline constexpr const char* kLayersKey = "linnet.layers";
inline constexpr const char* kNonlinearityKey = "linnet.nonlinearity";
/// In a list of layers, the module whose tensors have no prefix.
inline constexpr std::string_view kUnnamedModule = ".";

/// The functions that a list of layers may name.
struct NamedFunction {
  std::string_view name;
  std::string_view marker;
};
inline constexpr auto kNamedFunctions =
    std::to_array<NamedFunction>({{"relu", "<RectifiedLinear>"},
                                  {"tanh", "<Tanh>"},
                                  {"sigmoid", "<Sigmoid>"},
                                  {"softmax", "<Softmax>"},
                                  {"log-softmax", "<LogSoftmax>"},
                                  {"length-norm", "<LengthNormComponent>"},
                                  {"relu", "<ReLU>"},
                                  {"softmax", "<HiddenSoftmax>"}});

}  // namespace linnet
