// JSON from clients, whose faults become Errors that name the field, and JSON for them.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "linnet/serve/http-message.h"

namespace linnet::serve {

using Json = nlohmann::json;

/// Throws unless the text is an object of modest size and depth.
Json ParseObject(std::string_view text);

// A field that is absent or null gives nothing, and one of another type is an error.
std::string TextField(const Json& object, const std::string& name);
std::vector<std::string> TextsField(const Json& object, const std::string& name);
/// A whole number from 0 up, though it may be written as 16000.0 or in quotes.
std::optional<int64_t> CountField(const Json& object, const std::string& name);

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string Serialized(const Json& value);
Response JsonResponse(const Json& value);
/// To three decimals, which for a time is a millisecond.
double Rounded(double number);

}  // namespace linnet::serve
