// Wyoming, by which Home Assistant asks for speech to text and for wake words. A client sends
// transcribe or detect, and then audio-start, audio-chunks and audio-stop.
#pragma once

#include "linnet/serve/network/network.h"
#include "linnet/serve/service.h"

namespace linnet::serve {

/// Serves a connection to its end. Any error is told to the client, and ends it.
void ServeWyoming(Connection& client, Service& service);

}  // namespace linnet::serve
