#include "linnet/interop/component-names.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"

namespace linnet {
namespace {

std::string ParentModule(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

/// The module for the unnamed components among some that no cut can part.
std::string ModuleOfBlock(const Nnet& nnet, int first, int end) {
  std::vector<std::string> parents;
  for (int index = first; index < end; ++index) {
    const std::string& name = nnet.GetComponent(index).Name();
    if (!name.empty()) parents.push_back(ParentModule(name));
  }
  if (parents.empty() && first > 0) return ParentModule(nnet.GetComponent(first - 1).Name());
  return CommonModule(parents);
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
  std::set<std::string> taken;
  for (int index = 0; index < nnet.NumComponents(); ++index)
    taken.insert(nnet.GetComponent(index).Name());
  taken.erase("");
  if (taken.empty()) return;

  for (int first = 0, end = 0; first < nnet.NumComponents(); first = end) {
    for (++end; !nnet.CanCutBefore(end);) ++end;
    const std::string module = ModuleOfBlock(nnet, first, end);
    for (int index = first; index < end; ++index) {
      Component& component = nnet.GetComponent(index);
      if (!component.Name().empty()) continue;
      const std::string kind = ToLower(Split(component.Marker(), "<>").front());
      const std::string stem = module.empty() ? kind : fmt::format("{}.{}", module, kind);
      std::string name = stem;
      for (int count = 2; !taken.insert(name).second; ++count) name = stem + std::to_string(count);
      component.SetName(name);
    }
  }
}

}  // namespace linnet
