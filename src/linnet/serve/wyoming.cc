#include "linnet/serve/wyoming.h"

#include <set>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/serve/pcm-decoder.h"
#include "linnet/serve/recording.h"
#include "linnet/serve/wyoming-events.h"

namespace linnet::serve {
namespace {

constexpr std::string_view kWyoming = "wyoming";

/// What Wyoming says of every program and model.
Json Artifact(const std::string& name) {
  return {{"name", name},
          {"description", name},
          {"attribution", {{"name", "Linnet"}, {"url", ""}}},
          {"installed", true},
          {"version", std::string(Version())}};
}

/// A list with the one program that offers these models, or with none.
Json ProgramsOf(const Json& models) {
  if (models.empty()) return Json::array();
  Json program = Artifact("linnet");
  program["models"] = models;
  return Json::array({program});
}

Json InfoOf(const Service& service) {
  Json recognizers = Json::array();
  Json wake_words = Json::array();
  for (const ServedModel& model : service.models) {
    std::vector<std::string> languages = model.Languages();
    if (languages.empty()) languages = Split(service.options.wyoming_language, ",");
    if (model.Transcribes()) {
      recognizers.push_back(Artifact(model.Name()));
      recognizers.back()["languages"] = languages;
    }
    for (const std::string& word : model.WakeWords()) {
      wake_words.push_back(Artifact(word));
      wake_words.back().update({{"languages", languages}, {"phrase", word}});
    }
  }
  return {{"asr", ProgramsOf(recognizers)}, {"wake", ProgramsOf(wake_words)}};
}

/// The requests for Wyoming's other services. The protocol has a server drop any other event.
bool AsksForOtherService(const std::string& type) {
  static const std::vector<std::string> others =
      Split("synthesize synthesize-start recognize transcript run-pipeline run-satellite");
  return std::ranges::count(others, type) > 0;
}

struct PcmFormat {
  static PcmFormat Of(const Json& data) {
    return {CountField(data, "rate").value_or(0), CountField(data, "width").value_or(0),
            CountField(data, "channels").value_or(0)};
  }
  bool operator==(const PcmFormat&) const = default;

  int64_t rate;
  int64_t width;
  int64_t channels;
};

/// The audio from one audio-start to its audio-stop.
struct AudioStream {
  AudioStream(const PcmFormat& format, Quota& requests)
      : place(requests), format(format), decoder(format.width, format.channels) {}

  Quota::Share place;
  PcmFormat format;
  PcmDecoder decoder;
  std::list<Recording> recordings;  // One for each model that listens.
  bool has_detected = false;
};

class WyomingSession {
 public:
  WyomingSession(Connection& client, Service& service) : client_(client), service_(service) {
    // Some clients send audio without saying what for.
    if (service.ModelNamed("").Transcribes()) {
      ExpectSpeech(Json::object());
    } else {
      ExpectWakeWords({});
    }
  }

  void AnswerNextEvent() {
    // A command is heard to its end. A wait for wake words has none.
    constexpr double kCommandGraceSeconds = 15;
    client_.ExpectMessage(audio_ && !Detects() ? kCommandGraceSeconds
                                               : Connection::kIdleGraceSeconds);
    const Event event = events_.Next();
    if (event.type == "audio-chunk") {
      Hear(event);
    } else if (event.type == "audio-start") {
      StartAudio(PcmFormat::Of(event.data));
    } else if (event.type == "audio-stop") {
      StopAudio();
    } else if (event.type == "transcribe") {
      ExpectSpeech(event.data);
    } else if (event.type == "detect") {
      ExpectWakeWords(TextsField(event.data, "names"));
    } else if (event.type == "describe") {
      client_.Write(EventBytes("info", InfoOf(service_)));
    } else if (event.type == "ping") {
      client_.Write(EventBytes("pong", event.data));
    } else {
      Require(!AsksForOtherService(event.type), "this server does not support {}", event.type);
    }
  }

  bool IsHearing() const { return audio_ != nullptr; }

 private:
  bool Detects() const { return !wake_words_.empty(); }

  void ExpectSpeech(const Json& request) {
    ServedModel& model = service_.ModelNamed(TextField(request, "name"));
    Require(model.Transcribes(), "the model {} is for wake words, and does not transcribe",
            Quoted(model.Name()));
    Require(!audio_ || Detects(), "found transcribe amid the audio, expected it first");
    // Home Assistant may name a region too, as in en-GB.
    const std::string language = TextField(request, "language");
    choices_ = {.language = WithoutRegion(language)};
    models_ = {&model};
    wake_words_.clear();
    audio_.reset();
    WarnOfHints(request);
  }

