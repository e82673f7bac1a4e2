// Users' text, made safe for what it is put into.
#pragma once

#include <string>

namespace linnet {

/// In quotes. Bytes that are not UTF-8 become replacement characters.
std::string JsonString(const std::string& text);
std::string HtmlText(const std::string& text);

}  // namespace linnet
