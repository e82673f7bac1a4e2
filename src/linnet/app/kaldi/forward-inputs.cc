#include "linnet/app/kaldi/forward-inputs.h"

#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/io/audio-signature.h"
#include "linnet/nnet/nnet.h"

namespace linnet {
namespace {

/// Whether a matrix may start here, in binary or in text. It looks at as few bytes as it can,
/// because a pipe may hold no more than this one entry.
bool StartsLikeMatrix(Input& input) {
  const int first = input.Peek();
  if (first == '\0') return input.Peek(1) == 'B';
  return first == '[' || IsSpace(first) || first == Input::kEnd || input.StartsWith(kByteOrderMark);
}

}  // namespace

ForwardInputs::ForwardInputs(const std::string& rspecifier, std::string model_name,
                             const std::optional<FrontendOptions>& frontend, int input_dim)
    : cursor_(TableName::ForReading(rspecifier)),
      model_name_(std::move(model_name)),
      frontend_options_(frontend),
      input_dim_(input_dim) {}

bool ForwardInputs::Next() {
  if (!cursor_.Next([this](ValueSource& source) { Read(source); })) return false;
  // The pool may be running the network on earlier utterances.
  WithoutPool(
      [this] { WithContext(cursor_.Where(), [this] { CheckFeatures(features_, input_dim_); }); });
  return true;
}

void ForwardInputs::Read(ValueSource& source) {
  const bool is_matrix = StartsLikeMatrix(source.input);
  if (!is_matrix && StartsWithContainer(source.input)) {
    ReadAudio(source);
  } else if (!is_matrix && source.alone && frontend_options_) {
    // Some rare formats of audio have no signature that we know.
    WithContext("it holds no features, so it is read as audio", [&] { ReadAudio(source); });
  } else {
    ReadValue(source, features_);
  }
}

void ForwardInputs::ReadAudio(ValueSource& source) {
  if (!frontend_options_) {
    throw Error(
        "found audio, expected features, because {} has no <Frontend> block. wav-to-feats makes "
        "features of audio; give it the settings that the model was trained with.",
        model_name_);
  }
  Require(input_dim_ == 0 || frontend_options_->Dim() == input_dim_,
          "found audio, but the <Frontend> of {} gives {} values a frame, and the network takes {}",
          model_name_, frontend_options_->Dim(), input_dim_);
  if (!frontend_) frontend_.emplace(*frontend_options_);
  const Frontend& frontend = *frontend_;
  WithoutPool([&] {
    Audio audio;
    ReadValue(source, audio);
    features_ = frontend.Features(frontend.Adapt(audio));
  });
}

}  // namespace linnet
