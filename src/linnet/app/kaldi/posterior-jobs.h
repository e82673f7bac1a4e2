// Kaldi's two tools that make targets. Each returns the number of utterances that it wrote.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace linnet {

/// feat-to-post: each value becomes a pair of its column and itself.
int64_t FeaturesToPosteriors(const std::string& rspecifier, const std::string& wspecifier);

/// paste-post: joins the targets of several tasks, whose sizes `dims` lists, as in "3:4".
int64_t PastePosteriors(const std::string& lengths, const std::string& dims,
                        std::span<const std::string> inputs, const std::string& wspecifier,
                        bool allow_partial);

}  // namespace linnet
