// The trainer's optimisers, for tensors.
#pragma once

#include "linnet/tensor/tensor.h"

namespace linnet::optim {

/// A network's parameters follow their components' options, such as <LearnRateCoef>. Weight decay
/// reaches tensors of two or more axes. A tensor without a gradient is left alone.
class Optimizer {
 public:
  void Step();
  void ClearGrads();
  /// Shrinks the gradients to this length, all together. Returns the length that they had.
  double ClipGradNorm(double limit);

  double LearnRate() const;
  void SetLearnRate(double rate);

 protected:
  struct Impl;
  std::shared_ptr<Impl> impl_;

  Optimizer() = default;
};

class AdamW : public Optimizer {
 public:
  explicit AdamW(const std::vector<NamedTensor>& parameters, double learn_rate = 0.001,
                 double weight_decay = 0.01);
};

class Sgd : public Optimizer {
 public:
  Sgd(const std::vector<NamedTensor>& parameters, double learn_rate, double momentum = 0,
      double weight_decay = 0);
};

}  // namespace linnet::optim
