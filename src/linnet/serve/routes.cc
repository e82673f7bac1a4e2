#include "linnet/serve/routes.h"

#include "linnet/base/text.h"
#include "linnet/serve/access.h"
#include "linnet/serve/json.h"
#include "linnet/serve/openai-formats.h"
#include "linnet/serve/openai.h"
#include "linnet/serve/page/page-files.h"
#include "linnet/serve/vosk.h"

namespace linnet::serve {
namespace {

/// What anyone may have without a key.
std::optional<Response> PublicResponse(const std::string& path) {
  constexpr const char* kScript = "text/javascript; charset=utf-8";
  if (path == "/health") return JsonResponse({{"status", "ok"}});
  if (path == "/") return Response{"text/html; charset=utf-8", std::string(PageHtml())};
  if (path == "/page.js") return Response{kScript, std::string(PageScript())};
  if (path == "/capture.js") return Response{kScript, std::string(CaptureScript())};
  return std::nullopt;
}

Response MetricsResponse(const Service& service) {
  return {"text/plain; version=0.0.4; charset=utf-8",
          service.metrics.Text(
              {service.connections.Used(), service.requests.Used(), service.upload_bytes.Used()})};
}

/// Browsers are told not to keep an answer, guess its type, or let another site embed it.
Response ForBrowsers(Response response) {
  response.headers.insert(
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; frame-ancestors 'none'"}});
  return response;
}

/// One request and its answer.
class Exchange {
 public:
  Exchange(Connection& client, Service& service) : client_(client), service_(service) {}

  /// Returns whether another may follow.
  bool Run() {
    const Status outcome = StatusOf([this] {
      if (const std::optional<Refusal> refusal = RefusalOf([this] { Route(); }))
        response_ = ErrorResponse(*refusal);
    });
    if (outcome != Status::kOk) status_ = outcome;
    service_.metrics.CountRequest(protocol_, response_ ? response_->status : status_);
    return response_ && client_.Respond(ForBrowsers(*response_));
  }

 private:
  void Route() {
    request_ = client_.ReadHead();
    const std::string path = request_.Path();
    if (path.starts_with("/v1/")) protocol_ = "openai";
    if (request_.asks_for_websocket) protocol_ = "vosk";
    RequireOwnOrigin(request_, /*has_key=*/!service_.api_key.empty());
    if (!request_.asks_for_websocket && IsGet()) response_ = PublicResponse(path);
    if (response_) return;
    RequireKey(request_, service_.api_key);
    if (!request_.asks_for_websocket) {
      response_ = Answer(path);
    } else if (path.starts_with("/v1/")) {
      throw Refusal(Status::kNotFound, "this server does not support OpenAI's Realtime API");
    } else {
      status_ = ServeVosk(request_, client_, service_);
    }
  }

  Response Answer(const std::string& path) {
    constexpr std::string_view kModelPath = "/v1/models/";
    const bool translates = path == "/v1/audio/translations";
    if (translates || path == "/v1/audio/transcriptions") {
      if (request_.method == "POST") return AnswerUpload(request_, translates, client_, service_);
      Response response = ErrorResponse(Refusal(Status::kWrongMethod, "{} takes only POST", path));
      response.headers["Allow"] = "POST";
      return response;
    }
    if (IsGet() && path == "/metrics") return MetricsResponse(service_);
    if (IsGet() && path == "/v1/models") return ListModels(service_);
    if (IsGet() && path.starts_with(kModelPath))
      return DescribeModel(path.substr(kModelPath.size()), service_);
    throw Refusal(Status::kNotFound, "this server does not support {}",
                  Quoted(request_.method + " " + path));
  }

  bool IsGet() const { return request_.method == "GET" || request_.method == "HEAD"; }

  Connection& client_;
  Service& service_;
  Request request_;
  std::string_view protocol_ = "http";
  std::optional<Response> response_;
  Status status_ = Status::kOk;  // Where there is no response.
};

}  // namespace

void ServeHttp(Connection& client, Service& service) {
  std::optional<Quota::Share> place;
  if (const auto refusal = RefusalOf([&] { place.emplace(service.connections); })) {
    service.metrics.CountRequest("http", refusal->status);
    client.Respond(ForBrowsers(ErrorResponse(*refusal)));
    return;
  }
  while (client.AwaitRequest() && Exchange(client, service).Run()) {
  }
}

}  // namespace linnet::serve
