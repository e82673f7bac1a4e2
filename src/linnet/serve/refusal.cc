#include "linnet/serve/refusal.h"

#include "linnet/base/log.h"

namespace linnet::serve {

std::string_view Refusal::Code() const {
  switch (status) {
    case Status::kUnauthorized: return "invalid_api_key";
    case Status::kForbidden: return "forbidden";
    case Status::kNotFound: return "not_found";
    case Status::kWrongMethod: return "method_not_allowed";
    case Status::kTimeout: return "timeout";
    case Status::kTooLarge: return "too_large";
    case Status::kBusy: return "rate_limit_exceeded";
    case Status::kFailure: return "server_error";
    case Status::kStopping: return "server_stopping";
    default: return "invalid_value";
  }
}

std::optional<Refusal> RefusalOf(FunctionRef<void()> work) {
  try {
    work();
    return std::nullopt;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    return Refusal(Status::kBadRequest, "{}", error.what());
  } catch (const std::exception& error) {
    LINNET_WARN("A request has failed: {}", error.what());
    return Refusal(Status::kFailure, "the server has failed; its log says why");
  }
}

Status StatusOf(FunctionRef<void()> work) {
  try {
    const std::optional<Refusal> refusal = RefusalOf(work);
    return refusal ? refusal->status : Status::kOk;
  } catch (const ClientLeft&) {
    return Status::kClientLeft;
  }
}

}  // namespace linnet::serve
