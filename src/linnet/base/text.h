#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace linnet {

inline constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr bool IsSpace(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view Trim(std::string_view text);
/// The non-empty pieces between any of the separators.
std::vector<std::string> Split(std::string_view text, std::string_view separators = kWhiteSpace);
std::string Join(const std::vector<std::string>& pieces, std::string_view separator);
/// Changes ASCII letters only, whatever the locale.
std::string ToLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

/// The whole text as an int, int64_t, float or double, whatever the locale.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text);
/// Kaldi's spellings: true, t, 1, false, f and 0, in any case.
std::optional<bool> ParseBool(std::string_view text);
/// Integers between any of the separators; anything else is an error.
std::vector<int> ParseInts(std::string_view text, std::string_view separators);

/// Each code point as a string. Throws unless the text is UTF-8.
std::vector<std::string> SplitCharacters(std::string_view text);
/// Whether it is UTF-8 without control characters.
bool IsText(std::string_view text);
/// Throws unless it is.
void RequireText(std::string_view text);

/// Users' text for a message: in quotes, shortened, with unprintable bytes escaped.
std::string Quoted(std::string_view text);
/// "found 'x', expected y", naming the encoding if that is the likely cause.
std::string Mismatch(std::string_view found, std::string_view expected);
/// " Did you mean X?" for the nearest known word, or nothing if none is near.
std::string Suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace linnet
