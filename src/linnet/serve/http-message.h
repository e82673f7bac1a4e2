#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "linnet/serve/refusal.h"

namespace linnet::serve {

/// A request without its body.
struct Request {
  /// By its name in small letters. Empty if there is none.
  std::string Header(const std::string& name) const;
  /// The target up to its query, with the %-escapes undone.
  std::string Path() const;
  /// The value of a name in the query. Empty if there is none.
  std::string Query(std::string_view name) const;

  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  // Those that come twice are joined by commas.
  uint64_t announced_bytes = 0;                // Of the body; 0 if it comes in chunks.
  bool asks_for_websocket = false;
};

struct Response {
  std::string content_type;
  std::string body;
  Status status = Status::kOk;
  std::map<std::string, std::string> headers;
};

}  // namespace linnet::serve
