#include "linnet/data/splits.h"

#include <algorithm>
#include <map>

#include "linnet/base/text.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

int64_t FoldersIn(const fs::path& file) { return std::distance(file.begin(), file.end()) - 1; }

/// Such as train_1.wav and test_1.wav. All files must be named so, and some be for training.
std::vector<FileSplit> SplitsByFileName(const std::vector<fs::path>& files) {
  std::vector<FileSplit> splits;
  for (const fs::path& file : files) splits.push_back({SplitNamed(file.stem().native())});
  const auto count = [&](const char* name) {
    return std::ranges::count(splits, name, &FileSplit::name);
  };
  return count("") == 0 && count("train") > 0 ? splits : std::vector<FileSplit>(files.size());
}

}  // namespace

std::string SplitNamed(std::string_view name) {
  static const std::map<std::string, std::string> splits = {
      {"train", "train"}, {"training", "train"},   {"dev", "valid"}, {"val", "valid"},
      {"valid", "valid"}, {"validation", "valid"}, {"test", "test"}, {"testing", "test"},
      {"eval", "test"},   {"evaluation", "test"}};
  // Of two, the later holds: Common Voice had cv-valid-train and cv-valid-test.
  std::string found;
  for (const std::string& word : Split(ToLower(name), "-._ 0123456789")) {
    if (const auto split = splits.find(word); split != splits.end()) found = split->second;
  }
  return found;
}

FileSplit SplitOfFolders(const fs::path& file, bool has_class) {
  FileSplit split;
  for (int depth = 0; const fs::path& folder : file.parent_path()) {
    const bool is_class = has_class && split.depth >= 0 && depth + 1 == FoldersIn(file);
    const std::string name = SplitNamed(folder.native());
    if (!name.empty() && !is_class) split = {name, depth};
    ++depth;
  }
  return split;
}

std::vector<FileSplit> SplitsOf(const std::vector<fs::path>& files, bool folders_are_classes,
                                const ListingOptions& options) {
  std::vector<FileSplit> splits;
  std::set<std::string> names;
  bool may_be_class = false;  // Whether a folder with a split's name holds files itself.
  for (const fs::path& file : files) {
    const FileSplit& split = splits.emplace_back(SplitOfFolders(file, folders_are_classes));
    names.insert(split.name);
    if (folders_are_classes && split.depth >= 0 && split.depth + 1 == FoldersIn(file))
      may_be_class = true;
  }
  const bool has_other_audio = names.erase("") > 0;
  if (names.empty()) return SplitsByFileName(files);
  std::vector<FileSplit> none(files.size());
  // Classes such as steam_train and diesel_train.
  if (!has_other_audio)
    return may_be_class && names.size() == 1 && options.needs_targets ? none : splits;

  Require(
      !names.contains("train") || names.size() == 1 || options.wanted,
      "found folders of splits, such as train, beside other audio. Name one of them, or if they "
      "are classes give --targets=labels.");
  // What is set apart is not trained on, and all the rest is. Other programs take everything.
  const bool trains = options.split == "train" || options.split == "valid";
  const bool sets_apart = names.size() > names.count("train");
  if (!trains || !sets_apart || may_be_class) return none;
  for (FileSplit& split : splits) {
    if (split.name.empty()) split.name = "train";
  }
  return splits;
}

}  // namespace linnet
