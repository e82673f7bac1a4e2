#include <array>

#include "bindings.h"
#include "linnet/base/text.h"

namespace linnet::python {
namespace {

nb::dlpack::dtype CodeOf(DType type) {
  using enum nb::dlpack::dtype_code;
  constexpr std::array kCodes = {Bool, UInt, Int, Int, Int, Float, Bfloat, Float, Float, UInt};
  return {static_cast<uint8_t>(kCodes.at(static_cast<int>(type))),
          static_cast<uint8_t>(8 * SizeOf(type)), 1};
}

DType TypeOf(nb::dlpack::dtype code) {
  for (int index = 0; index < static_cast<int>(DType::kQUInt8); ++index) {
    if (CodeOf(static_cast<DType>(index)) == code) return static_cast<DType>(index);
  }
  throw Error(
      "found an array of another type than bool, uint8, int8, int32, int64 or floating point");
}

template <typename Framework>
nb::object Export(const Tensor& tensor) {
  const Tensor::Foreign memory = tensor.Lend();
  Require(!memory.device.IsGpu(), "a tensor on the GPU must first be copied, by to('cpu')");
  Require(memory.type != DType::kQUInt8, "arrays have no quint8; dequantize() converts it");
  const std::vector<size_t> shape(memory.shape.begin(), memory.shape.end());
  const nb::capsule owner(new std::shared_ptr<void>(memory.owner), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  const auto cast = [&]<typename Array>(const Array& /*kind*/) -> nb::object {
    return Array(memory.data, shape.size(), shape.data(), owner, memory.strides.data(),
                 CodeOf(memory.type), nb::device::cpu::value)
        .cast();
  };
  return memory.read_only ? cast(nb::ndarray<Framework, nb::ro>()) : cast(nb::ndarray<Framework>());
}

}  // namespace

Tensor FromArray(const ArrayLike& array) {
  if (nb::isinstance<Tensor>(array.object)) return nb::cast<Tensor>(array.object);
  const nb::object source = nb::hasattr(array.object, "__dlpack__")
                                ? array.object
                                : nb::module_::import_("numpy").attr("asarray")(array.object);
  nb::ndarray<> writable;
  const auto held = std::make_shared<AnyArray>();
  const bool read_only = !nb::try_cast(source, writable, /*convert=*/false);
  if (!nb::try_cast(source, *held, /*convert=*/false))
    throw nb::type_error(
        fmt::format("found {}, expected an array of numbers", nb::inst_name(array.object).c_str())
            .c_str());
  Require(held->device_type() == nb::device::cpu::value,
          "found an array on another device, expected one on the CPU");
  const DType type = TypeOf(held->dtype());
  Require(reinterpret_cast<uintptr_t>(held->data()) % SizeOf(type) == 0,
          "the array's memory is not aligned; copy it first");
  return Tensor::Borrow({held,
                         const_cast<void*>(held->data()),
                         {held->shape_ptr(), held->shape_ptr() + held->ndim()},
                         {held->stride_ptr(), held->stride_ptr() + held->ndim()},
                         type,
                         Device::Cpu(),
                         read_only});
}

AnyNumpy ToNumpy(const Tensor& tensor) {
  Require(tensor.Type() != DType::kBFloat16,
          "NumPy has no bfloat16; to(DType.float32) converts it");
  return {Export<nb::numpy>(tensor)};
}

nb::object ToDlpack(const Tensor& tensor) { return Export<nb::array_api>(tensor); }

Floats ToFloats(const Tensor& tensor) {
  return {ToNumpy(tensor.Detach().To(DType::kFloat32).To(Device::Cpu())).object};
}

TensorDict ToDict(const std::vector<NamedTensor>& tensors) {
  TensorDict dict;
  for (const auto& [name, tensor] : tensors)
    dict[name.c_str()] = nb::cast(tensor, nb::rv_policy::copy);
  return dict;
}

std::vector<NamedTensor> FromDict(const ArrayMapping& tensors) {
  std::vector<NamedTensor> named;
  for (const nb::handle key : tensors.object.attr("keys")())
    named.push_back({nb::str(key).c_str(), FromArray({tensors.object[key]})});
  return named;
}

Device DeviceNamed(std::string_view name) {
  if (name != "cpu" && name != "gpu") throw Error("device: {}", Mismatch(name, "cpu or gpu"));
  return name == "gpu" ? Device::Gpu() : Device::Cpu();
}

}  // namespace linnet::python

bool nanobind::detail::type_caster<linnet::Argument>::from_python(
    handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept try {
  if (PyBool_Check(source.ptr())) {
    value = source.ptr() == Py_True;
  } else if (PyLong_Check(source.ptr())) {
    value = nanobind::cast<int64_t>(source);
  } else if (PyFloat_Check(source.ptr())) {
    value = nanobind::cast<double>(source);
  } else {
    value = linnet::python::FromArray({borrow(source)});
  }
  return true;
} catch (const std::exception&) {
  return false;
}
