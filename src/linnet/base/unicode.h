// Text that looks the same is made the same. The runtime library has a stand-in for this file's
// functions, and takes text that is normalised already.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace linnet {

/// In NFC, with one ASCII space for each run of any spaces and none at the ends, and without
/// zero-width spaces, soft hyphens and marks of direction. Throws unless the text is UTF-8.
std::string NormalizeText(std::string_view text);
/// In NFD.
std::string Decompose(std::string_view text);
enum class CharacterKind : uint8_t { kLetter, kNumber, kOther };
CharacterKind KindOfCharacter(char32_t code);
/// In the columns of a fixed-width font, where Han takes two and an accent none.
int DisplayWidth(std::string_view text);
/// Punctuation parts words. An apostrophe inside a word stays, as ', and so do tags such as <unk>.
std::string DropPunctuation(std::string_view text);

}  // namespace linnet
