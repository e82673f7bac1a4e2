// The protocol of Vosk's WebSocket server. Binary messages are 16-bit samples, and each gets one
// answer: a result, or else the partial one. Text messages are config, reset and eof.
#pragma once

#include "linnet/serve/network/network.h"
#include "linnet/serve/service.h"

namespace linnet::serve {

/// Accepts the WebSocket that the request asks for, serves it to its end, and returns how it ended.
/// It throws a Refusal only before it has accepted.
Status ServeVosk(const Request& request, Connection& client, Service& service);

}  // namespace linnet::serve
