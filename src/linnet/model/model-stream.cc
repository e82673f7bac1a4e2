#include "linnet/model/model-stream.h"

#include <algorithm>
#include <cmath>

namespace linnet {

// NOLINTBEGIN(bugprone-unchecked-optional-access): Continue fills them.
void ModelStream::Continue(double source) {
  if (running_) {
    const auto name = [](double of) {
      return of == kFeatures ? "features" : fmt::format("audio at {} Hz", of);
    };
    if (source == source_) return;
    throw Error("found {}, but the utterance began with {}; finish it first", name(source),
                name(source_));
  }
  features_.reset();
  if (source != kFeatures) features_.emplace(*frontend_, source);
  network_.Restart();
  running_ = true;
  source_ = source;
}

ConstMatrixView ModelStream::AcceptFeatures(ConstMatrixView frames) {
  Require(
      frames.NumRows() == 0 || model_.nnet.Empty() || frames.NumCols() == model_.nnet.InputDim(),
      "found features of dimension {}, but the network takes {}", frames.NumCols(),
      model_.nnet.InputDim());
  Continue(kFeatures);
  return Run(frames, /*last=*/false);
}

void ModelStream::ContinueAudio(double rate) {
  Require(rate >= 0, "found a sample rate of {}, expected a positive one, or 0 for the model's",
          rate);
  if (!frontend_) {
    const FrontendOptions& options = model_.CheckedFrontend();
    frontend_.emplace(cmvn_ != nullptr ? options.WithoutCmvn() : options);
  }
  Continue(rate > 0 ? rate : frontend_->Settings().sample_frequency);
}

ConstMatrixView ModelStream::FeaturesOf(std::span<const float> samples, bool last) {
  const ConstMatrixView frames = features_->Accept(samples, last);
  return cmvn_ != nullptr ? cmvn_->Accept(frames, last) : frames;
}

ConstMatrixView ModelStream::AcceptAudio(std::span<const float> samples, double rate) {
  ContinueAudio(rate);
  return Run(FeaturesOf(samples, /*last=*/false), /*last=*/false);
}

void ModelStream::AcceptAudioTogether(std::span<ModelStream* const> streams,
                                      std::span<const std::span<const float>> samples,
                                      double rate) {
  std::vector<NnetStream*> networks(streams.size());
  std::vector<ConstMatrixView> rows(streams.size());
  for (size_t index = 0; index < streams.size(); ++index) {
    ModelStream& stream = *streams[index];
    stream.ContinueAudio(rate);
    networks[index] = &stream.network_;
    rows[index] = stream.FeaturesOf(samples[index], /*last=*/false);
  }
  NnetStream::AcceptTogether(networks, rows);
  for (size_t index = 0; index < streams.size(); ++index) streams[index]->Deliver(rows[index]);
}

ConstMatrixView ModelStream::Finish() {
  if (!running_) Continue(kFeatures);
  Run(features_ ? FeaturesOf({}, /*last=*/true) : ConstMatrixView(), /*last=*/true);
  running_ = false;
  return outputs_;
}

ConstMatrixView ModelStream::Run(ConstMatrixView frames, bool last) {
  return Deliver(network_.Accept(frames, last));
}

ConstMatrixView ModelStream::Deliver(ConstMatrixView outputs) {
  outputs_.Assign(outputs);
  for (int row = 0; row < outputs_.NumRows(); ++row) {
    const std::span<const float> scores = outputs_.HostRow(row);
    if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) {
      running_ = false;  // Its state would spoil all that follows.
      throw Error("the network's output holds NaN or Inf");
    }
  }
  return outputs_;
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace linnet
