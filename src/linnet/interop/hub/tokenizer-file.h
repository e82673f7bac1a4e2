#pragma once

#include <optional>
#include <set>

#include "linnet/interop/hub/folder.h"

namespace linnet {

/// The tokens of a tokenizer.json, by their numbers.
struct TokenizerFile {
  /// Throws unless it turns them into text by a decoder of this type.
  TokenizerFile(const std::filesystem::path& folder, const std::string& decoder_type);

  /// The first merge, by what it gives, that is not in the order of the tokens. If there is none,
  /// that order says all that the merges do.
  std::optional<std::string> MergeOutOfOrder() const;

  std::map<int64_t, std::string> names;
  std::set<int64_t> special;  // They are left out of the text.
  /// Of BPE, what each merge gives, in their order.
  std::vector<std::string> merged;
};

}  // namespace linnet
