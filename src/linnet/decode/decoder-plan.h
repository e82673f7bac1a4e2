#pragma once

#include "linnet/base/options.h"
#include "linnet/decode/hot-words.h"
#include "linnet/feat/frontend.h"
#include "linnet/model/model.h"

namespace linnet {

/// The options that only a model with a <Decoder> has.
struct DecoderOptions {
  std::string language;
  bool translate = false;
  std::string prompt;
  bool guards = true;
  float flush_seconds = -1;
  int beam_size = 1;  // From the option that other searches share.

  void Register(Options& options);
  /// The first of them that is not at its default, or nothing.
  std::string_view FirstChanged() const;
};

/// What decoding with a <Decoder> needs, for any number of streams on any threads.
struct DecoderPlan {
  /// All but the options must outlive this. The voice detector may be null.
  DecoderPlan(const Model& model, const DecoderOptions& options, const HotWords& hot_words,
              const Model* detector);

  /// In rows of the encoder's output.
  int RowsIn(double seconds) const { return static_cast<int>(std::lround(seconds / row_seconds)); }

  const Model& model;
  const Decoder& decoder;
  DecoderOptions options;
  const HotWords& hot_words;
  const Model* detector;
  Frontend frontend;
  /// Decoder::kNoToken where it is to be detected, or the model knows only one.
  int language = Decoder::kNoToken;
  std::vector<int> earlier_text;  // The tokens before each request.
  double row_seconds;
  int row_samples;
  int window_rows;
};

}  // namespace linnet
