#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace linnet {

/// About `count` word pieces for these transcripts, by SentencePiece's unigram model. Every
/// character and every tag is among them. SentencePiece is a module that only this loads.
std::vector<std::string> LearnWordPieces(const std::vector<std::string_view>& transcripts,
                                         int count);

/// The module's entry.
using PieceLearner = void(const std::vector<std::string>& sentences, int count,
                          std::vector<std::string>& pieces);

}  // namespace linnet
