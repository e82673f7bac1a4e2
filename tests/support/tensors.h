#pragma once

#include "linnet/linnet.h"
#include "support/testing.h"

namespace linnet::test {

/// New tensors go to this device while it lasts.
class UseDevice {
 public:
  explicit UseDevice(Device device) { Device::SetDefault(device); }
  ~UseDevice() { Device::SetDefault(Device::Cpu()); }
};

/// Runs the rest of the test on each device present.
#define ON_EACH_DEVICE                                   \
  const Device device = GENERATE(from_range(Devices())); \
  CAPTURE(device.Name());                                \
  const UseDevice use_device(device)

inline Tensor RandomTensor(const Sizes& shape, uint64_t seed, DType type = DType::kFloat64) {
  return nn::Init::Uniform(-1, 1).Draw(shape, seed, type);
}

inline Tensor Named(const std::vector<NamedTensor>& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found != tensors.end() ? found->tensor : Tensor();
}

/// Whether the shapes are equal, and no element is further off than this.
inline bool Near(const Tensor& got, const Tensor& want, double tolerance = 1e-5) {
  UNSCOPED_INFO(got << " against " << want);
  return got.Shape() == want.Shape() && AllClose(got, want, 0, tolerance);
}

/// The worst entry of the Jacobian of `function` at `inputs`, against central differences. As in
/// Caffe, an error is relative where the derivative is above 1.
inline double JacobianError(const std::function<Tensor()>& function,
                            const std::vector<Tensor>& inputs, double step) {
  const Tensor output = function().Reshape({-1});
  std::vector<std::vector<Tensor>> rows;
  for (const Tensor& element : output.Unbind()) rows.push_back(Grad(element, inputs));
  double worst = 0;
  for (size_t which = 0; which < inputs.size(); ++which) {
    std::vector<Tensor> slices;
    slices.reserve(rows.size());
    for (const auto& row : rows) slices.push_back(row[which].Reshape({-1}));
    const Tensor jacobian = Stack(slices, 1);
    for (int64_t index = 0; index < inputs[which].NumElements(); ++index) {
      const Tensor element = inputs[which].Detach().View({-1})[index];
      const auto value = element.As<double>();
      const auto at = [&](double moved) {
        element.CopyFrom(moved);
        return function().Detach().Reshape({-1}).Clone();
      };
      const Tensor above = at(value + step);
      const Tensor slope = (above - at(value - step)) / (2 * step);
      element.CopyFrom(value);
      const auto error = ((slope - jacobian[index]).Abs() / Where(slope.Abs() > 1, slope.Abs(), 1))
                             .Max()
                             .As<double>();
      worst = error <= worst ? worst : std::isnan(error) ? HUGE_VAL : error;
    }
  }
  return worst;
}

}  // namespace linnet::test
