#pragma once

#include "linnet/decode/search.h"

namespace linnet {

struct KeywordOptions {
  std::vector<std::string> keywords;  // Words or phrases.
  double threshold;
  FrameTimes times;
};

/// Finds each keyword's best CTC paths, starting anywhere. A path's score is its probability, to
/// the power of one over the keyword's symbols. Throws if the symbols cannot spell a keyword.
std::unique_ptr<Search> NewKeywordSearch(const Symbols& symbols, const KeywordOptions& options);

}  // namespace linnet
