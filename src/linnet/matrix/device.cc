#include "linnet/matrix/device.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/cpu/cpu-backend.h"

namespace linnet {
namespace {

std::atomic<Backend*> default_backend = nullptr;

std::string memory_advice = "use smaller batches";

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Device ChooseCpu() {
  const std::string_view wanted = Environment("LINNET_CPU");
  std::vector<std::string> names;
  for (const Device device : Device::CpuTargets()) {
    if (wanted.empty() || wanted == device.Name()) return device;
    names.push_back(device.Name());
  }
  throw Error("LINNET_CPU: {}", Mismatch(wanted, "one that this CPU has: " + Join(names, ", ")));
}

}  // namespace

Device Device::Cpu() {
  static const Device cpu = ChooseCpu();
  return cpu;
}

std::vector<Device> Device::CpuTargets() {
  // Never destroyed, like the back ends: a static object may still ask.
  static const auto& targets = *new std::vector<Device>(OpenCpuDevices());
  return targets;
}

Device Device::Default() {
  Backend* backend = default_backend;
  return backend != nullptr ? Device(backend) : Cpu();
}

void Device::SetDefault(Device device) { default_backend = device.backend_; }

Precision ParsePrecision(std::string_view name) {
  const auto* found = std::ranges::find(kPrecisionNames, name);
  if (found == kPrecisionNames.end())
    throw Error(
        "{}",
        Mismatch(name, "one of " + Join({kPrecisionNames.begin(), kPrecisionNames.end()}, ", ")));
  return static_cast<Precision>(found - kPrecisionNames.begin());
}

std::vector<Precision> Device::Precisions() const {
  std::vector<Precision> precisions;
  for (size_t index = 0; index < kPrecisionNames.size(); ++index) {
    const auto precision = static_cast<Precision>(index);
    if (backend_->AtPrecision(precision) != nullptr) precisions.push_back(precision);
  }
  return precisions;
}

Device Device::At(Precision precision) const {
  if (Backend* backend = backend_->AtPrecision(precision)) return Device(backend);
  std::vector<std::string> names;
  for (const Precision other : Precisions()) names.emplace_back(NameOf(other));
  throw Error("{}", Mismatch(NameOf(precision),
                             fmt::format("one that {} has: {}", Name(), Join(names, ", "))));
}

std::string Device::Name() const { return backend_ != nullptr ? backend_->Name() : "no device"; }
bool Device::IsGpu() const { return backend_ != nullptr && backend_->IsGpu(); }

void SetMemoryAdvice(std::string advice) { memory_advice = std::move(advice); }
const std::string& MemoryAdvice() { return memory_advice; }

bool GpuIsRequired() { return Environment("LINNET_REQUIRE_GPU") == "1"; }

}  // namespace linnet
