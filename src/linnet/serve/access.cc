#include "linnet/serve/access.h"

#include "linnet/base/text.h"
#include "linnet/serve/network/network.h"

namespace linnet::serve {
namespace {

/// A Host header may have a port, and has brackets around an IPv6 address.
bool NamesLoopback(const std::string& host) {
  const std::string name =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  try {
    return IsLoopback(name);
  } catch (const Error&) {
    return false;
  }
}

/// The time that it takes does not tell how much of a guess was right.
bool IsSameSecret(std::string_view guess, std::string_view secret) {
  size_t difference = guess.size() ^ secret.size();
  for (size_t index = 0; index < guess.size(); ++index)
    difference |= static_cast<uint8_t>(guess[index] ^ secret[index % secret.size()]);
  return difference == 0;
}

std::string KeyOf(const Request& request) {
  const std::vector<std::string> words = Split(request.Header("authorization"));
  if (words.size() == 2 && EqualsIgnoringCase(words[0], "Bearer")) return words[1];
  // Browsers and most of Vosk's clients cannot give a WebSocket a header.
  return request.asks_for_websocket ? request.Query("key") : "";
}

}  // namespace

void RequireOwnOrigin(const Request& request, bool has_key) {
  const std::string host = ToLower(request.Header("host"));
  if (!has_key && !NamesLoopback(host)) {
    throw Refusal(Status::kForbidden,
                  "found the Host {}, expected localhost or a loopback address; a server with an "
                  "API key takes any",
                  Quoted(host));
  }
  const std::string origin = ToLower(request.Header("origin"));
  if (!origin.empty() && origin != "http://" + host && origin != "https://" + host) {
    throw Refusal(Status::kForbidden, "found a request from a page of {}, which is another origin",
                  Quoted(origin));
  }
}

void RequireKey(const Request& request, const std::string& key) {
  if (key.empty() || IsSameSecret(KeyOf(request), key)) return;
  throw Refusal(Status::kUnauthorized,
                "found no API key or a wrong one, expected the header Authorization: Bearer KEY");
}

}  // namespace linnet::serve
