// Wyoming's framing. An event is a line of JSON with its type and two lengths, then that many bytes
// of further JSON data, and then that many of payload.
#pragma once

#include "linnet/serve/json.h"

namespace linnet::serve {

struct Event {
  std::string type;
  Json data = Json::object();
  std::string payload;
};

/// Cuts a stream of bytes into events.
class EventReader {
 public:
  static constexpr size_t kMostLineBytes = 1 << 20;
  static constexpr int64_t kMostPartBytes = 4 << 20;

  /// The source gives the next bytes, at least one, or throws.
  explicit EventReader(std::function<std::string()> source) : source_(std::move(source)) {}

  /// After an error, it cannot go on.
  Event Next();

 private:
  std::string TakeLine();
  std::string TakePart(const Json& header, const std::string& length_name);
  std::string Take(size_t count);

  std::function<std::string()> source_;
  std::string buffer_;
};

/// An event without a payload.
std::string EventBytes(const std::string& type, const Json& data = Json::object());

}  // namespace linnet::serve
