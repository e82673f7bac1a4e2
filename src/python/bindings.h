// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "linnet/linnet.h"

namespace linnet::python {

namespace nb = nanobind;
using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls): each part uses it.

using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using AnyArray = nb::ndarray<nb::ro>;

/// Any object, which the stubs show as this type.
template <nb::detail::descr kName>
struct Typed {
  nb::object object;
};
using ArrayLike = Typed<nb::detail::const_name("ArrayLike")>;
using AnyNumpy = Typed<nb::detail::const_name("NDArray[typing.Any]")>;
using Floats = Typed<nb::detail::const_name("NDArray[numpy.float32]")>;
using ArrayMapping = Typed<nb::detail::const_name("collections.abc.Mapping[str, ArrayLike]")>;
using AudioSource = Typed<nb::detail::const_name("str | os.PathLike[str] | ArrayLike")>;
using Anything = Typed<nb::detail::const_name("typing.Any")>;
using TensorDict = nb::typed<nb::dict, nb::str, Tensor>;

/// Runs `work` without the GIL, from a function that holds it.
auto Released(const auto& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// Shares the memory of anything that speaks DLPack. NumPy converts the rest.
Tensor FromArray(const ArrayLike& array);
/// These share the tensor's memory too.
AnyNumpy ToNumpy(const Tensor& tensor);
nb::object ToDlpack(const Tensor& tensor);
/// A copy only if the tensor is not float32 on the CPU.
Floats ToFloats(const Tensor& tensor);

/// Floating point between -1 and 1, or int16, of (samples,) or (samples, channels).
std::vector<float> MonoSamples(nb::handle source);
inline bool IsPath(nb::handle source) {
  return nb::isinstance<nb::str>(source) || nb::hasattr(source, "__fspath__");
}

TensorDict ToDict(const std::vector<NamedTensor>& tensors);
std::vector<NamedTensor> FromDict(const ArrayMapping& tensors);
/// "cpu" or "gpu".
Device DeviceNamed(std::string_view name);

void BindTensor(nb::module_& module);
void BindFunctions(nb::module_& module);
void BindModel(nb::module_& module);
void BindRecognizer(nb::module_& module);
void BindTraining(nb::module_& module);
void BindTables(nb::module_& module);

}  // namespace linnet::python

// NOLINTBEGIN(readability-identifier-naming): nanobind names these.
namespace nanobind::detail {

template <descr kName>
struct type_caster<linnet::python::Typed<kName>> {
  NB_TYPE_CASTER(linnet::python::Typed<kName>, kName)

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return true;
  }
  static handle from_cpp(const Value& typed, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return typed.object.inc_ref();
  }
};

/// Takes a tensor, a number or an array.
template <>
struct type_caster<linnet::Argument> {
  NB_TYPE_CASTER(linnet::Argument, const_name("ArrayLike"))

  type_caster() : value(linnet::Tensor()) {}
  bool from_python(handle source, uint8_t flags, cleanup_list* cleanup) noexcept;
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
