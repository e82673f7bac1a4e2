// The two ways in which a request ends without its answer.
#pragma once

#include <cstdint>
#include <optional>

#include "linnet/base/error.h"
#include "linnet/base/function-ref.h"

namespace linnet::serve {

/// HTTP's, which the other protocols and the metrics use too.
enum class Status : uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kWrongMethod = 405,
  kTimeout = 408,
  kTooLarge = 413,
  kBusy = 429,
  kClientLeft = 499,  // Never sent.
  kFailure = 500,
  kStopping = 503
};

/// What a client is told in place of an answer. Each protocol has its own form for it.
class Refusal : public Error {
 public:
  template <typename... Args>
  Refusal(Status status, fmt::format_string<Args...> format, const Args&... args)
      : Error(format, args...), status(status) {}

  /// Names the field of the request that is at fault.
  Refusal About(std::string_view name) const {
    Refusal refusal = *this;
    refusal.field = name;
    return refusal;
  }
  /// A word for the status, for programs to read.
  std::string_view Code() const;

  Status status;
  std::string field;
};

/// Thrown where nobody is left to be told anything.
struct ClientLeft {};

/// Runs the work, and returns why it failed, if it did. A plain Error is the request's fault.
/// ClientLeft passes through.
std::optional<Refusal> RefusalOf(FunctionRef<void()> work);
/// The same, where only the outcome matters. Nothing passes through.
Status StatusOf(FunctionRef<void()> work);

}  // namespace linnet::serve
