#pragma once

#include <optional>

#include "linnet/decode/search.h"
#include "linnet/feat/frontend-stream.h"
#include "linnet/model/model.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet {

/// Takes utterances through a model in chunks, from audio or from features, one after another.
/// Each call returns the outputs that are now known, on the CPU, until the next call.
class ModelStream {
 public:
  /// The model must outlive this.
  explicit ModelStream(const Model& model, bool with_text = true)
      : model_(model),
        with_text_(with_text && model.symbols.Size() == model.nnet.OutputDim() &&
                   !model.symbols.Empty()) {}

  ConstMatrixView AcceptFeatures(ConstMatrixView frames);
  /// One channel on Audio's scale. A `rate` of 0 is the model's.
  ConstMatrixView AcceptAudio(std::span<const float> samples, double rate);
  /// The same, between -1 and 1.
  ConstMatrixView AcceptUnitAudio(std::span<const float> samples, double rate);
  /// Ends the utterance. The next chunk starts another.
  ConstMatrixView Finish();
  /// Drops it instead.
  void Reset() { running_ = false; }

  /// AcceptAudio for several streams of one model, with their networks' steps batched.
  static void AcceptAudioTogether(std::span<ModelStream* const> streams,
                                  std::span<const std::span<const float>> samples, double rate);
  /// Of the latest call.
  ConstMatrixView Outputs() const { return outputs_; }

  /// The latest utterance's greedy CTC transcript so far, or its label once it has ended.
  /// It lasts until the next call.
  const std::string& Text();

 private:
  static constexpr double kFeatures = -1;

  /// Starts an utterance unless one is running, which must then have this source.
  void Continue(double source);
  void ContinueAudio(double rate);
  ConstMatrixView Run(ConstMatrixView frames, bool last);
  ConstMatrixView Deliver(ConstMatrixView outputs, bool last);

  const Model& model_;
  bool with_text_;
  std::optional<Frontend> frontend_;
  std::optional<FrontendStream> features_;
  NnetStream network_{model_.nnet};
  bool running_ = false;  // Whether an utterance is under way.
  std::vector<float> scaled_samples_;
  double source_ = kFeatures;  // Or the sample rate.
  CuMatrix<float> outputs_{Device::Cpu()};
  std::unique_ptr<Search> search_;
  std::string text_;
  size_t settled_size_ = 0;  // Of the text.
};

}  // namespace linnet
