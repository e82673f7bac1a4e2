#include "linnet/model/full/selection.h"

#include <fnmatch.h>

#include <algorithm>

#include "linnet/base/text.h"

namespace linnet {
namespace {

/// For each component, what it was chosen as a part of, or nothing.
using Choices = std::vector<std::optional<std::string>>;

Choices ChooseRange(int first, int last, int count, const std::string& item) {
  Choices choices(count);
  std::fill(choices.begin() + first - 1, choices.begin() + last, item);
  return choices;
}

Choices ChooseByNumbers(const std::string& item, int count) {
  const size_t dash = item.find('-', 1);
  const int first = ParseNumber<int>(item.substr(0, dash)).value_or(0);
  const int last =
      dash == std::string::npos ? first : ParseNumber<int>(item.substr(dash + 1)).value_or(0);
  if (first < 1 || first > last || last > count)
    throw Error("{}", Mismatch(item, fmt::format("a component or a range within 1-{}", count)));
  return ChooseRange(first, last, count, item);
}

/// The name's parts up to each dot, and then all of it: its modules, from the outermost.
std::vector<std::string> ModulesOf(const std::string& name) {
  std::vector<std::string> modules;
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
    modules.push_back(name.substr(0, dot));
  modules.push_back(name);
  return modules;
}

Choices ChooseByPattern(const Model& model, const std::string& pattern) {
  Choices choices(model.NumComponents());
  std::vector<std::string> known;
  for (int index = 0; index < model.NumComponents(); ++index) {
    for (const std::string& module : ModulesOf(model.GetComponent(index).Name())) {
      if (!module.empty()) known.push_back(module);
      if (!choices[index] && fnmatch(pattern.c_str(), module.c_str(), 0) == 0)
        choices[index] = module;
    }
  }
  if (std::ranges::count(choices, std::optional<std::string>()) < std::ssize(choices))
    return choices;
  throw Error(
      "{}.{}",
      Mismatch(pattern, fmt::format("a component or a range within 1-{}, {}", choices.size(),
                                    known.empty() ? "as this model's components have no names"
                                                  : "or a pattern that matches a name")),
      Suggestion(pattern, known));
}

Choices Choose(const Model& model, const std::string& item) {
  const int count = model.NumComponents();
  const int in_encoder = model.nnet.NumComponents();
  if (item.find_first_not_of("0123456789-") == std::string::npos)
    return ChooseByNumbers(item, count);
  if (count > in_encoder && item == "encoder") return ChooseRange(1, in_encoder, count, item);
  if (count > in_encoder && item == "decoder")
    return ChooseRange(in_encoder + 1, count, count, item);
  return ChooseByPattern(model, item);
}

Choices ChooseAll(const Model& model, std::string_view list) {
  const int count = model.NumComponents();
  const std::vector<std::string> items = Split(list, ", :");
  Choices all(count);
  if (!items.empty() && items.front().starts_with('!')) all = ChooseRange(1, count, count, "");
  for (const std::string& item : items) {
    const bool excludes = item.starts_with('!');
    const Choices some = Choose(model, item.substr(excludes ? 1 : 0));
    for (int index = 0; index < count; ++index) {
      if (some[index]) all[index] = excludes ? std::nullopt : some[index];
    }
  }
  return all;
}

}  // namespace

std::vector<ComponentRun> SelectRuns(const Model& model, std::string_view list) {
  const Choices choices = ChooseAll(model, list);
  std::vector<ComponentRun> runs;
  int start = 0;
  for (const Nnet* nnet : model.Networks()) {
    for (int index = start; index < start + nnet->NumComponents(); ++index) {
      if (!choices[index]) continue;
      if (index == start || choices[index] != choices[index - 1]) runs.push_back({index, 0});
      ++runs.back().count;
    }
    start += nnet->NumComponents();
  }
  return runs;
}

std::vector<bool> SelectComponents(const Model& model, std::string_view list) {
  std::vector<bool> chosen;
  for (const auto& choice : ChooseAll(model, list)) chosen.push_back(choice.has_value());
  return chosen;
}

}  // namespace linnet
