#pragma once

#include <optional>

#include "linnet/model/byte-pieces.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// An attention decoder, as Whisper has (Radford et al., 2022). Its network takes a token in each
/// row, and may read the encoder's output. A token's logit is the product of the network's output
/// with that token's embedding.
struct Decoder {
  static constexpr int kNoToken = -1;
  static constexpr std::string_view kType = "attention";

  /// Reads what follows <Decoder> <Type> attention. See ReadNnet.
  static Decoder Read(Reader& reader, std::optional<Device> for_inference_on);
  /// `write_network` is called in its place.
  void Write(Writer& writer, FunctionRef<void()> write_network) const;
  /// Throws unless its parts fit each other.
  void Check() const;

  /// It has a row for each token.
  const Parameter& Embedding() const { return *nnet.GetComponent(0).Parameters().front(); }
  /// With the prompt.
  int MostTokens() const { return static_cast<int>(nnet.MostFrames().value_or(0)); }
  /// Each token from this one on is a time: one row of the encoder's output later than the last.
  int FirstTimestamp() const { return no_timestamps + 1; }

  bool IsMultilingual() const { return !languages.empty(); }
  /// By a code such as en. Throws unless the model knows it. kNoToken if it knows English alone.
  int LanguageToken(std::string_view code) const;
  std::string LanguageCode(int token) const;
  /// The tokens that ask for a transcript, or for a translation into English.
  std::vector<int> Request(int language, bool translates, bool with_timestamps) const;

  Nnet nnet;
  BytePieces tokens;
  int start = kNoToken;
  int end = kNoToken;
  int previous = kNoToken;  // It comes before earlier text.
  int no_timestamps = kNoToken;
  int transcribe = kNoToken;
  int translate = kNoToken;
  std::vector<int> languages;
  std::vector<int> suppress;
  std::vector<int> suppress_first;  // Only as the first token after the prompt.
  int latest_first_timestamp = -1;  // Counted from the first; -1 for any.
};

}  // namespace linnet
