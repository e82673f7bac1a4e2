#include "linnet/serve/serve-job.h"

#include <cstdlib>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/serve/memory-trimmer.h"
#include "linnet/serve/routes.h"
#include "linnet/serve/wyoming.h"

namespace linnet::serve {
namespace {

constexpr const char* kKeyVariable = "LINNET_API_KEY";

/// No option holds the key itself, because every user of a machine can read a command line.
std::string ReadApiKey(const std::string& file) {
  constexpr size_t kLongestKey = 1024;
  const char* variable = std::getenv(kKeyVariable);
  if (file.empty() && variable == nullptr) return "";
  const std::string text = file.empty() ? variable : Input(file).ReadUpTo(kLongestKey + 1);
  const std::vector<std::string> words = Split(text);
  // An empty one is more likely a mistake than a wish to let everyone in.
  Require(words.size() == 1 && text.size() <= kLongestKey && IsText(words[0]),
          "{}: expected an API key, which is one word of at most {} bytes",
          file.empty() ? kKeyVariable : file, kLongestKey);
  return words[0];
}

}  // namespace

void ServeJob::Register(Options& options) {
  constexpr int kLastPort = 65535;
  options.Add("host", &host, "Address for HTTP and WebSocket; any but loopback needs an API key");
  options.Add("port", &port, "Their port; 0 is any that is free", {0, kLastPort});
  options.Add("api-key-file", &api_key_file,
              fmt::format("File with the key that clients must give; {} may hold it instead",
                          kKeyVariable));
  options.Add("wyoming-port", &wyoming_port, "Port for Wyoming, such as 10300; -1 is none",
              {-1, kLastPort});
  options.Add("wyoming-host", &wyoming_host,
              "Its address; Wyoming has no key, so whoever can reach it may use it");
  options.Add("idle-seconds", &idle_seconds, "How long a client may send nothing", {0.1, 86400});
  service.Register(options);
  search.Register(options);
}

void ServeJob::Run(const Options& given, std::span<const std::string> models) {
  // Threads beyond the limit on connections, to tell their clients of it.
  constexpr int kRefusingThreads = 128;
  const std::string key = ReadApiKey(api_key_file);
  Require(WithContext("--host", [&] { return IsLoopback(host); }) || !key.empty(),
          "--host={} lets other machines in, so it needs an API key in --api-key-file or {}", host,
          kKeyVariable);
  Require(wyoming_port >= 0 || !given.WasGiven("wyoming-host"),
          "--wyoming-host needs --wyoming-port");
  if (!WithContext("--wyoming-host", [&] { return IsLoopback(wyoming_host); }))
    LINNET_WARN("Wyoming has no key: whoever can reach {} may use the models", wyoming_host);
  Require(search.beam.nbest == 1, "found --nbest, but the protocols give one transcript");
  search.Complete(given);

  Service shared(service, key, models, search);
  [[maybe_unused]] const MemoryTrimmer trimmer;
  std::vector<Listener> listeners = {
      {host, port, "http", [&](Connection& client) { ServeHttp(client, shared); }}};
  if (wyoming_port >= 0) {
    listeners.push_back({wyoming_host, wyoming_port, "tcp",
                         [&](Connection& client) { ServeWyoming(client, shared); }});
  }
  Listen(listeners, service.max_connections + kRefusingThreads, idle_seconds);
}

}  // namespace linnet::serve
