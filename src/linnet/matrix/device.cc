#include "linnet/matrix/device.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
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

struct CudaModule {
  OpenCudaBackend* open = nullptr;
  std::string why_absent;
};

CudaModule LoadCudaModule() {
  // The driver comes first: asking for it is instant, while the module brings in cuBLAS.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    return {.why_absent = "this machine has no NVIDIA driver"};
  }
  // The library's run path finds the module beside it.
  void* module = dlopen("liblinnet_cuda.so", RTLD_NOW);
  if (module == nullptr) {
    return {.why_absent = fmt::format("Linnet's CUDA module is not available ({})", dlerror())};
  }
  void* entry = dlsym(module, "LinnetOpenCuda");
  if (entry == nullptr) return {.why_absent = dlerror()};
  return {reinterpret_cast<OpenCudaBackend*>(entry), ""};
}

const CudaModule& Cuda() {
  static const CudaModule module = LoadCudaModule();
  return module;
}

Device OpenGpu(bool wait) {
  Require(Cuda().open != nullptr, "{}", Cuda().why_absent);
  static std::mutex mutex;
  static Backend* backend = nullptr;
  const std::scoped_lock lock(mutex);
  for (int attempt = 0; backend == nullptr && (backend = Cuda().open()) == nullptr; ++attempt) {
    Require(wait, "every GPU is taken by another process; --use-gpu=wait waits for one");
    if (attempt == 0) LINNET_LOG("Waiting for a free GPU");
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return Device(backend);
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

Device Device::Gpu() { return OpenGpu(/*wait=*/false); }

Device Device::Default() {
  Backend* backend = default_backend;
  return backend != nullptr ? Device(backend) : Cpu();
}

void Device::SetDefault(Device device) { default_backend = device.backend_; }

Device Device::Select(std::string_view use_gpu) {
  if (use_gpu == "no") return Cpu();
  if (use_gpu != "optional" && use_gpu != "yes" && use_gpu != "wait") {
    throw Error("--use-gpu: {}", Mismatch(use_gpu, "no, optional, yes or wait"));
  }
  try {
    return OpenGpu(use_gpu == "wait");
  } catch (Error& error) {
    // Kaldi's scripts say "yes" on any machine, so only a GPU that ought to work is insisted on.
    const bool optional = use_gpu == "optional";
    if (GpuIsRequired() || (!optional && Cuda().open != nullptr)) {
      error.AddContext("no usable GPU");
      throw;
    }
    static std::atomic<bool> warned = false;
    if (optional) {
      LINNET_VLOG(1, "Running on the CPU: {}", error.what());
    } else if (!warned.exchange(true)) {
      LINNET_WARN("Running on the CPU despite --use-gpu={}: {}", use_gpu, error.what());
    }
    return Cpu();
  }
}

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
