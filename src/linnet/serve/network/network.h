// Sockets, HTTP's framing and WebSocket's. Only network.cc includes Beast and Asio, which are slow
// to compile. Each connection has a thread, so that a protocol is plain code that reads and writes.
#pragma once

#include <functional>
#include <vector>

#include "linnet/serve/http-message.h"

namespace linnet::serve {

/// One client. Any call may throw ClientLeft. A read throws a Refusal if the client is too slow, or
/// if the server has been stopping for `grace_seconds`; the connection can then still write.
class Connection {
 public:
  /// For a read between requests. It lets in one that was sent just as the signal came.
  static constexpr double kIdleGraceSeconds = 0.2;
  static constexpr size_t kMostMessageBytes = 4 << 20;

  struct Message {
    std::string bytes;
    bool is_text = false;
  };

  virtual ~Connection() = default;

  /// Whether the client has closed its end, even if not all that it sent has been read.
  virtual bool HasLeft() = 0;

  // Plain TCP.

  /// Allows the client its idle time anew, for the reads of one message.
  virtual void ExpectMessage(double grace_seconds) = 0;
  /// At least one byte.
  virtual std::string ReadSome() = 0;
  virtual void Write(std::string_view bytes) = 0;

  // HTTP.

  /// False if none begins in the idle time, or the server is stopping.
  virtual bool AwaitRequest() = 0;
  virtual Request ReadHead() = 0;
  /// Appends a piece of the body. False at its end.
  virtual bool ReadBody(std::string& body) = 0;
  /// Returns whether another request may follow.
  virtual bool Respond(const Response& response) = 0;

  // WebSocket, in place of a response.

  virtual void AcceptWebSocket() = 0;
  virtual Message ReadMessage() = 0;
  virtual void WriteMessage(std::string_view text) = 0;
  virtual void CloseWebSocket(uint16_t code) = 0;
};

struct Listener {
  std::string host;
  int port = 0;  // 0 for any that is free.
  std::string scheme;
  /// It is called on the connection's own thread.
  std::function<void(Connection&)> serve;
};

/// Throws unless the host is localhost or an IP address.
bool IsLoopback(const std::string& host);

/// Serves until SIGTERM or SIGINT, and then until the last connection has ended. Beyond
/// `most_threads`, a new connection is closed without a word.
void Listen(const std::vector<Listener>& listeners, int most_threads, double idle_seconds);

}  // namespace linnet::serve
