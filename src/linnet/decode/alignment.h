#pragma once

#include "linnet/decode/search.h"

namespace linnet {

/// Forced alignment: CTC's best path through a known transcript. It gives the transcript's words as
/// they are written, or with `by_symbol` the symbols. Case and punctuation that the symbols lack
/// are passed over; anything else that they cannot spell is an error. They must outlive it.
std::unique_ptr<Search> NewAlignment(const Symbols& symbols, std::string_view transcript,
                                     bool by_symbol, FrameTimes times);

}  // namespace linnet
