#include "linnet/serve/json.h"

#include <cmath>

#include "linnet/base/text.h"

namespace linnet::serve {
namespace {

Error WrongField(const std::string& name, const Json& value, std::string_view expected) {
  return Error("{}: {}", name, Mismatch(Serialized(value), expected));
}

}  // namespace

Json ParseObject(std::string_view text) {
  // Copying and printing recurse, so a deep value could overflow the stack.
  static constexpr int kDeepest = 32;
  // With a callback, the parser's time grows with the square of a list of objects.
  static constexpr int kMostTokens = 20'000;
  int tokens = 0;
  const auto check_limits = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    ++tokens;
    Require(tokens <= kMostTokens, "found JSON of over {} tokens", kMostTokens);
    Require(depth <= kDeepest, "found JSON that is nested over {} deep", kDeepest);
    return true;
  };
  Json object = Json::parse(text, check_limits, /*allow_exceptions=*/false);
  Require(object.is_object(), "found {}, expected a JSON object", Quoted(text));
  return object;
}

std::string TextField(const Json& object, const std::string& name) {
  const Json value = object.value(name, Json());
  if (value.is_null()) return "";
  if (!value.is_string()) throw WrongField(name, value, "a string");
  return value.get<std::string>();
}

std::vector<std::string> TextsField(const Json& object, const std::string& name) {
  const Json value = object.value(name, Json());
  if (value.is_null()) return {};
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string))
    throw WrongField(name, value, "a list of strings");
  return value.get<std::vector<std::string>>();
}

std::optional<int64_t> CountField(const Json& object, const std::string& name) {
  constexpr double kLargestExact = 1LL << 53;
  const Json value = object.value(name, Json());
  if (value.is_null()) return std::nullopt;
  const std::string digits = value.is_string() ? value.get<std::string>() : Serialized(value);
  const double number = ParseNumber<double>(digits).value_or(-1);
  if (!(number >= 0 && number <= kLargestExact) || number != std::floor(number))
    throw WrongField(name, value, "a whole number that is not negative");
  return static_cast<int64_t>(number);
}

std::string Serialized(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Response JsonResponse(const Json& value) { return {"application/json", Serialized(value) + "\n"}; }

double Rounded(double number) { return std::round(1000 * number) / 1000; }

}  // namespace linnet::serve
