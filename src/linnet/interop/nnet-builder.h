#pragma once

#include <functional>
#include <map>

#include "linnet/nnet/nnet.h"
#include "linnet/tensor/tensor.h"

namespace linnet {

/// Makes a network on the CPU from tensors, a component at a time.
class NnetBuilder {
 public:
  using Options = std::map<std::string, TaggedValues::Value>;

  explicit NnetBuilder(int64_t input_dim);

  /// The width of what the next component gets.
  int Width() const { return nnet.Empty() ? input_dim_ : nnet.OutputDim(); }

  /// Each parameter must have a value of its size. `named_width` is that of any named value.
  void Add(std::string_view marker, int64_t outputs, const Options& options = {},
           const std::map<std::string, Tensor>& values = {}, int64_t named_width = 0);
  /// Weights have a row for each output. The bias may be undefined.
  void AddLinear(const Tensor& weights, const Tensor& bias);
  /// Becomes the bias of a linear layer that comes just before.
  void AddShift(const Tensor& shift);
  void AddScale(const Tensor& scale);
  void AddBatchNorm(const Tensor& scale, const Tensor& bias, const Tensor& mean,
                    const Tensor& variance, double epsilon);

  Nnet nnet;
  /// If it is set, it names each component that has parameters.
  std::function<std::string()> next_name;

 private:
  int input_dim_;
};

}  // namespace linnet
