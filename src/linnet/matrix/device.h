#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "linnet/matrix/precision.h"

namespace linnet {

class Backend;

/// Where a matrix lives and its operations run: a GPU, or the CPU with one instruction set.
class Device {
 public:
  /// No device, as in an absent view.
  Device() = default;
  explicit Device(Backend* backend) : backend_(backend) {}

  /// The CPU with its best instruction set, or with the one that LINNET_CPU names.
  static Device Cpu();
  /// The CPU once for each instruction set that it has, best first.
  static std::vector<Device> CpuTargets();
  /// The GPU with the most free memory. Throws the reason if there is none.
  static Device Gpu();

  /// Where new matrices and models go: the CPU until set.
  static Device Default();
  static void SetDefault(Device device);
  /// The device that `--use-gpu` asks for: no, optional, yes or wait.
  static Device Select(std::string_view use_gpu);

  /// The precisions that this device has.
  std::vector<Precision> Precisions() const;
  /// A device of its own, on the same hardware. Throws if there is no such precision.
  Device At(Precision precision) const;

  std::string Name() const;
  bool IsGpu() const;
  Backend& GetBackend() const { return *backend_; }

  bool operator==(const Device&) const = default;

 private:
  Backend* backend_ = nullptr;
};

/// Whether LINNET_REQUIRE_GPU=1 forbids falling back to the CPU.
bool GpuIsRequired();

}  // namespace linnet
