#pragma once

#include <atomic>
#include <list>

#include "linnet/app/transcribe/subtitles.h"
#include "linnet/serve/quota.h"
#include "linnet/serve/served-model.h"

namespace linnet::serve {

struct ServiceOptions {
  int max_upload_mb = 200;
  float max_seconds = 4 * 3600;
  int max_requests = 256;
  int max_connections = 512;
  int vosk_sample_rate = 8000;  // As in Vosk's own server.
  std::string wyoming_language = "en";
  SubtitleOptions subtitles;

  void Register(Options& options);
  int64_t MostUploadBytes() const { return int64_t{max_upload_mb} << 20; }
};

/// What all connections share, whatever their protocol.
struct Service {
  /// The models go by their paths or fetched names.
  Service(ServiceOptions options, std::string api_key, std::span<const std::string> model_names,
          const SearchOptions& search);

  /// A name that is unknown, such as whisper-1, gets the first model that is not for wake words.
  ServedModel& ModelNamed(std::string_view name);

  const ServiceOptions options;
  const std::string api_key;  // Empty if there is none.
  const int64_t start_time;   // In seconds since 1970.
  Quota connections;
  Quota requests;
  Quota upload_bytes;
  Metrics metrics;
  std::list<ServedModel> models;
  std::atomic_flag has_warned_of_name;
};

}  // namespace linnet::serve
