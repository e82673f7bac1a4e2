#include "linnet/base/letter-case.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>
#include <span>

#include "linnet/base/case-table.h"
#include "linnet/base/script.h"

namespace linnet {
namespace {

using CaseUtf8 = boost::locale::utf::utf_traits<char>;

constexpr char32_t kCapitalSigma = 0x3a3;
constexpr char32_t kFinalSigma = 0x3c2;

struct CaseMap {
  std::span<const CaseRun> runs;
  std::span<const CaseExpansion> expansions;

  std::u32string operator()(char32_t code) const {
    const auto longer = std::ranges::lower_bound(expansions, code, {}, &CaseExpansion::code);
    if (longer != expansions.end() && longer->code == code)
      return {std::begin(longer->into), std::ranges::find(longer->into, U'\0')};
    const auto run = std::ranges::lower_bound(runs, code, {}, &CaseRun::last);
    const bool moves =
        run != runs.end() && code >= run->first && (code - run->first) % run->step == 0;
    return {moves ? static_cast<char32_t>(static_cast<int>(code) + run->shift) : code};
  }
};

constexpr CaseMap kToLower{kLowerRuns, kLowerExpansions};
constexpr CaseMap kToUpper{kUpperRuns, kUpperExpansions};

/// Bytes that are not UTF-8 are left out.
std::u32string Decoded(std::string_view text) {
  std::u32string codes;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char32_t code = CaseUtf8::decode(next, end);
    if (boost::locale::utf::is_valid_codepoint(code)) codes += code;
  }
  return codes;
}

std::string Mapped(const CaseMap& map, const std::u32string& codes) {
  std::string text;
  for (const char32_t code : codes) {
    for (const char32_t part : map(code)) CaseUtf8::encode(part, std::back_inserter(text));
  }
  return text;
}

/// Whether the first of these is a letter with a case, past any accents and apostrophes.
template <typename Iterator>
bool LeadsToLetter(const Iterator& first, const Iterator& end) {
  const auto found = std::find_if_not(first, end, [](char32_t code) {
    return IsCombiningMark(code) ||
           std::u32string_view(U"'.:\u2019").find(code) != std::u32string_view::npos;
  });
  return found != end && kToLower(*found) != kToUpper(*found);
}

}  // namespace

std::string LowerCase(std::string_view text) {
  std::u32string codes = Decoded(text);
  for (auto code = codes.begin(); code != codes.end(); ++code) {
    if (*code == kCapitalSigma && LeadsToLetter(std::reverse_iterator(code), codes.rend()) &&
        !LeadsToLetter(code + 1, codes.end()))
      *code = kFinalSigma;
  }
  return Mapped(kToLower, codes);
}

std::string UpperCase(std::string_view text) { return Mapped(kToUpper, Decoded(text)); }

std::string FoldCase(std::string_view text) { return Mapped(kToLower, Decoded(UpperCase(text))); }

}  // namespace linnet
