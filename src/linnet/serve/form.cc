#include "linnet/serve/form.h"

#include <cstring>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet::serve {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

/// The parts of a header between its semicolons, without the quotes that may hide some.
std::vector<std::string> HeaderParts(std::string_view header) {
  std::vector<std::string> parts(1);
  bool in_quotes = false;
  for (size_t index = 0; index < header.size(); ++index) {
    const char character = header[index];
    if (in_quotes && header.substr(index).starts_with("\\\"")) {
      parts.back() += header[++index];
    } else if (character == '"') {
      in_quotes = !in_quotes;
    } else if (character == ';' && !in_quotes) {
      parts.emplace_back();
    } else {
      parts.back() += character;
    }
  }
  return parts;
}

/// Of a header such as `form-data; name="file"`. Empty if it has none of that name.
std::string ParameterOf(std::string_view header, const std::string& name) {
  for (const std::string& part : HeaderParts(header)) {
    const std::string_view pair = Trim(part);
    if (ToLower(pair).starts_with(name + "=")) return std::string(pair.substr(name.size() + 1));
  }
  return "";
}

FormField FieldOf(std::string_view part) {
  constexpr size_t kMostHeaderBytes = 8192;
  constexpr std::string_view kEmptyLine = "\r\n\r\n";
  const size_t end = part.substr(0, kMostHeaderBytes).find(kEmptyLine);
  Require(end != std::string_view::npos, "found a part of the form whose headers do not end");
  for (const std::string& line : Split(part.substr(0, end), kLineEnd)) {
    if (!ToLower(line).starts_with("content-disposition:")) continue;
    const std::string name = ParameterOf(line, "name");
    if (!name.empty()) return {name, part.substr(end + kEmptyLine.size())};
  }
  throw Error("found a part of the form without a name");
}

/// Unlike string_view's find, memmem takes linear time whatever the body holds.
size_t FindDelimiter(std::string_view text, const std::string& delimiter) {
  const void* found =
      text.empty() ? nullptr : memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
  Require(found != nullptr, "the form ends before its last boundary");
  return static_cast<const char*>(found) - text.data();
}

}  // namespace

std::string BoundaryOf(std::string_view content_type) {
  std::string boundary = ParameterOf(content_type, "boundary");
  Require(ToLower(content_type).starts_with("multipart/form-data") && !boundary.empty(),
          "found the Content-Type {}, expected multipart/form-data with a boundary",
          Quoted(content_type));
  return boundary;
}

std::vector<FormField> ParseForm(std::string_view body, const std::string& boundary) {
  constexpr size_t kMostFields = 100;
  const std::string opening = "--" + boundary;
  const std::string delimiter = std::string(kLineEnd) + opening;
  // Text before the first boundary is allowed, and means nothing.
  body.remove_prefix(body.starts_with(opening) ? opening.size()
                                               : FindDelimiter(body, delimiter) + delimiter.size());
  std::vector<FormField> fields;
  while (!body.starts_with("--")) {
    Require(fields.size() < kMostFields, "found a form of over {} fields", kMostFields);
    const size_t end = FindDelimiter(body, delimiter);
    fields.push_back(FieldOf(body.substr(0, end)));
    body.remove_prefix(end + delimiter.size());
  }
  return fields;
}

}  // namespace linnet::serve
