#pragma once

#include "linnet/decode/search.h"

namespace linnet {

struct AlignmentOptions {
  bool by_symbol = false;
  std::string name;  // Of the recording, for warnings.
};

/// Forced alignment: CTC's best path through a known transcript. It gives the transcript's words as
/// they are written, or its symbols. A word that the symbols cannot spell gets a time between its
/// neighbours. Speech that the text lacks is passed over, and text that the audio lacks gets a
/// warning. The symbols must outlive it.
std::unique_ptr<Search> NewAlignment(const Symbols& symbols, std::string_view transcript,
                                     AlignmentOptions options, FrameTimes times);

}  // namespace linnet
