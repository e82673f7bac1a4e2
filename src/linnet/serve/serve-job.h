#pragma once

#include "linnet/serve/service.h"

namespace linnet::serve {

/// nnet-serve: transcription over HTTP, WebSocket and Wyoming.
struct ServeJob {
  std::string host = "127.0.0.1";
  int port = 8000;
  std::string api_key_file;
  std::string wyoming_host = "127.0.0.1";
  int wyoming_port = -1;
  float idle_seconds = 120;
  ServiceOptions service;
  SearchOptions search;

  void Register(Options& options);
  /// Returns after SIGTERM or SIGINT, once what was under way is done.
  void Run(const Options& given, std::span<const std::string> models);
};

}  // namespace linnet::serve
