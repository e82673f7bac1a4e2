#include "linnet/base/script.h"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

namespace linnet {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr std::array<std::pair<char32_t, char32_t>, 10> kUnspacedBlocks = {{
    {0x0e00, 0x109f},    // Thai, Lao, Tibetan, Myanmar
    {0x1780, 0x17ff},    // Khmer
    {0x2e80, 0x312f},    // radicals, CJK punctuation, kana, Bopomofo
    {0x31f0, 0x31ff},    // small katakana
    {0x3400, 0x9fff},    // Han
    {0xf900, 0xfaff},    // Han, for compatibility
    {0xff01, 0xff0f},    // full-width punctuation
    {0xff1a, 0xff1f},    // the same
    {0xff61, 0xff9f},    // half-width katakana
    {0x20000, 0x3ffff},  // rare Han
}};

}  // namespace

bool IsUnspaced(char32_t code) {
  return std::ranges::any_of(kUnspacedBlocks, [code](const auto& block) {
    return code >= block.first && code <= block.second;
  });
}

bool StartsUnspaced(std::string_view text) {
  const char* next = text.data();
  return IsUnspaced(Utf8::decode(next, text.data() + text.size()));
}

bool EndsUnspaced(std::string_view text) {
  if (text.empty()) return false;
  size_t last = text.size() - 1;
  while (last > 0 && Utf8::is_trail(text[last])) --last;
  return StartsUnspaced(text.substr(last));
}

size_t TagSize(std::string_view text) {
  if (!text.starts_with('<') && !text.starts_with('[')) return 0;
  const size_t end = text.find_first_of("<>[] \t", 1);
  const char closing = text[0] == '<' ? '>' : ']';
  return end != std::string_view::npos && end > 1 && text[end] == closing ? end + 1 : 0;
}

}  // namespace linnet
