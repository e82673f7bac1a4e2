#pragma once

#include <map>

#include "linnet/nnet/nnet.h"

namespace linnet {

/// A component's fields by name, for code that turns it into something else.
class ComponentContents : public Fields {
 public:
  explicit ComponentContents(const Component& component) { component.Inspect(*this); }

  /// A stored option or value, or `absent` if the component has none of this name and type.
  template <typename T>
  T Get(const std::string& name, const T& absent = {}) const {
    const auto found = settings_.find(name);
    const T* value = found == settings_.end() ? nullptr : std::any_cast<T>(&found->second);
    return value != nullptr ? *value : absent;
  }

  std::map<std::string, ConstMatrixView> matrices;
  std::vector<const Nnet*> networks;

 private:
  void Visit(const Setting& option) override {
    if (option.IsWritten() || option.use == Use::kAtDefault) Value(option.name, option.target);
  }
  void Value(std::string_view name, Target target) override {
    std::visit(
        [&](auto pointer) {
          if constexpr (std::is_pointer_v<decltype(pointer)>)
            settings_[std::string(name)] = *pointer;
        },
        target);
  }
  void Param(std::string_view name, Parameter& parameter, Shape /*shape*/,
             Initializer /*initializer*/, const UpdateRule& /*rule*/) override {
    if (!parameter.Empty()) matrices.emplace(name, parameter.Value());
  }
  void Counts(std::string_view name, CuMatrix<double>& counts, Shape /*shape*/) override {
    matrices.emplace(name, counts.View());
  }
  void Network(std::string_view /*name*/, Nnet& nnet) override { networks.push_back(&nnet); }

  std::map<std::string, std::any> settings_;
};

}  // namespace linnet
