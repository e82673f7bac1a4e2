#include "linnet/io/tagged-values.h"

#include <algorithm>

#include "linnet/base/edit-distance.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace

void TaggedValues::Add(std::string_view name, Target target, bool required) {
  settings_.push_back({std::string(name), target, required});
}

void TaggedValues::Read(Reader& reader) {
  for (;;) {
    const auto setting =
        std::ranges::find_if(settings_, [&](const Setting& s) { return reader.TryToken(s.name); });
    if (setting == settings_.end()) return;
    WithContext(setting->name, [&] { ReadValue(reader, setting->name, setting->target); });
    setting->given = true;
  }
}

void TaggedValues::Set(std::string_view name, const Value& value) {
  const auto assign = [&]<typename T>(const T& given) {
    const auto setting = std::ranges::find_if(settings_, [&](const Setting& s) {
      return s.name == name && std::holds_alternative<T*>(s.target);
    });
    Require(setting != settings_.end(), "there is no option {} of that type", name);
    *std::get<T*>(setting->target) = given;
    setting->given = true;
  };
  std::visit(assign, value);
}

bool TaggedValues::WasGiven(std::string_view name) const {
  const auto setting = std::ranges::find(settings_, name, &Setting::name);
  return setting != settings_.end() && setting->given;
}

void TaggedValues::RequireComplete() const {
  for (const Setting& setting : settings_)
    Require(setting.given || !setting.required, "{} is missing", setting.name);
}

std::vector<std::string> TaggedValues::Names() const {
  std::vector<std::string> names;
  for (const Setting& setting : settings_) {
    if (std::ranges::count(names, setting.name) == 0) names.push_back(setting.name);
  }
  return names;
}

bool TaggedValues::Resembles(std::string_view token) const {
  constexpr int kMostTypos = 2;
  return std::ranges::any_of(settings_, [&](const Setting& setting) {
    return CountEdits(ToLower(setting.name), ToLower(token)).Total() <= kMostTypos;
  });
}

void TaggedValues::RefuseNext(Reader& reader, std::string_view otherwise) const {
  const std::vector<std::string> names = Names();
  const std::string hint = Suggestion(reader.PeekToken(), names);
  if (names.empty()) reader.Unexpected(otherwise);
  reader.Unexpected(fmt::format("{} or an option: {}", otherwise, Join(names, " ")), hint);
}

void TaggedValues::ReadValue(Reader& reader, std::string_view name, Target target) {
  std::visit(Overloaded{[&](bool* value) { *value = reader.ReadBool(); },
                        [&](int* value) { *value = reader.ReadInt(); },
                        [&](float* value) { *value = reader.ReadFloat(); },
                        [&](std::string* value) { *value = reader.ReadWord("a word"); },
                        [&](std::vector<int>* value) { *value = reader.ReadIntList(); },
                        [&](Custom custom) { custom.read(reader, name, custom.target); }},
             target);
}

void TaggedValues::WriteValue(Writer& writer, Target target) {
  std::visit(Overloaded{[&](const bool* value) { writer.WriteBool(*value); },
                        [&](const int* value) { writer.WriteInt(*value); },
                        [&](const float* value) { writer.WriteFloat(*value); },
                        [&](const std::string* value) { writer.WriteToken(*value); },
                        [&](const std::vector<int>* value) { writer.WriteIntList(*value); },
                        [](Custom /*custom*/) { throw Error("a custom setting is never stored"); }},
             target);
}

}  // namespace linnet
