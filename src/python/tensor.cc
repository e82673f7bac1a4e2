#include <sstream>

#include "bindings.h"

namespace linnet::python {
namespace {

using TensorClass = nb::class_<Tensor>;
using IntTuple = Typed<nb::detail::const_name("tuple[int, ...]")>;

Tensor Sliced(const Tensor& tensor, int axis, const nb::slice& slice, bool view_only) {
  const auto [start, stop, step, count] = slice.compute(tensor.Size(axis));
  if (step == 1) return tensor.Narrow(axis, start, static_cast<int64_t>(count));
  Require(!view_only, "cannot assign to a slice with a step");
  Sizes indices(count);
  for (int64_t k = 0; k < std::ssize(indices); ++k) indices[k] = start + k * step;
  return tensor.IndexSelect(axis, indices);
}

/// Integers, slices, None and one ellipsis. A slice with a step gives a copy.
Tensor Index(Tensor tensor, nb::handle key, bool view_only) {
  const nb::tuple items =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int unnamed = tensor.Rank();
  for (const nb::handle item : items) unnamed -= item.is_none() || item.is(nb::ellipsis()) ? 0 : 1;
  if (unnamed < 0) throw nb::index_error("found more indices than the tensor has axes");
  int axis = 0;
  for (const nb::handle item : items) {
    int64_t index = 0;
    if (item.is(nb::ellipsis())) {
      axis += std::exchange(unnamed, 0);
    } else if (item.is_none()) {
      tensor = tensor.Unsqueeze(axis++);
    } else if (nb::isinstance<nb::slice>(item)) {
      tensor = Sliced(tensor, axis++, nb::borrow<nb::slice>(item), view_only);
    } else if (PyBool_Check(item.ptr()) ||
               !nb::try_cast(item, index, /*convert=*/PyIndex_Check(item.ptr()) != 0)) {
      throw nb::type_error(
          "expected integers, slices, None or ... as indices; see index_select and where");
    } else if (index < -tensor.Size(axis) || index >= tensor.Size(axis)) {
      throw nb::index_error(
          fmt::format("found the index {} on an axis of size {}", index, tensor.Size(axis))
              .c_str());
    } else {
      tensor = tensor.Select(axis, index);
    }
  }
  return tensor;
}

Anything ToList(const Tensor& tensor) {
  const Tensor dense = tensor.Detach().ToDense().To(Device::Cpu());
  const bool numpy_lacks = tensor.Type() == DType::kBFloat16 || tensor.Type() == DType::kQUInt8;
  return {ToNumpy(numpy_lacks ? dense.To(DType::kFloat32) : dense).object.attr("tolist")()};
}

void BindExchange(TensorClass& type) {
  type.def("numpy", ToNumpy, "Shares the memory.")
      .def("__array__",
           [](const Tensor& self, const nb::args& args, const nb::kwargs& kwargs) {
             return AnyNumpy{nb::module_::import_("numpy").attr("asarray")(ToNumpy(self).object,
                                                                           *args, **kwargs)};
           })
      .def("__dlpack__",
           [](const Tensor& self, const nb::kwargs& kwargs) {
             return Anything{ToDlpack(self).attr("__dlpack__")(**kwargs)};
           })
      .def("__dlpack_device__",
           [](const Tensor& self) { return Anything{ToDlpack(self).attr("__dlpack_device__")()}; })
      .def("tolist", ToList)
      .def("item", [](const Tensor& self) { return ToList(self.Reshape({})); })
      .def("__float__", &Tensor::As<double>)
      .def("__int__", &Tensor::As<int64_t>)
      .def("__bool__", &Tensor::As<bool>)
      .def("__repr__",
           [](const Tensor& self) {
             return (std::ostringstream() << "Tensor(" << self << ")").str();
           })
      .def_prop_ro("shape",
                   [](const Tensor& self) { return IntTuple{nb::tuple(nb::cast(self.Shape()))}; })
      .def_prop_ro("strides",
                   [](const Tensor& self) { return IntTuple{nb::tuple(nb::cast(self.Strides()))}; })
      .def_prop_ro("ndim", &Tensor::Rank)
      .def_prop_ro("dtype", &Tensor::Type)
      .def_prop_ro("layout", &Tensor::GetLayout)
      .def_prop_ro("device",
                   [](const Tensor& self) { return self.GetDevice().IsGpu() ? "gpu" : "cpu"; })
      .def("to", nb::overload_cast<DType>(&Tensor::To, nb::const_), "dtype"_a, WithoutGil())
      .def(
          "to",
          [](const Tensor& self, std::string_view device) { return self.To(DeviceNamed(device)); },
          "device"_a, WithoutGil())
      .def("quantize", &Tensor::Quantize, "scale"_a, "zero_point"_a, WithoutGil());
  // So that an array on the left of an operator leaves the work, and the gradient, to the tensor.
  type.attr("__array_priority__") = 1000;
}

void BindViews(TensorClass& type) {
  type.def("__len__", [](const Tensor& self) { return self.Size(0); })
      .def("__iter__",
           [](const Tensor& self) {
             return nb::typed<nb::iterator, Tensor>(nb::iter(nb::cast(self.Unbind())));
           })
      .def(
          "__getitem__",
          [](const Tensor& self, nb::handle key) { return Index(self, key, /*view_only=*/false); },
          "key"_a.none())
      .def("__setitem__",
           [](const Tensor& self, nb::handle key, const Argument& value) {
             Index(self, key, /*view_only=*/true).CopyFrom(value);
           })
      .def("view", &Tensor::View, "shape"_a)
      .def("reshape", &Tensor::Reshape, "shape"_a, WithoutGil())
      .def("expand", &Tensor::Expand, "shape"_a)
      .def("unsqueeze", &Tensor::Unsqueeze, "axis"_a)
      .def("squeeze", &Tensor::Squeeze, "axis"_a = nb::none())
      .def("permute", &Tensor::Permute, "axes"_a)
      .def("transpose", &Tensor::Transpose, "a"_a = -2, "b"_a = -1)
      .def("chunk", &Tensor::Chunk, "count"_a, "axis"_a = 0)
      .def("index_select", &Tensor::IndexSelect, "axis"_a, "indices"_a, WithoutGil());
}

using Binary = Tensor (*)(const Argument&, const Argument&);

void BindOperator(TensorClass& type, const std::string& name, Binary function) {
  type.def(("__" + name + "__").c_str(),
           [function](const Tensor& a, const Argument& b) { return function(a, b); },
           nb::is_operator(), WithoutGil());
}

void BindArithmetic(TensorClass& type, const std::string& name, Binary function,
                    Tensor& (Tensor::*in_place)(const Argument&)) {
  BindOperator(type, name, function);
  type.def(("__r" + name + "__").c_str(),
           [function](const Tensor& a, const Argument& b) { return function(b, a); },
           nb::is_operator(), WithoutGil());
  type.def(("__i" + name + "__").c_str(),
           [in_place](Tensor a, const Argument& b) { return Tensor((a.*in_place)(b)); },
           nb::is_operator(), WithoutGil());
}

void BindMathematics(TensorClass& type) {
  BindArithmetic(type, "add", linnet::operator+, &Tensor::operator+=);
  BindArithmetic(type, "sub", linnet::operator-, &Tensor::operator-=);
  BindArithmetic(type, "mul", linnet::operator*, &Tensor::operator*=);
  BindArithmetic(type, "truediv", linnet::operator/, &Tensor::operator/=);
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Binary>>{
           {"lt", linnet::operator<}, {"le", linnet::operator<=}, {"gt", linnet::operator>}, {"ge", linnet::operator>=}, {"eq", Eq}, {"ne", Ne}})
    BindOperator(type, name, function);
  for (const auto& [name, method] :
       std::initializer_list<std::pair<const char*, Tensor (Tensor::*)() const>>{
           {"exp", &Tensor::Exp},
           {"log", &Tensor::Log},
           {"sqrt", &Tensor::Sqrt},
           {"tanh", &Tensor::Tanh},
           {"sigmoid", &Tensor::Sigmoid},
           {"abs", &Tensor::Abs},
           {"__abs__", &Tensor::Abs},
           {"relu", &Tensor::Relu},
           {"clone", &Tensor::Clone},
           {"contiguous", &Tensor::Contiguous},
           {"detach", &Tensor::Detach},
           {"dequantize", &Tensor::Dequantize},
           {"to_dense", &Tensor::ToDense},
           {"to_packed", &Tensor::ToPacked},
           {"to_sparse", &Tensor::ToSparse},
           {"sparse_positions", &Tensor::SparsePositions},
           {"sparse_values", &Tensor::SparseValues}})
    type.def(name, method, WithoutGil());
  for (const auto& [name, method] : {std::pair("sum", &Tensor::Sum),
                                     {"mean", &Tensor::Mean},
                                     {"max", &Tensor::Max},
                                     {"argmax", &Tensor::ArgMax},
                                     {"any", &Tensor::Any},
                                     {"all", &Tensor::All}})
    type.def(name, method, "axis"_a = nb::none(), "keep"_a = false, WithoutGil());
  type.def("softmax", &Tensor::Softmax, "axis"_a = -1, WithoutGil())
      .def("log_softmax", &Tensor::LogSoftmax, "axis"_a = -1, WithoutGil())
      .def("__pow__", &Tensor::Pow, WithoutGil())
      .def(
          "__neg__", [](const Tensor& self) { return -self; }, WithoutGil())
      .def("__matmul__", Matmul, nb::is_operator(), WithoutGil())
      .def(
          "__rmatmul__", [](const Tensor& a, const Tensor& b) { return Matmul(b, a); },
          nb::is_operator(), WithoutGil())
      .def("copy_from", &Tensor::CopyFrom, "source"_a, WithoutGil())
      .def("set_data", &Tensor::SetData, "other"_a)
      .def_prop_rw("requires_grad", &Tensor::RequiresGrad,
                   [](const Tensor& self, bool required) { self.SetRequiresGrad(required); })
      .def_prop_ro("grad",
                   [](const Tensor& self) {
                     return self.Grad().Defined() ? std::optional(self.Grad()) : std::nullopt;
                   })
      .def("clear_grad", &Tensor::ClearGrad)
      .def(
          "backward",
          [](const Tensor& self, const std::optional<Tensor>& seed) {
            self.Backward(seed.value_or(Tensor()));
          },
          "seed"_a = nb::none(), WithoutGil());
}

}  // namespace

void BindTensor(nb::module_& module) {
  nb::enum_<DType> types(module, "DType");
  for (int index = 0; index <= static_cast<int>(DType::kQUInt8); ++index)
    types.value(NameOf(static_cast<DType>(index)), static_cast<DType>(index));
  nb::enum_<Layout>(module, "Layout")
      .value("dense", Layout::kDense)
      .value("packed", Layout::kPacked)
      .value("sparse", Layout::kSparse);
  TensorClass type(module, "Tensor",
                   "An N-d array that can record how it was made, and so give gradients.");
  type.def(
      "__init__", [](Tensor* self, const ArrayLike& array) { new (self) Tensor(FromArray(array)); },
      "array"_a, "Shares the array's memory.");
  nb::implicitly_convertible<AnyArray, Tensor>();
  BindExchange(type);
  BindViews(type);
  BindMathematics(type);
}

}  // namespace linnet::python
