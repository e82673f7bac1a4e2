// What searches need to know of writing systems and transcripts.
#pragma once

#include <string_view>

namespace linnet {

/// Whether its script puts no spaces between words: Han, kana, Thai, Lao, Khmer, Myanmar, Tibetan.
bool IsUnspaced(char32_t code);
/// The same of the first character, and of the last. False for no text.
bool StartsUnspaced(std::string_view text);
bool EndsUnspaced(std::string_view text);

/// Whether it belongs to the character before it: an accent, a variation selector, or a vowel
/// sign, tone sign or stop in one of the scripts without spaces.
bool IsCombiningMark(char32_t code);
/// Whether a word may be cut before this text, though no space comes: it starts with a character
/// of such a script.
bool StartsUnspacedCharacter(std::string_view text);

/// The bytes of a tag such as <unk> or [noise] that starts the text, or 0.
size_t TagSize(std::string_view text);

}  // namespace linnet
