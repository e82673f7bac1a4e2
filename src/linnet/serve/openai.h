// OpenAI's audio endpoints and its list of models.
#pragma once

#include "linnet/serve/network/network.h"
#include "linnet/serve/service.h"

namespace linnet::serve {

/// /v1/audio/transcriptions and /v1/audio/translations. It reads the request's body.
Response AnswerUpload(const Request& request, bool translates, Connection& client,
                      Service& service);
/// /v1/models
Response ListModels(const Service& service);
/// /v1/models/NAME: the model that this name gets.
Response DescribeModel(std::string_view name, Service& service);

}  // namespace linnet::serve
