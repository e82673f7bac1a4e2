// Which tokens Whisper may write next.
#pragma once

#include "linnet/decode/token-search.h"

namespace linnet {

/// The probability, by one row of logits, of the tokens that are always suppressed.
float SuppressedShare(const Decoder& decoder, ConstMatrixView logits);

/// Turns one row of logits into log-probabilities, with minus infinity for the tokens that may not
/// follow `written`.
void ApplyTokenRules(const Decoder& decoder, std::span<const Reading::Token> written,
                     bool with_timestamps, MatrixView logits);

}  // namespace linnet
