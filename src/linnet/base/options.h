#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace linnet {

/// Named settings, given as `--name=value` on a command line or in a config file, as in Kaldi.
class Options {
 public:
  using Target = std::variant<bool*, int*, float*, std::string*>;

  /// The values that a number may take, ends included.
  struct Range {
    double low;
    double high;
  };
  static constexpr Range kAny{-1e300, 1e300};
  static constexpr Range kNotNegative{0, kAny.high};
  static constexpr Range kAtLeastOne{1, kAny.high};
  static constexpr Range kFraction{0, 1};

  /// The target's present value is the default. It must outlive the parsing.
  void Add(std::string_view name, Target target, std::string_view help, Range range = kAny);
  void AddChoice(std::string_view name, std::string* target, std::vector<std::string> choices,
                 std::string_view help);

  /// Applies each `--config` file, then the other leading options. Returns the arguments left.
  std::vector<std::string> Parse(std::span<const std::string> arguments);

  bool Knows(std::string_view name) const;
  bool WasGiven(std::string_view name) const;
  /// Each option's flag and its present value.
  std::map<std::string, std::string> Values() const;
  /// One line for each option.
  std::string Help() const;

 private:
  struct Option {
    std::string name;
    Target target;
    std::string help;
    Range range;
    std::vector<std::string> choices;
    bool given = false;

    void Set(std::optional<std::string_view> text) const;
  };

  void Apply(std::string_view text);
  void ApplyLine(std::string_view line);
  void ReadConfig(const std::string& path);

  std::vector<Option> options_;
};

}  // namespace linnet
