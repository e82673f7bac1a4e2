#pragma once

#include "linnet/serve/network/network.h"
#include "linnet/serve/service.h"

namespace linnet::serve {

/// Serves a connection to the HTTP port to its end: it checks each request, and hands it to the
/// protocol that its path is for.
void ServeHttp(Connection& client, Service& service);

}  // namespace linnet::serve
