#include "linnet/base/options.h"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

struct Argument {
  std::string name;
  std::optional<std::string_view> value;
};

Argument SplitArgument(std::string_view text) {
  const size_t equals = text.find('=');
  Argument argument{ToLower(Trim(text.substr(0, equals)).substr(2)), std::nullopt};
  std::ranges::replace(argument.name, '_', '-');
  if (equals != std::string_view::npos) argument.value = Trim(text.substr(equals + 1));
  return argument;
}

std::string Describe(const bool* value) { return fmt::format("bool, default = {}", *value); }
std::string Describe(const int* value) { return fmt::format("int, default = {}", *value); }
std::string Describe(const float* value) { return fmt::format("float, default = {}", *value); }
std::string Describe(const std::string* value) {
  return fmt::format("string, default = \"{}\"", *value);
}

template <typename Number>
Number ParseInRange(std::string_view text, std::string expected, Options::Range range) {
  const auto value = ParseNumber<Number>(text);
  // As it was written: the float nearest to an end of the range may lie outside it.
  const auto written = ParseNumber<double>(text);
  if (value && written && *written >= range.low && *written <= range.high) return *value;
  if (range.high < Options::kAny.high) {
    expected += fmt::format(" from {} to {}", range.low, range.high);
  } else if (range.low > Options::kAny.low) {
    expected += fmt::format(" of at least {}", range.low);
  }
  throw Error("{}", Mismatch(text, expected));
}

}  // namespace

void Options::Option::Set(std::optional<std::string_view> text) const {
  if (bool* const* flag = std::get_if<bool*>(&target)) {
    const std::string_view word = text.value_or("true");
    const auto value = ParseBool(word);
    if (!value) throw Error("{}", Mismatch(word, "true or false"));
    **flag = *value;
  } else if (!text) {
    throw Error("found no value, expected --{}=VALUE", name);
  } else if (int* const* integer = std::get_if<int*>(&target)) {
    **integer = ParseInRange<int>(*text, "an integer", range);
  } else if (float* const* number = std::get_if<float*>(&target)) {
    **number = ParseInRange<float>(*text, "a number", range);
  } else if (choices.empty() || std::ranges::count(choices, *text) > 0) {
    *std::get<std::string*>(target) = *text;
  } else {
    throw Error("{}", Mismatch(*text, "one of " + Join(choices, ", ")));
  }
}

void Options::Add(std::string_view name, Target target, std::string_view help, Range range) {
  const std::string kind = std::visit([](const auto* value) { return Describe(value); }, target);
  options_.push_back({std::string(name), target, fmt::format("{} ({})", help, kind), range, {}});
}

void Options::AddChoice(std::string_view name, std::string* target,
                        std::vector<std::string> choices, std::string_view help) {
  Add(name, target, fmt::format("{}: {}", help, Join(choices, "|")));
  options_.back().choices = std::move(choices);
}

std::vector<std::string> Options::Parse(std::span<const std::string> arguments) {
  auto end = std::ranges::find_if(
      arguments, [](const std::string& word) { return !word.starts_with("--") || word == "--"; });
  const std::span flags(arguments.begin(), end);
  for (const std::string& flag : flags) {
    const Argument argument = SplitArgument(flag);
    if (argument.name != "config") continue;
    if (!argument.value) throw Error("--config: found no value, expected --config=FILE");
    ReadConfig(std::string(*argument.value));
  }
  for (const std::string& flag : flags) {
    if (SplitArgument(flag).name != "config") Apply(flag);
  }
  if (end != arguments.end() && *end == "--") ++end;
  return {end, arguments.end()};
}

void Options::Apply(std::string_view text) {
  const Argument argument = SplitArgument(text);
  const auto option = std::ranges::find(options_, argument.name, &Option::name);
  if (option == options_.end()) {
    std::vector<std::string> known = {"--config"};
    for (const Option& other : options_) known.push_back("--" + other.name);
    const std::string flag = "--" + argument.name;
    throw Error("{}.{}", Mismatch(flag, "an option that --help lists"), Suggestion(flag, known));
  }
  WithContext("--" + option->name, [&] { option->Set(argument.value); });
  option->given = true;
}

void Options::ApplyLine(std::string_view line) {
  const std::string_view setting = Trim(line.substr(0, line.find('#')));
  if (setting.empty()) return;
  if (!setting.starts_with("--")) throw Error("{}", Mismatch(setting, "--name=value"));
  Apply(setting);
}

void Options::ReadConfig(const std::string& path) {
  constexpr size_t kLongestConfig = 1 << 20;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  if (!file) throw Error("cannot open the config file '{}': {}", path, SystemError());
  std::string bytes(kLongestConfig + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0)
    throw Error("cannot read the config file '{}': {}", path, SystemError());
  Require(bytes.size() <= kLongestConfig,
          "{}: found a config file of over {} MiB, which is the limit", path, kLongestConfig >> 20);
  std::string_view rest = bytes;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
    // On any line, because such files are often joined with cat.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    AtPosition(fmt::format("{}:{}", path, number), [&] { ApplyLine(line); });
  }
}

bool Options::Knows(std::string_view name) const {
  return std::ranges::count(options_, name, &Option::name) > 0;
}

bool Options::WasGiven(std::string_view name) const {
  const auto option = std::ranges::find(options_, name, &Option::name);
  return option != options_.end() && option->given;
}

std::map<std::string, std::string> Options::Values() const {
  std::map<std::string, std::string> values;
  for (const Option& option : options_)
    values["--" + option.name] =
        std::visit([](const auto* value) { return fmt::format("{}", *value); }, option.target);
  return values;
}

std::string Options::Help() const {
  std::string help;
  for (const Option& option : options_) {
    help += fmt::format("  --{:<26}: {}\n", option.name, option.help);
  }
  return help + fmt::format("  --{:<26}: {}\n", "config",
                            "Read options from this file, one a line; the command line wins");
}

}  // namespace linnet
