#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace linnet {

/// Kaldi's extended file names: `-`, `command |`, `| command`, `path:offset` or a path. A file
/// that exists is read as one, whatever bars its name holds.
struct FileName {
  enum class Kind : uint8_t { kStandard, kPipe, kFile };

  static FileName ForReading(std::string_view name);
  static FileName ForWriting(std::string_view name);

  Kind kind = Kind::kFile;
  std::string target;   // The path or the command.
  int64_t offset = -1;  // If one was given.
};

/// An rspecifier or a wspecifier, such as `ark,t:-` or `scp,p:list`.
struct TableName {
  static TableName ForReading(std::string_view specifier);
  static TableName ForWriting(std::string_view specifier);
  static bool IsSpecifier(std::string_view name);

  bool has_archive = false;
  bool has_script = false;
  std::string archive;
  std::string script;
  bool binary = true;
  bool flush = false;
  bool permissive = false;
  bool sorted = false;
  bool called_sorted = false;
  bool once = false;
};

}  // namespace linnet
