#pragma once

#include <optional>
#include <string>

#include "linnet/feat/frontend.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {

/// The features that nnet-forward gives its network, from a table of features or of audio. Each
/// entry's first bytes tell which it is, and audio goes through the model's front end.
class ForwardInputs {
 public:
  /// `model_name` is for messages. An `input_dim` of 0 takes any width.
  ForwardInputs(const std::string& rspecifier, std::string model_name,
                const std::optional<FrontendOptions>& frontend, int input_dim);

  /// Reads an entry; false at the end. Throws unless it fits the network.
  bool Next();
  const std::string& Key() const { return cursor_.Key(); }
  const CuMatrix<float>& Features() const { return features_; }
  bool HasReadAudio() const { return frontend_.has_value(); }
  /// False if Next would wait for a pipe that has gone quiet.
  bool MoreHasArrived() { return cursor_.MoreHasArrived(); }

 private:
  void Read(ValueSource& source);
  void ReadAudio(ValueSource& source);

  TableCursor cursor_;
  std::string model_name_;
  std::optional<FrontendOptions> frontend_options_;
  int input_dim_;
  std::optional<Frontend> frontend_;  // Made for the first audio, so that features do not pay.
  CuMatrix<float> features_{Device::Cpu()};
};

}  // namespace linnet
