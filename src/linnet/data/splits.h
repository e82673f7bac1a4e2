// Which part of a corpus a file belongs to, by the names that Hugging Face's datasets knows.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "linnet/data/data-listing.h"

namespace linnet {

/// train, valid or test for a name such as dev, train-clean-100, my_test or test1, and otherwise
/// nothing.
std::string SplitNamed(std::string_view name);

struct FileSplit {
  std::string name;  // train, valid, test or nothing.
  int depth = -1;    // How many folders lie before the one that names it, if one does.
};

/// By the innermost folder that is named for a split, since those around it may be wrappers such as
/// train_test_split. With `has_class`, the file's own folder is its class, unless no other is so
/// named.
FileSplit SplitOfFolders(const std::filesystem::path& file, bool has_class);

/// For the paths of all of a corpus's files within its folder. None has a split unless together
/// they look like a corpus with splits. Throws if that cannot be told.
std::vector<FileSplit> SplitsOf(const std::vector<std::filesystem::path>& files,
                                bool folders_are_classes, const ListingOptions& options);

}  // namespace linnet
