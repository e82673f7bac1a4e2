#pragma once

#include "linnet/nnet/components/rbm.h"
#include "linnet/train/loss.h"

namespace linnet {

struct RbmOptions {
  float learn_rate = 0.4F;
  float momentum = 0.5F;
  float momentum_max = 0.9F;
  int momentum_steps = 40;
  int momentum_step_period = 500'000;
  float l2_penalty = 0.0002F;
  /// Kaldi's recipes were tuned with the momentum at its maximum from the second minibatch on.
  bool with_bug = true;
};

/// Contrastive divergence with one step (Hinton, 2002), on Kaldi's schedule.
class RbmTrainer {
 public:
  RbmTrainer(components::Rbm& rbm, const RbmOptions& options, uint64_t seed);

  /// Updates the machine. The loss is the squared error of its reconstruction.
  LossTotals Step(ConstMatrixView frames);

 private:
  /// Shrinks a machine whose reconstructions have begun to blow up, and says whether it did.
  bool Tame();
  void Update();
  void UpdateBias(ConstMatrixView data, ConstMatrixView model, MatrixBuffer& velocity,
                  Parameter& bias);
  void AdvanceSchedule();

  components::Rbm& rbm_;
  RbmOptions options_;
  uint64_t seed_;
  double momentum_;
  double learn_rate_;
  int64_t frames_ = 0;
  int64_t period_ = -1;
  MatrixBuffer visible_, hidden_, sample_, model_visible_, model_hidden_, scratch_, sums_;
  MatrixBuffer weights_velocity_, visible_velocity_, hidden_velocity_;
};

}  // namespace linnet
