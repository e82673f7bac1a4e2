// What the files and commands among a program's arguments may do.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace linnet {

/// Allows the commands that these words of a command line hold, and no others.
void AllowTypedCommands(std::span<const std::string> words);

/// Throws if a word that looks like an option follows the first of the other arguments. After a
/// word "--", none does.
void RefuseLateOptions(std::span<const std::string> words, std::span<const std::string> arguments);

/// Throws if the last argument is an output that would replace an input of another kind. `usage`
/// names the arguments: MODEL-OUT may replace MODEL-IN, but not PROTOTYPE.
void RefuseReplacedInputs(std::string_view usage, std::span<const std::string> arguments);
/// Throws if the two names lead to one file.
void RefuseReplacing(const std::string& input, const std::string& output);

}  // namespace linnet
