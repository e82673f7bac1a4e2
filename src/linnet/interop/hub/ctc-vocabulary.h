#pragma once

#include <filesystem>

#include "linnet/model/symbols.h"

namespace linnet {

/// The names of a CTC layer's outputs, so that they decode as the folder's tokenizer does. The
/// blank is the tokenizer's pad token, or `blank_of_config` if the vocabulary lacks that.
Symbols ReadCtcVocabulary(const std::filesystem::path& folder, int64_t size,
                          int64_t blank_of_config);

}  // namespace linnet
