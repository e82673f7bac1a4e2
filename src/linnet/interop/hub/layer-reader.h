#pragma once

#include "linnet/interop/hub/folder.h"
#include "linnet/interop/nnet-builder.h"

namespace linnet {

/// The base of each family's reader. It adds PyTorch's common modules to a network, by their names.
class LayerReader {
 protected:
  /// PyTorch's default.
  static constexpr float kUsualEpsilon = 1e-5F;

  /// Both must outlive this.
  LayerReader(const JsonFile& config, FolderWeights& weights, int input_dim)
      : config_(config), weights_(weights), builder_(NewBuilder(input_dim)) {}

  /// One that names its components after the modules whose tensors they take.
  NnetBuilder NewBuilder(int input_dim) const {
    NnetBuilder builder(input_dim);
    builder.next_name = [&weights = weights_] { return weights.ModuleOfTaken(); };
    return builder;
  }

  /// The one that this setting names.
  void AddActivation(const std::string& key, const std::string& usual);
  std::map<std::string, Tensor> NormValues(const std::string& name);
  void AddLayerNorm(const std::string& name, float epsilon = kUsualEpsilon);
  /// Zeros if the module has none.
  Tensor BiasOf(const std::string& name, int64_t outputs, bool has_bias);
  void AddLinear(const std::string& name, int64_t outputs, bool has_bias = true);
  /// Several modules that read the same input become one.
  void AddJoinedLinear(const std::vector<std::string>& names, int64_t outputs,
                       bool has_bias = true);
  /// From PyTorch's (outputs, inputs, taps).
  void AddConvolution(const Tensor& filters, const Tensor& bias, NnetBuilder::Options options);
  void StartResidual();
  void EndResidual(float scale = 1);

  const JsonFile& config_;
  FolderWeights& weights_;
  NnetBuilder builder_;

 private:
  // Each branch has a name of its own, so that a deleted <Keep> is an error and not another's.
  int residuals_ = 0;
};

}  // namespace linnet
