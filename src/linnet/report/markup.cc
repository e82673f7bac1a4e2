#include "linnet/report/markup.h"

#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <nlohmann/json.hpp>

namespace linnet {

std::string JsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string HtmlText(const std::string& text) {
  return boost::property_tree::xml_parser::encode_char_entities(text);
}

}  // namespace linnet
