#include "linnet/app/kaldi/rbm-job.h"

#include "linnet/app/kaldi/epoch-job.h"
#include "linnet/app/model-trial.h"
#include "linnet/base/log.h"

namespace linnet {

void RbmJob::Register(Options& options) {
  options.Add("learn-rate", &rbm.learn_rate, "Learning rate, before the factor of 1 - momentum",
              Options::kNotNegative);
  options.Add("momentum", &rbm.momentum, "Momentum at the start", Options::kFraction);
  options.Add("momentum-max", &rbm.momentum_max, "Momentum at the end", Options::kFraction);
  options.Add("momentum-steps", &rbm.momentum_steps, "Steps from one to the other",
              Options::kAtLeastOne);
  options.Add("momentum-step-period", &rbm.momentum_step_period, "Frames in each such step",
              Options::kAtLeastOne);
  options.Add("with-bug", &rbm.with_bug,
              "Use the final momentum throughout, as Kaldi's recipes expect");
  options.Add("l2-penalty", &rbm.l2_penalty, "Weight decay");
  options.Add("num-iters", &num_iters, "Passes over the features, which are opened again for each",
              Options::kAtLeastOne);
  options.Add("max-frames", &examples.max_frames, "Skip longer utterances", Options::kAtLeastOne);
  options.Add("feature-transform", &examples.feature_transform,
              "A network to run before the machine");
  options.Add("loss-report-frames", &report_frames,
              "Log the loss each time this many frames have passed; 0 for never");
  options.Add("binary", &binary, "Write the model in binary");
  RegisterShuffling(options, shuffle, seed);
}

void RbmJob::Run(const std::string& model_in, const std::string& features,
                 const std::string& model_out) const {
  Model model = ReadTriedModel(model_in, ModelUse::kInference);
  auto& machine = AtPosition(model_in, [&]() -> auto& { return components::OnlyRbm(model.nnet); });
  const uint64_t run_seed = EpochSeed(model.nnet, seed);
  RbmTrainer trainer(machine, rbm, RandomBits(run_seed, 0));
  FrameObjective report("mse", machine.InputDim(), report_frames);
  ExampleReader reader(features, "", examples, model.nnet);
  ShuffledFrames batches(reader, shuffle, RandomBits(run_seed, 1));
  int64_t steps = 0;
  for (int iteration = 0; iteration < num_iters; ++iteration) {
    if (iteration > 0) reader.Reopen();
    for (Batch batch; batches.Next(batch); batch.Clear(), ++steps)
      report.Count(trainer.Step(batch.features));
  }
  reader.Counts().Review(features);
  Require(steps > 0, "{} holds too little for one batch: lower --minibatch-size", features);
  model.Write(model_out, binary);
  LINNET_LOG("{} [{} iterations]", reader.Counts().Summary(), num_iters);
  LINNET_LOG("{}", report.Report());
}

}  // namespace linnet
