#include "linnet/serve/openai-formats.h"

#include <zlib.h>

#include "linnet/serve/json.h"
#include "linnet/serve/recording.h"

namespace linnet::serve {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";

std::string SubtitlesOf(std::span<const Word> words, const SubtitleOptions& options, bool is_vtt) {
  Subtitles subtitles(options, is_vtt);
  std::string text = is_vtt ? "WEBVTT\n\n" : "";
  for (const Word& word : words) text += subtitles.Add(word);
  return text + subtitles.Advance(HUGE_VAL);
}

/// Clients take a high one for a sign that the model has looped.
double CompressionRatio(const std::string& text) {
  std::vector<Bytef> packed(compressBound(text.size()));
  uLongf size = packed.size();
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) !=
      Z_OK)
    throw std::bad_alloc();
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

Json SegmentOf(std::span<const Word> words, size_t id) {
  constexpr double kLeastConfidence = 1e-30;  // JSON has no infinity.
  double log_probs = 0;
  for (const Word& word : words) log_probs += std::log(std::max(word.confidence, kLeastConfidence));
  // As in Whisper's own output, the segments' texts join up to the whole.
  const std::string text = (words[0].joined ? "" : " ") + TextOf(words);
  return {{"id", id},
          {"start", Rounded(words.front().start)},
          {"end", Rounded(words.back().end)},
          {"text", text},
          {"avg_logprob", Rounded(log_probs / static_cast<double>(words.size()))},
          {"compression_ratio", Rounded(CompressionRatio(text))},
          // These tell of OpenAI's own decoding, but typed clients refuse a segment without them.
          {"seek", 0},
          {"tokens", Json::array()},
          {"temperature", 0.0},
          {"no_speech_prob", 0.0}};
}

/// A segment ends with a sentence, or with its result.
Json SegmentsOf(std::span<const Result> results) {
  Json segments = Json::array();
  for (const Result& result : results) {
    for (std::span<const Word> rest = result.words; !rest.empty();) {
      size_t count = 1;
      while (count < rest.size() && !EndsSentence(rest[count - 1])) ++count;
      segments.push_back(SegmentOf(rest.first(count), segments.size()));
      rest = rest.subspan(count);
    }
  }
  return segments;
}

Json TimedWords(std::span<const Word> words) {
  Json list = Json::array();
  for (const Word& word : words) {
    list.push_back({{"word", word.text},
                    {"start", Rounded(word.start)},
                    {"end", Rounded(word.end)},
                    {"probability", Rounded(word.confidence)}});
  }
  return list;
}

}  // namespace

Response TranscriptResponse(const Transcript& transcript, const ResponseFormat& format,
                            const SubtitleOptions& subtitles) {
  const std::vector<Word> words = WordsOf(transcript.results);
  if (format.name == "text") return {kPlainText, TextOf(words) + "\n"};
  if (format.name == "srt") return {kPlainText, SubtitlesOf(words, subtitles, /*is_vtt=*/false)};
  if (format.name == "vtt")
    return {"text/vtt; charset=utf-8", SubtitlesOf(words, subtitles, /*is_vtt=*/true)};
  Json body = {{"text", TextOf(words)}};
  if (format.name == "verbose_json") {
    body["task"] = transcript.is_translation ? "translate" : "transcribe";
    body["language"] = transcript.is_translation ? "english" : transcript.language;
    body["duration"] = Rounded(transcript.seconds);
    if (format.wants_words) body["words"] = TimedWords(words);
    if (format.wants_segments || !format.wants_words)
      body["segments"] = SegmentsOf(transcript.results);
  }
  return JsonResponse(body);
}

Response ErrorResponse(const Refusal& refusal) {
  const Status status = refusal.status;
  const char* type = status >= Status::kFailure ? "server_error"
                     : status == Status::kBusy  ? "rate_limit_error"
                                                : "invalid_request_error";
  const Json error = {{"message", refusal.what()},
                      {"type", type},
                      {"param", refusal.field.empty() ? Json() : Json(refusal.field)},
                      {"code", std::string(refusal.Code())}};
  Response response = JsonResponse({{"error", error}});
  response.status = status;
  if (status == Status::kBusy) response.headers["Retry-After"] = "1";
  if (status == Status::kUnauthorized) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

}  // namespace linnet::serve