  /// They are only hints, and a refusal would leave Home Assistant without any transcript.
  static void WarnOfHints(const Json& request) {
    static std::once_flag warned;
    if (TextsField(request, "transcript_names").empty() &&
        TextsField(request, "transcript_terms").empty())
      return;
    std::call_once(warned, [] {
      LINNET_WARN("Wyoming's transcript_names and transcript_terms are not used; give --hot-words");
    });
  }

  /// Without names, all of them.
  void ExpectWakeWords(const std::vector<std::string>& names) {
    models_.clear();
    wake_words_.clear();
    audio_.reset();
    choices_ = {};
    for (ServedModel& model : service_.models) {
      std::vector<std::string> words = model.WakeWords();
      std::erase_if(words, [&](const std::string& word) {
        return !names.empty() && std::ranges::count(names, word) == 0;
      });
      if (!words.empty()) models_.push_back(&model);
      wake_words_.insert(words.begin(), words.end());
    }
    for (const std::string& name : names)
      Require(wake_words_.contains(name), "this server has no wake word {}", Quoted(name));
    Require(Detects(), "found detect, but this server has no model for wake words");
  }

  void StartAudio(const PcmFormat& format) {
    audio_.reset();
    audio_ = std::make_unique<AudioStream>(format, service_.requests);
    const Recording::Settings settings{format.rate, /*is_live=*/Detects(),
                                       service_.options.max_seconds, choices_};
    for (ServedModel* model : models_) audio_->recordings.emplace_back(*model, settings, client_);
  }

  void Hear(const Event& chunk) {
    const PcmFormat format = PcmFormat::Of(chunk.data);
    if (!audio_) StartAudio(format);
    Require(format == audio_->format,
            "found a chunk of another rate, width or channels than the audio began with");
    const std::vector<float> samples = audio_->decoder.Decode(chunk.payload);
    for (Recording& recording : audio_->recordings) recording.Accept(samples);
    if (Detects()) SendDetections(CountField(chunk.data, "timestamp"));
  }

  /// A detection has the time of its chunk by the client's clock, or else that of the word's end.
  void SendDetections(std::optional<int64_t> chunk_time) {
    for (Recording& recording : audio_->recordings) {
      for (const Word& word : WordsOf(recording.TakeResults())) {
        if (!wake_words_.contains(word.text)) continue;
        audio_->has_detected = true;
        const int64_t time = chunk_time.value_or(std::llround(1000 * word.end));
        client_.Write(EventBytes("detection", {{"name", word.text}, {"timestamp", time}}));
      }
    }
  }

  void SendTranscript() {
    Json transcript = {{"text", ""}};
    if (audio_) {
      Recording& recording = audio_->recordings.front();
      transcript["text"] = TextOf(WordsOf(recording.TakeResults()));
      if (!recording.Language().empty()) transcript["language"] = recording.Language();
    }
    client_.Write(EventBytes("transcript", transcript));
  }

  void StopAudio() {
    if (audio_) {
      for (Recording& recording : audio_->recordings) recording.Finish();
      if (Detects()) SendDetections(std::nullopt);
    }
    if (!Detects()) {
      SendTranscript();
    } else if (!audio_ || !audio_->has_detected) {
      client_.Write(EventBytes("not-detected"));
    }
    audio_.reset();
    service_.metrics.CountRequest(kWyoming, Status::kOk);
  }

  Connection& client_;
  Service& service_;
  EventReader events_{[this] { return client_.ReadSome(); }};
  // What the next audio is for. There are no wake words where it is for a transcript.
  std::vector<ServedModel*> models_;
  std::set<std::string> wake_words_;
  Choices choices_;
  std::unique_ptr<AudioStream> audio_;
};

}  // namespace

void ServeWyoming(Connection& client, Service& service) {
  WyomingSession session(client, service);
  std::optional<Refusal> refusal;
  StatusOf([&] {
    refusal = RefusalOf([&] {
      const Quota::Share place(service.connections);
      for (;;) session.AnswerNextEvent();
    });
  });
  if (refusal) {
    service.metrics.CountRequest(kWyoming, refusal->status);
    client.Write(
        EventBytes("error", {{"text", refusal->what()}, {"code", std::string(refusal->Code())}}));
  } else if (session.IsHearing()) {
    service.metrics.CountRequest(kWyoming, Status::kClientLeft);
  }
}

}  // namespace linnet::serve
