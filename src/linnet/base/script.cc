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

// With the punctuation that may not start a line in Chinese and Japanese.
constexpr auto kCombiningBlocks = std::to_array<std::pair<char32_t, char32_t>>({
    {0x0300, 0x036f},                                      // accents
    {0x0e30, 0x0e3a}, {0x0e45, 0x0e4e},                    // Thai
    {0x0eb0, 0x0ebc}, {0x0ec8, 0x0ece},                    // Lao
    {0x0f0b, 0x0f19}, {0x0f35, 0x0f3f}, {0x0f71, 0x0fbc},  // Tibetan
    {0x102b, 0x103e}, {0x1056, 0x1059},                    // Myanmar
    {0x17b4, 0x17d3},                                      // Khmer
    {0x3001, 0x3002}, {0x3099, 0x309c}, {0x30fc, 0x30fc},  // stops, and the signs of kana
    {0xfe00, 0xfe0f},                                      // variation selectors
    {0xff01, 0xff01}, {0xff0c, 0xff0c}, {0xff1a, 0xff1f},  // full-width stops
    {0xff9e, 0xff9f},                                      // the signs of half-width katakana
});

bool IsAmong(const auto& blocks, char32_t code) {
  return std::ranges::any_of(
      blocks, [code](const auto& block) { return code >= block.first && code <= block.second; });
}

char32_t FirstCodePoint(std::string_view text) {
  const char* next = text.data();
  return Utf8::decode(next, text.data() + text.size());
}

}  // namespace

bool IsUnspaced(char32_t code) { return IsAmong(kUnspacedBlocks, code); }
bool IsCombiningMark(char32_t code) { return IsAmong(kCombiningBlocks, code); }

bool StartsUnspaced(std::string_view text) { return IsUnspaced(FirstCodePoint(text)); }

bool StartsUnspacedCharacter(std::string_view text) {
  return StartsUnspaced(text) && !IsCombiningMark(FirstCodePoint(text));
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
