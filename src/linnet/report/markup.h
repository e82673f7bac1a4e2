// Users' text, made safe for what it is put into.
#pragma once

#include <string>

namespace linnet {

/// In quotes. Bytes that are not UTF-8 become replacement characters.
std::string JsonString(const std::string& text);
std::string HtmlText(const std::string& text);
/// A page that loads and runs nothing. The title is text, and the body HTML.
std::string HtmlPage(const std::string& title, const std::string& body);

}  // namespace linnet
