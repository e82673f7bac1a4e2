#pragma once

#include <filesystem>
#include <string>

#include "linnet/io/descriptor.h"

namespace linnet {

/// The folder of one training run.
class ExperimentFolder {
 public:
  /// Makes it. The `owner` keeps other runs out, and clears away what a killed one left half done.
  ExperimentFolder(const std::string& path, bool owner);

  std::string PathOf(std::string_view file) const { return path_ / file; }
  /// Empty if there is no such file.
  std::string Read(std::string_view file) const;
  /// In one step, so that a reader sees the old contents or the new, even after a power cut.
  void Write(std::string_view file, std::string_view bytes) const;
  bool Has(std::string_view file) const { return std::filesystem::exists(path_ / file); }
  /// Renames final.nnet to final.1.nnet, or to the first such name that is free, and says so.
  /// Returns the new path, or nothing if there is no such file.
  std::string MoveAside(std::string_view file) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace linnet
