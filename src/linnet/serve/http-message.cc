#include "linnet/serve/http-message.h"

#include <charconv>

#include "linnet/base/text.h"

namespace linnet::serve {
namespace {

/// A % that no two hexadecimal digits follow stands for itself.
std::string Unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view digits = text.substr(1, 2);
    const char* end = digits.data() + digits.size();
    uint8_t byte = 0;
    const bool is_escape = text[0] == '%' && digits.size() == 2 &&
                           std::from_chars(&digits.front(), end, byte, 16).ptr == end;
    plain += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return plain;
}

}  // namespace

std::string Request::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::string Request::Path() const { return Unescaped(target.substr(0, target.find('?'))); }

std::string Request::Query(std::string_view name) const {
  const size_t mark = target.find('?');
  if (mark == std::string::npos) return "";
  const std::string start = std::string(name) + "=";
  for (const std::string& pair : Split(target.substr(mark + 1), "&")) {
    if (pair.starts_with(start)) return Unescaped(pair.substr(start.size()));
  }
  return "";
}

}  // namespace linnet::serve
