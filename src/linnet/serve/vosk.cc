#include "linnet/serve/vosk.h"

#include "linnet/base/text.h"
#include "linnet/serve/json.h"
#include "linnet/serve/pcm-decoder.h"
#include "linnet/serve/recording.h"

namespace linnet::serve {
namespace {

/// RFC 6455's.
uint16_t CloseCodeOf(Status status) {
  static const std::map<Status, uint16_t> codes = {{Status::kOk, 1000},
                                                   {Status::kStopping, 1001},
                                                   {Status::kTooLarge, 1009},
                                                   {Status::kFailure, 1011}};
  constexpr uint16_t kPolicyViolation = 1008;
  return codes.contains(status) ? codes.at(status) : kPolicyViolation;
}

class VoskSession {
 public:
  VoskSession(const Request& request, Connection& client, Service& service)
      : client_(client),
        service_(service),
        model_(&service.ModelNamed(request.Query("model"))),
        settings_{.rate = service.options.vosk_sample_rate,
                  .is_live = true,
                  .max_seconds = service.options.max_seconds,
                  .choices = {.language = WithoutRegion(request.Query("language"))}} {}

  Status Run() {
    const std::optional<Refusal> refusal = RefusalOf([this] {
      while (AnswerNextMessage()) {
      }
    });
    const Status status = refusal ? refusal->status : Status::kOk;
    if (refusal) {
      // The words that were heard are not lost, unless it is the model that has failed.
      if (recording_ && status != Status::kFailure) RefusalOf([this] { FinishRecording(); });
      Send({{"error", refusal->what()}});
    }
    StatusOf([&] { client_.CloseWebSocket(CloseCodeOf(status)); });
    return status;
  }

 private:
  /// False after the last.
  bool AnswerNextMessage() {
    constexpr double kGraceSeconds = 5;
    client_.ExpectMessage(kGraceSeconds);
    const Connection::Message message = client_.ReadMessage();
    if (!message.is_text) {
      Hear(message.bytes);
      return true;
    }
    const Json command = ParseObject(message.bytes);
    if (command.contains("config")) {
      Configure(command.at("config"));
      return true;
    }
    Require(command.contains("eof") || command.contains("reset"),
            "found {}, expected config, reset or eof", Quoted(message.bytes));
    FinishRecording();
    return !command.contains("eof");
  }

  void Configure(const Json& config) {
    Require(config.is_object(), "config: found {}, expected an object", Quoted(Serialized(config)));
    Require(!recording_, "found config after audio, expected it first, or after reset");
    for (const auto& item : config.items()) {
      const std::string& name = item.key();
      const Json& value = item.value();
      const bool is_off = value.empty() || value == false || value == 0;
      if (name == "sample_rate") {
        settings_.rate = CountField(config, name).value_or(settings_.rate);
      } else if (name == "words") {
        shows_words_ = !is_off;
      } else if (name == "model") {
        // Vosk would open it as a path.
        model_ = &service_.ModelNamed(TextField(config, name));
      } else {
        Require(is_off, "config: this server does not support {}", Quoted(name));
      }
    }
  }

  void Hear(std::string_view bytes) {
    if (!recording_) recording_ = std::make_unique<Recording>(*model_, settings_, client_);
    recording_->Accept(decoder_.Decode(bytes));
    const std::vector<Result> results = recording_->TakeResults();
    if (results.empty()) {
      Send({{"partial", recording_->PartialText()}});
    } else {
      SendResult(WordsOf(results));
    }
  }

  void FinishRecording() {
    const std::unique_ptr<Recording> recording = std::move(recording_);
    if (!recording) {
      SendResult({});
      return;
    }
    recording->Finish();
    SendResult(WordsOf(recording->TakeResults()));
    earlier_seconds_ += recording->Seconds();
    decoder_ = PcmDecoder();
  }

  void SendResult(const std::vector<Word>& words) {
    Json result = {{"text", TextOf(words)}};
    for (const Word& word : words) {
      if (!shows_words_) break;
      result["result"].push_back({{"word", word.text},
                                  {"start", Rounded(earlier_seconds_ + word.start)},
                                  {"end", Rounded(earlier_seconds_ + word.end)},
                                  {"conf", Rounded(word.confidence)}});
    }
    Send(result);
  }

  void Send(const Json& message) { client_.WriteMessage(Serialized(message)); }

  Connection& client_;
  Service& service_;
  ServedModel* model_;
  Recording::Settings settings_;
  bool shows_words_ = true;
  PcmDecoder decoder_;
  std::unique_ptr<Recording> recording_;
  double earlier_seconds_ = 0;  // Times go on counting after a reset.
};

}  // namespace

Status ServeVosk(const Request& request, Connection& client, Service& service) {
  const Quota::Share place(service.requests);
  VoskSession session(request, client, service);
  client.AcceptWebSocket();
  return session.Run();
}

}  // namespace linnet::serve
