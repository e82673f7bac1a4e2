#include "linnet/decode/decoder-plan.h"

#include <atomic>

#include "linnet/base/log.h"
#include "linnet/base/unicode.h"

namespace linnet {
namespace {

std::vector<int> EarlierText(const Decoder& decoder, std::string_view prompt) {
  const std::string text = NormalizeText(prompt);
  if (text.empty()) return {};
  Require(decoder.previous != Decoder::kNoToken, "the model has no <Previous> token to take one");
  std::vector<int> tokens = BytePieceEncoder(decoder.tokens).Encode(" " + text);
  // The other half is for the transcript.
  const int most = decoder.MostTokens() / 2 - 1;
  const auto request = std::ssize(decoder.Request(0, false, false));
  Require(std::ssize(tokens) <= most && std::ssize(tokens) + request + 1 < decoder.MostTokens(),
          "found {} tokens, expected at most {}", tokens.size(), most);
  tokens.insert(tokens.begin(), decoder.previous);
  return tokens;
}

}  // namespace

void DecoderOptions::Register(Options& options) {
  options.Add("language", &language,
              "For Whisper: the code of the spoken language, such as en; detected if not given");
  options.Add("translate", &translate, "For Whisper: translate into English");
  options.Add("prompt", &prompt,
              "For Whisper: text that might have come before, whose names and style it follows");
  options.Add("guards", &guards,
              "For Whisper: skip what is not speech, and stop loops; false is plain decoding");
  options.Add(
      "flush-seconds", &flush_seconds,
      "For Whisper: after a pause this long, do not wait for a full window; 0 is never, and "
      "-1 is --endpoint-seconds for live input alone",
      {-1, 3600});
}

std::string_view DecoderOptions::FirstChanged() const {
  if (!language.empty()) return "language";
  if (translate) return "translate";
  if (!prompt.empty()) return "prompt";
  if (!guards) return "guards";
  return flush_seconds >= 0 ? "flush-seconds" : "";
}

DecoderPlan::DecoderPlan(const Model& model, const DecoderOptions& options,
                         const HotWords& hot_words, const Model* detector)
    : model(model),
      decoder(model.CheckedDecoder()),
      options(options),
      hot_words(hot_words),
      detector(detector),
      frontend(model.CheckedFrontend()),
      earlier_text(WithContext("--prompt", [&] { return EarlierText(decoder, options.prompt); })),
      row_seconds(model.OutputRowSeconds()),
      row_samples(frontend.Settings().ShiftSamples() *
                  static_cast<int>(model.nnet.GetFrameMap().stride)),
      window_rows(frontend.Settings().LeastSamples() / row_samples) {
  if (!options.language.empty()) language = decoder.LanguageToken(options.language);
  Require(!options.translate || (decoder.IsMultilingual() && decoder.translate >= 0),
          "found --translate, but the model only transcribes");
  constexpr int kWidestBeam = 64;
  Require(options.beam_size <= kWidestBeam,
          "found --beam-size={}, expected at most {} with a <Decoder>", options.beam_size,
          kWidestBeam);
  static std::atomic<bool> has_warned = false;
  if (options.guards && detector == nullptr && !has_warned.exchange(true)) {
    LINNET_WARN(
        "The model has no voice detector, so it may invent words for noise. nnet-import "
        "--detector adds one, and --vad names one.");
  }
}

}  // namespace linnet
