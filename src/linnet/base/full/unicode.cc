#include "linnet/base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <memory>

#include "linnet/base/script.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

using boost::locale::conv::utf_to_utf;

std::u32string CodePoints(std::string_view text) {
  return utf_to_utf<char32_t>(text.data(), text.data() + text.size());
}

utf8proc_category_t CategoryOf(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// Words with one space between them, as most text is.
bool IsNormalAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }) &&
         !text.starts_with(' ') && !text.ends_with(' ') &&
         text.find("  ") == std::string_view::npos;
}

std::string InForm(std::string_view text, utf8proc_option_t form) {
  if (IsAscii(text)) return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                             std::ssize(text), &bytes, form);
  const std::unique_ptr<void, decltype(&std::free)> owner(bytes, std::free);
  if (size < 0) return std::string(text);  // A binary model's symbols may be any bytes.
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)};
}

bool IsSeparator(char32_t code) {
  constexpr char32_t kNextLine = 0x85;
  const utf8proc_category_t category = CategoryOf(code);
  return code == kNextLine ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/// The joiners U+200C and U+200D are not among them: they change the shapes of letters.
bool IsInvisible(char32_t code) {
  return std::u32string_view(U"\u00ad\u200b\u200e\u200f\u2060\ufeff").find(code) !=
         std::u32string_view::npos;
}

bool IsPunctuation(char32_t code) {
  const utf8proc_category_t category = CategoryOf(code);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/// Of a word that is no tag.
std::string WithoutPunctuation(std::string_view word) {
  const std::u32string codes = CodePoints(word);
  std::u32string kept;
  for (size_t index = 0; index < codes.size(); ++index) {
    const char32_t code = codes[index];
    const bool inside = index > 0 && index + 1 < codes.size() && !IsPunctuation(codes[index - 1]) &&
                        !IsPunctuation(codes[index + 1]);
    if (!IsPunctuation(code)) {
      kept += code;
    } else if (inside && (code == U'\'' || code == U'\u2019')) {
      kept += U'\'';
    } else if (kept.empty() || !IsUnspaced(kept.back())) {
      kept += U' ';
    }
  }
  return utf_to_utf<char>(kept);
}

}  // namespace

std::string NormalizeText(std::string_view text) {
  if (IsNormalAscii(text)) return std::string(text);
  RequireText(text);
  if (IsAscii(text)) return Join(Split(text), " ");
  std::u32string codes = CodePoints(text);
  std::erase_if(codes, IsInvisible);
  std::ranges::replace_if(codes, IsSeparator, U' ');
  return InForm(Join(Split(utf_to_utf<char>(codes)), " "), UTF8PROC_COMPOSE);
}

CharacterKind KindOfCharacter(char32_t code) {
  const char family = utf8proc_category_string(static_cast<utf8proc_int32_t>(code))[0];
  if (family == 'L') return CharacterKind::kLetter;
  return family == 'N' ? CharacterKind::kNumber : CharacterKind::kOther;
}

std::string Decompose(std::string_view text) { return InForm(text, UTF8PROC_DECOMPOSE); }

int DisplayWidth(std::string_view text) {
  int width = 0;
  for (const char32_t code : CodePoints(text))
    width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
  return width;
}

std::string DropPunctuation(std::string_view text) {
  std::vector<std::string> words = Split(text);
  for (std::string& word : words) {
    const size_t tag = TagSize(word);
    word = word.substr(0, tag) + WithoutPunctuation(std::string_view(word).substr(tag));
  }
  return Join(Split(Join(words, " ")), " ");
}

}  // namespace linnet
