// The page at /, which the build copies into the program.
#pragma once

#include <string_view>

namespace linnet::serve {

std::string_view PageHtml();
std::string_view PageScript();
std::string_view CaptureScript();

}  // namespace linnet::serve
