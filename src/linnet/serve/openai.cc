#include "linnet/serve/openai.h"

#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/clock.h"
#include "linnet/base/text.h"
#include "linnet/serve/form.h"
#include "linnet/serve/json.h"
#include "linnet/serve/openai-formats.h"
#include "linnet/serve/recording.h"

namespace linnet::serve {
namespace {

/// What a form asks for.
struct Upload {
  std::optional<std::string_view> file;
  std::string model;
  Choices choices;
  ResponseFormat format;
};

/// Errors in the work become refusals that name the field.
void AboutField(const std::string& name, FunctionRef<void()> work) {
  if (std::optional<Refusal> refusal = RefusalOf(work)) {
    refusal->AddContext(Quoted(name));
    throw refusal->About(name);
  }
}

void RequireOneOf(const std::string& value, const std::vector<std::string>& known) {
  Require(std::ranges::count(known, value) > 0, "found {}, but this server supports only {}",
          Quoted(value), Join(known, ", "));
}

void SetOption(const std::string& name, const std::string& value, Upload& upload) {
  if (name == "model") {
    upload.model = value;
  } else if (name == "language") {
    upload.choices.language = value == "auto" ? "" : WithoutRegion(value);
  } else if (name == "prompt") {
    upload.choices.prompt = value;
  } else if (name == "response_format") {
    RequireOneOf(value, ResponseFormat::Names());
    upload.format.name = value;
  } else if (name == "timestamp_granularities") {
    RequireOneOf(value, {"word", "segment"});
    bool& is_wanted = value == "word" ? upload.format.wants_words : upload.format.wants_segments;
    is_wanted = true;
  } else if (name == "temperature") {
    Require(ParseNumber<double>(value) == 0.0, "found {}, but this server does not sample; give 0",
            Quoted(value));
  } else if (name == "stream") {
    Require(ParseBool(value) == false, "this server streams only over its WebSocket");
  } else if (name == "chunking_strategy") {
    RequireOneOf(value, {"auto"});
  } else {
    throw Error("this server does not support that field");
  }
}

Upload UploadOf(const std::vector<FormField>& fields) {
  constexpr size_t kMostOptionBytes = 4096;
  Upload upload;
  for (const FormField& field : fields) {
    // A list comes as name[], once for each value.
    const std::string name = field.name.substr(0, field.name.find('['));
    AboutField(name, [&] {
      if (name == "file") {
        Require(!upload.file, "found two files, expected one in each request");
        upload.file = field.value;
        return;
      }
      Require(field.value.size() <= kMostOptionBytes, "found {} bytes, expected at most {}",
              field.value.size(), kMostOptionBytes);
      // Many clients send what their user has left blank.
      if (!Trim(field.value).empty()) SetOption(name, std::string(field.value), upload);
    });
  }
  AboutField("timestamp_granularities", [&] {
    Require(!upload.format.wants_words || upload.format.name == "verbose_json",
            "the times of words need response_format=verbose_json");
  });
  return upload;
}

std::string ReadWholeBody(const Request& request, Connection& client, const ServiceOptions& options,
                          Quota::Share& held_bytes) {
  const auto require_within_limit = [&](uint64_t bytes) {
    if (std::cmp_greater(bytes, options.MostUploadBytes())) {
      throw Refusal(Status::kTooLarge, "found an upload of over {} MiB, the server's limit",
                    options.max_upload_mb);
    }
  };
  require_within_limit(request.announced_bytes);
  // Memory follows the bytes that arrive, not those that are announced.
  std::string body;
  while (client.ReadBody(body)) {
    require_within_limit(body.size());
    held_bytes.GrowTo(std::ssize(body));
  }
  return body;
}

/// The samples are never all in memory: a small file may hold hours of them.
void DecodeAudio(std::string_view file, FunctionRef<void(std::span<const float>, int rate)> take) {
  Input input(std::string(file), "an upload");
  AudioReader reader(input);
  ChannelMixer mixer(-1, input.Name());
  take({}, reader.Rate());  // Also for a file without samples.
  while (const Audio* block = reader.Next()) take(mixer.Pick(*block), reader.Rate());
}

Transcript Transcribe(const Upload& upload, Connection& client, Service& service) {
  ServedModel& model = service.ModelNamed(upload.model);
  model.PlanFor(upload.choices);  // A bad choice is not the file's fault.
  std::unique_ptr<Recording> recording;
  AboutField("file", [&] {
    Require(upload.file.has_value(), "the form lacks this field, which holds the audio");
    DecodeAudio(upload.file.value_or(""), [&](std::span<const float> samples, int rate) {
      const Recording::Settings settings{
          .rate = rate, .max_seconds = service.options.max_seconds, .choices = upload.choices};
      if (!recording) recording = std::make_unique<Recording>(model, settings, client);
      recording->Preview(samples);
    });
  });
  DecodeAudio(upload.file.value_or(""),
              [&](std::span<const float> samples, int /*rate*/) { recording->Accept(samples); });
  recording->Finish();
  return {recording->TakeResults(), recording->Seconds(), recording->Language(),
          upload.choices.translate};
}

Json ModelObject(const ServedModel& model, const Service& service) {
  return {{"id", model.Name()},
          {"object", "model"},
          {"created", service.start_time},
          {"owned_by", "linnet"}};
}

}  // namespace

Response AnswerUpload(const Request& request, bool translates, Connection& client,
                      Service& service) {
  const double start = WallSeconds();
  const std::string boundary = BoundaryOf(request.Header("content-type"));
  const Quota::Share place(service.requests);
  Quota::Share held_bytes(service.upload_bytes, 0);
  const std::string body = ReadWholeBody(request, client, service.options, held_bytes);
  Upload upload = UploadOf(ParseForm(body, boundary));
  upload.choices.translate = translates;
  const Transcript transcript = Transcribe(upload, client, service);
  service.metrics.CountUpload(WallSeconds() - start);
  return TranscriptResponse(transcript, upload.format, service.options.subtitles);
}

Response ListModels(const Service& service) {
  Json list = Json::array();
  for (const ServedModel& model : service.models) list.push_back(ModelObject(model, service));
  return JsonResponse({{"object", "list"}, {"data", list}});
}

Response DescribeModel(std::string_view name, Service& service) {
  return JsonResponse(ModelObject(service.ModelNamed(name), service));
}

}  // namespace linnet::serve
