#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "emulated-gpu/counts.h"
#include "support/testing.h"

namespace linnet::test {

/// Sets an environment variable for as long as it lasts.
class UseSetting {
 public:
  UseSetting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  UseSetting(const UseSetting&) = delete;
  ~UseSetting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// A function of the emulated GPU.
template <typename Function>
Function* Emulated(const char* name) {
  void* module = dlopen("liblinnet_cuda.so", RTLD_NOW);
  REQUIRE(module != nullptr);
  auto* function = reinterpret_cast<Function*>(dlsym(module, name));
  REQUIRE(function != nullptr);
  return function;
}

/// What `work` asks of the emulated GPU.
inline emulated::Counts CountsOf(const std::function<void()>& work) {
  emulated::Counts& counts = *Emulated<decltype(LinnetEmulatedCounts)>("LinnetEmulatedCounts")();
  counts = {};
  work();
  return counts;
}

}  // namespace linnet::test
