// Who may use the HTTP port.
#pragma once

#include "linnet/serve/http-message.h"

namespace linnet::serve {

/// Refuses a request that a page from another origin has made. Where there is no key, it also
/// refuses any Host but loopback's: a page can point its own name at 127.0.0.1 (DNS rebinding).
void RequireOwnOrigin(const Request& request, bool has_key);

/// Any request passes if the key is empty.
void RequireKey(const Request& request, const std::string& key);

}  // namespace linnet::serve
