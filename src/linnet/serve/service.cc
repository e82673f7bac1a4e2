#include "linnet/serve/service.h"

#include <ctime>
#include <filesystem>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/model-name.h"

namespace linnet::serve {
namespace {

/// How many uploads of the largest size are held at once.
constexpr int kLargestUploads = 4;

/// A fetched name stays as it is, and a file loses its folder and its .nnet.
std::string ShortName(const std::string& given) {
  if (ModelPath(given) != given) return given;
  const std::filesystem::path path(given);
  return path.extension() == ".nnet" ? path.stem() : path.filename();
}

}  // namespace

void ServiceOptions::Register(Options& options) {
  options.Add(
      "max-upload-mb", &max_upload_mb,
      fmt::format("Largest upload in MiB; all together may have {} times as much", kLargestUploads),
      Options::kAtLeastOne);
  options.Add("max-seconds", &max_seconds, "Longest recording", Options::kAtLeastOne);
  options.Add("max-requests", &max_requests, "Most uploads and streams that run or wait at once",
              Options::kAtLeastOne);
  options.Add("max-connections", &max_connections, "Most open connections", {1, 100'000});
  options.Add("vosk-sample-rate", &vosk_sample_rate, "Of a WebSocket whose client does not say",
              Options::kAtLeastOne);
  options.Add("wyoming-language", &wyoming_language,
              "The codes, parted by commas, that Wyoming's clients are told for a model that lists "
              "no languages");
  subtitles.Register(options);
}

Service::Service(ServiceOptions options, std::string api_key,
                 std::span<const std::string> model_names, const SearchOptions& search)
    : options(std::move(options)),
      api_key(std::move(api_key)),
      start_time(std::time(nullptr)),
      connections(this->options.max_connections, "connections"),
      requests(this->options.max_requests, "requests"),
      upload_bytes(kLargestUploads * this->options.MostUploadBytes(), "bytes of uploads") {
  for (const std::string& given : model_names) {
    Require(std::ranges::count(model_names, given) == 1, "found the model {} twice", Quoted(given));
    // Two files called final.nnet are told apart by their paths.
    const bool is_unique = std::ranges::count(model_names, ShortName(given), ShortName) == 1;
    const std::string file = ModelPath(given);
    AtPosition(given, [&] {
      models.emplace_back(is_unique ? ShortName(given) : given, file, search, metrics);
    });
  }
}

ServedModel& Service::ModelNamed(std::string_view name) {
  auto found = std::ranges::find_if(models, [&](const ServedModel& model) {
    return name == model.Name() || name == model.Name() + ".nnet";
  });
  if (found != models.end()) return *found;
  found = std::ranges::find_if(models, &ServedModel::Transcribes);
  ServedModel& first = found != models.end() ? *found : models.front();
  const bool had_a_choice = std::ranges::count_if(models, &ServedModel::Transcribes) > 1;
  if (had_a_choice && !name.empty() && !has_warned_of_name.test_and_set())
    LINNET_WARN(
        "A client named a model that is not served. It gets {}, as will any other that does",
        first.Name());
  return first;
}

}  // namespace linnet::serve
