// multipart/form-data (RFC 7578), in which OpenAI's clients upload.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace linnet::serve {

/// A file's name and type are dropped: nothing that a client sends names a file here.
struct FormField {
  std::string name;
  std::string_view value;  // A part of the body.
};

/// Throws unless the Content-Type is that of a form.
std::string BoundaryOf(std::string_view content_type);
/// Throws unless the form is whole.
std::vector<FormField> ParseForm(std::string_view body, const std::string& boundary);

}  // namespace linnet::serve
