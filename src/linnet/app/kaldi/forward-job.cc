#include "linnet/app/kaldi/forward-job.h"

#include <algorithm>
#include <array>

#include "linnet/app/arguments.h"
#include "linnet/app/batched-forward.h"
#include "linnet/app/kaldi/forward-inputs.h"
#include "linnet/app/model-trial.h"
#include "linnet/base/clock.h"
#include "linnet/base/log.h"
#include "linnet/io/tables/table-writer.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/model.h"

namespace linnet {
namespace {

constexpr double kLogOffset = 1e-20;

std::vector<float> MeanOfRows(ConstMatrixView rows) {
  std::vector<double> sums(rows.NumCols());
  for (int row = 0; row < rows.NumRows(); ++row)
    std::ranges::transform(sums, rows.HostRow<float>(row), sums.begin(), std::plus());
  for (double& sum : sums) sum /= rows.NumRows();
  return {sums.begin(), sums.end()};
}

/// Any transform with the model after it.
struct JoinedNetwork {
  Nnet nnet;
  std::optional<FrontendOptions> frontend;
  std::string frontend_file;  // Where that is, or would be.
};

JoinedNetwork LoadNetwork(const ForwardJob& job, const std::string& model) {
  // A GPU gets the two only once they are joined, and have been tried there.
  const bool for_gpu = Device::Default().IsGpu();
  const Device device = for_gpu ? Device::Cpu() : Device::Default();
  Model transform = job.feature_transform.empty() ? Model{Nnet(device)}
                                                  : Model::Read(job.feature_transform, device);
  Model loaded = for_gpu ? Model::Read(model, device) : Model::ReadForInference(model, device);
  Nnet nnet = std::move(transform.nnet);
  Nnet main = std::move(loaded.nnet);
  if (job.no_softmax && main.EndsInKaldiSoftmax(/*or_block_softmax=*/true)) {
    main.Remove(main.NumComponents() - 1, 1);
  } else if (job.no_softmax) {
    LINNET_WARN("--no-softmax removes nothing: {} does not end in <Softmax> or <BlockSoftmax>",
                model);
  }
  WithContext(fmt::format("{} after the transform {}", model, job.feature_transform),
              [&] { nnet.Append(std::move(main)); });
  // Audio meets the transform first, so its front end comes before the model's.
  Model joined{std::move(nnet), transform.frontend ? transform.frontend : loaded.frontend};
  MoveToTriedDevice(joined, ModelUse::kInference);
  joined.nnet.KeepOnlyForInference();
  return {std::move(joined.nnet), joined.frontend,
          transform.frontend ? job.feature_transform : model};
}

}  // namespace

void ForwardJob::Register(Options& options) {
  options.Add("feature-transform", &feature_transform, "A network to run before the model");
  options.Add("no-softmax", &no_softmax, "Leave out a final <Softmax> or <BlockSoftmax>");
  options.Add("apply-log", &apply_log, "Take the logarithm of the output");
  options.Add("per-utterance", &per_utterance,
              "Write one vector for each utterance: the mean of its frames");
  priors.Register(options);
}

void ForwardJob::Run(const std::string& model, const std::string& rspecifier,
                     const std::string& wspecifier) const {
  Require(!(apply_log && no_softmax),
          "found both --apply-log and --no-softmax, expected one at most");
  const JoinedNetwork joined = LoadNetwork(*this, model);
  const Nnet& nnet = joined.nnet;
  const std::vector<float> offsets = priors.Offsets(nnet.OutputDim());
  ForwardInputs inputs(rspecifier, joined.frontend_file, joined.frontend, nnet.InputDim());
  TableWriter outputs(wspecifier);
  int64_t utterances = 0;
  int64_t frames = 0;
  const auto write = [&](const std::string& key, MatrixView output) {
    Require(AllFinite(output), "utterance '{}': the network's output holds NaN or Inf", key);
    if (output.Empty()) {
      LINNET_WARN("Utterance '{}' has no frames{}", key,
                  nnet.GetFrameMap().shortest > 1 ? ", or too few for the network's windows" : "");
    } else {
      if (apply_log) Log(output, kLogOffset, output);
      if (!offsets.empty()) Add(ViewOf(offsets), output);
    }
    if (!per_utterance) {
      outputs.Write(key, output);
    } else if (!output.Empty()) {
      outputs.Write(key, MeanOfRows(output));
    }
    ++utterances;
    frames += output.NumRows();
  };

  const double start = WallSeconds();
  BatchedForward forward(nnet, write);
  while (inputs.Next()) {
    forward.Add(inputs.Key(), inputs.Features());
    if (!inputs.MoreHasArrived()) forward.Flush();
  }
  forward.Flush();
  Require(utterances > 0, "{} is empty, expected at least one utterance", rspecifier);
  // Outputs may take the place of features, which can be made again, but not of recordings.
  if (inputs.HasReadAudio())
    RefuseReplacedInputs("AUDIO-RSPECIFIER FEATURES-WSPECIFIER",
                         std::array{rspecifier, wspecifier});
  outputs.Close();
  const double seconds = WallSeconds() - start;
  LINNET_LOG("Ran {} utterances in {:.3g} s, at {:.0f} frames a second", utterances, seconds,
             static_cast<double>(frames) / seconds);
}

}  // namespace linnet
