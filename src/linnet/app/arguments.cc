#include "linnet/app/arguments.h"

#include <algorithm>
#include <filesystem>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/descriptor.h"
#include "linnet/io/file-name.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

/// A file that an argument names, and what it holds.
struct NamedFile {
  std::string name;
  std::string kind;
};

/// `role` is the argument's word in the usage, whose first part is its kind.
std::vector<NamedFile> FilesOf(const std::string& argument, const std::string& role, bool writes) {
  const std::string kind = role.substr(0, role.find('-'));
  if (!role.ends_with("SPECIFIER") && role.find("SPECIFIER-") == std::string::npos)
    return {{argument, kind}};
  if (!TableName::IsSpecifier(argument)) return {};  // The job says what is wrong with it.
  const TableName table =
      writes ? TableName::ForWriting(argument) : TableName::ForReading(argument);
  // A script without an archive lists where to write, and is itself only read.
  if (writes && !table.has_archive) return {};
  return {{table.archive, kind}, {table.script, kind + " script"}};
}

}  // namespace

void AllowTypedCommands(std::span<const std::string> words) {
  for (std::string_view name : words) {
    if (name.starts_with("--")) name = Trim(name.substr(name.find('=') + 1));
    if (TableName::IsSpecifier(name)) name.remove_prefix(name.find(':') + 1);
    if (name.ends_with('|')) AllowTypedCommand(std::string(name.substr(0, name.size() - 1)));
    if (name.starts_with('|')) AllowTypedCommand(std::string(name.substr(1)));
  }
}

void RefuseLateOptions(std::span<const std::string> words, std::span<const std::string> arguments) {
  if (std::ranges::count(words.first(words.size() - arguments.size()), "--") > 0) return;
  for (const std::string& argument : arguments) {
    Require(!argument.starts_with("--"), "found the option {} after {}, expected all options first",
            Quoted(argument), Quoted(arguments[0]));
  }
}

void RefuseReplacedInputs(std::string_view usage, std::span<const std::string> arguments) {
  const std::vector<std::string> roles = Split(usage, " []");
  const bool writes = roles.back().ends_with("-OUT") || roles.back().ends_with("WSPECIFIER");
  if (!writes || arguments.size() < roles.size()) return;
  for (const NamedFile& output : FilesOf(arguments.back(), roles.back(), /*writes=*/true)) {
    for (size_t index = 0; index + 1 < arguments.size(); ++index) {
      // The role before the last may stand for several arguments.
      const std::string& role = roles[std::min(index, roles.size() - 2)];
      for (const NamedFile& input : FilesOf(arguments[index], role, /*writes=*/false)) {
        if (input.kind != output.kind) RefuseReplacing(input.name, output.name);
      }
    }
  }
}

void RefuseReplacing(const std::string& input, const std::string& output) {
  std::error_code error;
  const bool is_same =
      output != "-" && fs::is_regular_file(output, error) && fs::equivalent(input, output, error);
  Require(!is_same, "writing {} would replace the input {}; name another file", Quoted(output),
          Quoted(input));
}

}  // namespace linnet
