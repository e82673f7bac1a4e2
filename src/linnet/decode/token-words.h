// From a decoder's tokens to words with times. The times count rows of the encoder's output.
#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/base/word.h"
#include "linnet/decode/token-search.h"

namespace linnet {

/// How far into the audio the decoder has looked in writing these tokens.
int RowsHeard(std::span<const Reading::Token> tokens, int audio_rows);

/// The number of tokens before the first jump of the attention, from one row to a later one, that
/// `is_skip` says has passed over speech. Without one it is 0.
size_t CountBeforeSkip(std::span<const Reading::Token> tokens, FunctionRef<bool(int, int)> is_skip);

/// The row at which each token starts, by dynamic time warping of the alignment heads' weights over
/// the rows from `first_row` up to `end_row`. Without such heads, they are spread evenly.
std::vector<int> TokenStarts(std::span<const Reading::Token> tokens, int first_row, int end_row);

/// The last token only marks where the one before it ends. A character that is split over tokens
/// comes out whole, and bytes that are no character are left out. The first word is joined unless a
/// space comes before it.
std::vector<Word> WordsOfTokens(const BytePieces& pieces, std::span<const Reading::Token> tokens,
                                std::span<const int> starts);

}  // namespace linnet
