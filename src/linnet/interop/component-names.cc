#include "linnet/interop/component-names.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

std::string ParentModule(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

/// For an unnamed component among some that no cut can part: the module of its named neighbours,
/// or else of them all.
std::string ModuleFor(const std::vector<std::string>& names, int index, int first, int end) {
  if (index > first && index + 1 < end && !names[index - 1].empty() && !names[index + 1].empty())
    return CommonModule({names[index - 1], names[index + 1]});
  std::vector<std::string> parents;
  for (int other = first; other < end; ++other) {
    if (!names[other].empty()) parents.push_back(ParentModule(names[other]));
  }
  if (!parents.empty()) return CommonModule(parents);
  while (first > 0 && names[first].empty()) --first;
  return ParentModule(names[first]);
}

}  // namespace

std::string CommonModule(const std::vector<std::string>& names) {
  if (names.empty()) return "";
  std::string module = names.front();
  for (const std::string& name : names) {
    while (!module.empty() && name != module && !name.starts_with(module + "."))
      module = ParentModule(module);
  }
  return module;
}

void NameTheRest(Nnet& nnet) {
  std::vector<std::string> names(nnet.NumComponents());
  for (int index = 0; std::string & name : names) name = nnet.GetComponent(index++).Name();
  std::set<std::string> taken(names.begin(), names.end());
  taken.erase("");
  if (taken.empty()) return;

  for (int first = 0, end = 0; first < nnet.NumComponents(); first = end) {
    for (++end; !nnet.CanCutBefore(end);) ++end;
    for (int index = first; index < end; ++index) {
      Component& component = nnet.GetComponent(index);
      if (!component.Name().empty()) continue;
      const std::string module = ModuleFor(names, index, first, end);
      const std::string kind = ToLower(Split(component.Marker(), "<>").front());
      const std::string stem = module.empty() ? kind : fmt::format("{}.{}", module, kind);
      std::string name = stem;
      for (int count = 2; !taken.insert(name).second; ++count) name = stem + std::to_string(count);
      component.SetName(name);
    }
  }
}

void FinishNames(Nnet& nnet) {
  bool is_kaldis = true;
  nnet.ForEachComponent(
      [&](Component& component) { is_kaldis = is_kaldis && IsKaldis(component.GetKind()); });
  if (is_kaldis) {
    nnet.ForEachComponent([](Component& component) { component.SetName(""); });
  } else {
    NameTheRest(nnet);
  }
}

}  // namespace linnet
