#include "linnet/matrix/gpu-module.h"

#include <dlfcn.h>

#include <chrono>
#include <mutex>
#include <thread>

#include "linnet/base/log.h"
#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

struct CudaModule {
  GpuSupport support = GpuSupport::kNoModule;
  OpenCudaBackend* open = nullptr;
  std::string why_absent;
};

CudaModule LoadCudaModule() {
  // The driver comes first: asking for it is instant, while the module brings in cuBLAS.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    return {.support = GpuSupport::kNoDriver, .why_absent = "this machine has no NVIDIA driver"};
  }
  // The library's run path finds the module beside it.
  void* module = dlopen("liblinnet_cuda.so", RTLD_NOW);
  if (module == nullptr) {
    return {.why_absent = fmt::format("Linnet's CUDA module is not available ({})", dlerror())};
  }
  void* entry = dlsym(module, "LinnetOpenCuda");
  if (entry == nullptr) return {.why_absent = dlerror()};
  return {GpuSupport::kLoaded, reinterpret_cast<OpenCudaBackend*>(entry), ""};
}

const CudaModule& Cuda() {
  static const CudaModule module = LoadCudaModule();
  return module;
}

}  // namespace

GpuSupport FindGpuSupport() { return Cuda().support; }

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

}  // namespace linnet
