#include "linnet/report/markup.h"

#include <fmt/core.h>

#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <nlohmann/json.hpp>

namespace linnet {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; max-width: 62em; margin: 2em auto; padding: 0 1em }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22em, 100%), 1fr)); gap: 1em 2em }
figure { margin: 0 } figcaption { font-weight: 600 } figure p { margin: 0; font-size: 13px }
figure span { white-space: nowrap; margin-right: .7em } svg { display: block; width: 100%; margin: .4em 0; font-size: 12px }
table { border-collapse: collapse; width: 100% } h1, td { overflow-wrap: anywhere } td:first-child { min-width: 11em }
th, td { text-align: left; vertical-align: top; padding: .3em .6em; border-bottom: 1px solid #ddd }
del { color: #b3304f } ins { color: #1a8a4a } pre { white-space: pre-wrap; font-weight: 600 }
)";

}  // namespace

std::string JsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string HtmlText(const std::string& text) {
  return boost::property_tree::xml_parser::encode_char_entities(text);
}

std::string HtmlPage(const std::string& title, const std::string& body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style>
<h1>{0}</h1>{2}</html>
)",
                     HtmlText(title), kStyle, body);
}

}  // namespace linnet
