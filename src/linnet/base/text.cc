#include "linnet/base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <boost/locale/utf.hpp>
#include <cstdint>
#include <type_traits>

#include "linnet/base/edit-distance.h"
#include "linnet/base/error.h"
#include "linnet/base/from-chars.h"

namespace linnet {
namespace {

constexpr size_t kLongestQuote = 60;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The bytes of the character that starts `text`, or 0 if it is no printable UTF-8 or white space.
size_t CharacterSize(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* next = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
  const bool control = code < ' ' && !IsSpace(static_cast<int>(code));
  if (code == utf::illegal || code == utf::incomplete || control) return 0;
  return next - text.data();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  // A table, because find_first_of makes a call for each byte.
  std::bitset<256> table;
  for (const unsigned char byte : separators) table.set(byte);
  const auto separates = [&](unsigned char byte) { return table[byte]; };
  for (auto start = text.begin(), end = start;
       (start = std::find_if_not(end, text.end(), separates)) != text.end();) {
    end = std::find_if(start, text.end(), separates);
    pieces.emplace_back(start, end);
  }
  return pieces;
}

std::string Join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Lower);
  return lower;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, Lower, Lower);
}

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = FromChars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if constexpr (std::is_same_v<Number, float>) {
    // Text written from doubles may be too small for a float; it rounds to zero.
    if (error == std::errc::result_out_of_range) return ParseNumber<double>(text);
  }
  if (error != std::errc()) return std::nullopt;
  return value;
}

template std::optional<int> ParseNumber(std::string_view);
template std::optional<int64_t> ParseNumber(std::string_view);
template std::optional<double> ParseNumber(std::string_view);
template std::optional<float> ParseNumber(std::string_view);

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return std::nullopt;
}

std::vector<int> ParseInts(std::string_view text, std::string_view separators) {
  std::vector<int> values;
  for (const std::string& piece : Split(text, separators)) {
    const auto value = ParseNumber<int>(piece);
    if (!value) throw Error("{}", Mismatch(piece, "an integer"));
    values.push_back(*value);
  }
  return values;
}

std::vector<std::string> SplitCharacters(std::string_view text) {
  RequireText(text);
  std::vector<std::string> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size())) {
    characters.emplace_back(text.substr(0, CharacterSize(text)));
  }
  return characters;
}

bool IsText(std::string_view text) {
  if (std::ranges::all_of(text, [](signed char byte) { return byte >= ' '; }))
    return true;  // ASCII.
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

void RequireText(std::string_view text) {
  if (!IsText(text)) throw Error("found {}, expected UTF-8 text", Quoted(text));
}

std::string Quoted(std::string_view text) {
  std::string quoted = "'";
  while (!text.empty() && quoted.size() < kLongestQuote) {
    const size_t size = CharacterSize(text);
    if (size == 0 || (size == 1 && text[0] < ' ')) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      quoted += text.substr(0, size);
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return quoted + (text.empty() ? "'" : "...'");
}

std::string Mismatch(std::string_view found, std::string_view expected) {
  const bool plain =
      std::ranges::all_of(found, [](unsigned char c) { return c >= ' ' && c < 127; });
  return fmt::format("found {}, expected {}{}", Quoted(found), expected,
                     plain ? "" : " (expected UTF-8 text, with ASCII tokens, numbers and spaces)");
}

std::string Suggestion(std::string_view word, const std::vector<std::string>& known) {
  const std::string lower = ToLower(word.substr(0, kLongestQuote));
  int64_t best_distance = static_cast<int64_t>(lower.size() / 3) + 2;
  const std::string* best = nullptr;
  constexpr size_t kShortestAbbreviation = 5;
  for (const std::string& candidate : known) {
    const std::string other = ToLower(candidate);
    const int64_t edits = CountEdits(other, lower).Total();
    // --lang is nearer to --language than to --lines.
    const bool is_abbreviated = lower.size() >= kShortestAbbreviation && other.starts_with(lower);
    const int64_t distance = is_abbreviated ? std::min<int64_t>(edits, 2) : edits;
    if (distance < best_distance) {
      best_distance = distance;
      best = &candidate;
    }
  }
  return best != nullptr ? fmt::format(" Did you mean {}?", *best) : "";
}

}  // namespace linnet
