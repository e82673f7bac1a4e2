#pragma once

#include "linnet/app/transcribe/audio-sources.h"
#include "linnet/model/look-ahead.h"

namespace linnet {

/// nnet-transcribe: the words, keywords or segments in audio.
struct TranscribeJob {
  AudioSources::Settings audio;
  SearchOptions search;
  float look_ahead = kOwnLookAhead;
  std::string format = "text";
  SubtitleOptions subtitles;
  std::string cmvn = "speaker";
  std::string tune;
  bool partials = false;
  TextOptions text;

  void Register(Options& options);
  void Run(const Options& given, const std::string& model_file,
           std::span<const std::string> sources);
};

/// nnet-align: the times of known words.
struct AlignJob {
  AudioSources::Settings audio;
  std::string format = "ctm";
  SubtitleOptions subtitles;
  std::string level = "words";
  float window_seconds = -1;

  void Register(Options& options);
  /// A corpus, or an audio file and its transcript.
  void Run(const std::string& model_file, std::span<const std::string> sources) const;
};

}  // namespace linnet
