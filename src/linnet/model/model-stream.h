#pragma once

#include <optional>

#include "linnet/feat/cmvn.h"
#include "linnet/model/model.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet {

/// Takes utterances through a model in chunks, from audio or from features, one after another.
/// Each call returns the outputs that are now known, on the CPU, until the next call.
class ModelStream {
 public:
  /// Any `cmvn` takes the place of the front end's own, which waits for the utterance's end. Both
  /// must outlive this.
  explicit ModelStream(const Model& model, CmvnStream* cmvn = nullptr)
      : model_(model), cmvn_(cmvn) {}

  ConstMatrixView AcceptFeatures(ConstMatrixView frames);
  /// One channel on Audio's scale. A `rate` of 0 is the model's.
  ConstMatrixView AcceptAudio(std::span<const float> samples, double rate);
  /// Ends the utterance. The next chunk starts another.
  ConstMatrixView Finish();
  /// Drops it instead.
  void Reset() { running_ = false; }

  /// AcceptAudio for several streams of one model, with their networks' steps batched.
  static void AcceptAudioTogether(std::span<ModelStream* const> streams,
                                  std::span<const std::span<const float>> samples, double rate);
  /// Of the latest call.
  ConstMatrixView Outputs() const { return outputs_; }
  /// Whether an utterance is under way.
  bool IsRunning() const { return running_; }

 private:
  static constexpr double kFeatures = -1;

  /// Starts an utterance unless one is running, which must then have this source.
  void Continue(double source);
  void ContinueAudio(double rate);
  ConstMatrixView FeaturesOf(std::span<const float> samples, bool last);
  ConstMatrixView Run(ConstMatrixView frames, bool last);
  ConstMatrixView Deliver(ConstMatrixView outputs);

  const Model& model_;
  CmvnStream* cmvn_;
  std::optional<Frontend> frontend_;
  std::optional<FrontendStream> features_;
  NnetStream network_{model_.nnet};
  bool running_ = false;
  double source_ = kFeatures;  // Or the sample rate.
  CuMatrix<float> outputs_{Device::Cpu()};
};

}  // namespace linnet
