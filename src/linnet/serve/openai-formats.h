// The bodies with which OpenAI's audio endpoints answer.
#pragma once

#include "linnet/api/recognizer.h"
#include "linnet/app/transcribe/subtitles.h"
#include "linnet/serve/http-message.h"

namespace linnet::serve {

struct Transcript {
  std::vector<Result> results;
  double seconds = 0;
  std::string language;
  bool is_translation = false;
};

struct ResponseFormat {
  static std::vector<std::string> Names() { return {"json", "text", "srt", "vtt", "verbose_json"}; }

  std::string name = "json";
  // For verbose_json. It has segments unless only words are asked for.
  bool wants_words = false;
  bool wants_segments = false;
};

Response TranscriptResponse(const Transcript& transcript, const ResponseFormat& format,
                            const SubtitleOptions& subtitles);
Response ErrorResponse(const Refusal& refusal);

}  // namespace linnet::serve
