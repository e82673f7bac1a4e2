#include <list>

#include "bindings.h"
#include "linnet/base/text.h"

namespace linnet::python {
namespace {

/// A copy. Python's floats become float32, and arrays keep their type.
Tensor MakeTensor(const ArrayLike& values, std::optional<DType> type, std::string_view device,
                  bool requires_grad) {
  const Tensor source = FromArray(values).Detach();
  const DType natural = !nb::hasattr(values.object, "dtype") && IsFloating(source.Type())
                            ? DType::kFloat32
                            : source.Type();
  return Released([&] {
    return source.Clone()
        .To(type.value_or(natural))
        .To(DeviceNamed(device))
        .SetRequiresGrad(requires_grad);
  });
}

Tensor Nll(const Tensor& log_probs, const Tensor& targets, const std::optional<Tensor>& weights,
           int64_t ignore_index, std::string_view reduction) {
  if (reduction != "mean" && reduction != "sum" && reduction != "none")
    throw Error("reduction: {}", Mismatch(reduction, "mean, sum or none"));
  return NllLoss(log_probs, targets,
                 {weights.value_or(Tensor()), ignore_index,
                  reduction == "mean"  ? Reduction::kMean
                  : reduction == "sum" ? Reduction::kSum
                                       : Reduction::kNone});
}

/// The open `with no_grad()` blocks of this thread.
thread_local std::list<NoGrad> open_blocks;
struct NoGradBlock {};

void BindMakers(nb::module_& module) {
  module.def("tensor", MakeTensor, "values"_a, "dtype"_a = nb::none(), "device"_a = "cpu",
             "requires_grad"_a = false, "Copies a number, nested lists or an array.");
  module.def("from_dlpack", FromArray, "array"_a, "Shares the array's memory.");
  module.def(
      "full",
      [](const Sizes& shape, double value, DType type, std::string_view device) {
        return Tensor::Full(shape, value, type, DeviceNamed(device));
      },
      "shape"_a, "value"_a, "dtype"_a = DType::kFloat32, "device"_a = "cpu", WithoutGil());
  for (const int value : {0, 1}) {
    module.def(
        value == 0 ? "zeros" : "ones",
        [value](const Sizes& shape, DType type, std::string_view device) {
          return Tensor::Full(shape, value, type, DeviceNamed(device));
        },
        "shape"_a, "dtype"_a = DType::kFloat32, "device"_a = "cpu", WithoutGil());
  }
  module.def(
      "arange",
      [](int64_t count, std::string_view device) {
        return Tensor::Range(count, DeviceNamed(device));
      },
      "count"_a, "device"_a = "cpu");
  module.def("sparse", Tensor::Sparse, "positions"_a, "values"_a, "shape"_a, WithoutGil());
  module.def(
      "load_safetensors",
      [](const Path& path) {
        return ToDict(Released([&] { return Safetensors::Read(path); }).tensors);
      },
      "path"_a);
  module.def(
      "save_safetensors",
      [](const ArrayMapping& tensors, const Path& path) {
        const Safetensors file{FromDict(tensors)};
        Released([&] { file.Write(path); });
      },
      "tensors"_a, "path"_a);
}

}  // namespace

void BindFunctions(nb::module_& module) {
  BindMakers(module);
  nb::class_<PackedSequence>(module, "PackedSequence",
                             "Sequences one after another, without padding.")
      .def(nb::init<Tensor, std::vector<int>>(), "data"_a, "lengths"_a)
      .def_ro("data", &PackedSequence::data, nb::rv_policy::copy)
      .def_ro("lengths", &PackedSequence::lengths);
  module.def("pack", Pack, "padded"_a, "lengths"_a, "batch_first"_a = false, WithoutGil())
      .def("unpack", Unpack, "packed"_a, "batch_first"_a = false, WithoutGil())
      .def("cat", Cat, "tensors"_a, "axis"_a = 0, WithoutGil())
      .def("stack", Stack, "tensors"_a, "axis"_a = 0, WithoutGil())
      .def("one_hot", OneHot, "classes"_a, "count"_a, WithoutGil())
      .def("upsample_linear", UpsampleLinear, "x"_a, "size"_a, "align_corners"_a = false,
           WithoutGil())
      .def("dropout", Dropout, "x"_a, "rate"_a, "seed"_a, WithoutGil())
      .def("einsum", Einsum, "equation"_a, "operands"_a, WithoutGil())
      .def("where", Where, "condition"_a, "yes"_a, "no"_a, WithoutGil())
      .def(
          "equal", [](const Tensor& a, const Tensor& b) { return a == b; }, "a"_a, "b"_a,
          WithoutGil())
      .def("allclose", AllClose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8, WithoutGil())
      .def("nll_loss", Nll, "log_probs"_a, "targets"_a, "weights"_a = nb::none(),
           "ignore_index"_a = NllOptions().ignore_index, "reduction"_a = "mean", WithoutGil())
      .def("ctc_losses", CtcLosses, "logits"_a, "labels"_a, WithoutGil())
      .def("unscale_and_check", UnscaleAndCheck, "gradient"_a, "flag"_a, "inverse_scale"_a,
           WithoutGil())
      .def(
          "grad",
          [](const Tensor& output, const std::vector<Tensor>& inputs, bool create_graph,
             const std::optional<Tensor>& seed) {
            return Grad(output, inputs, create_graph, seed.value_or(Tensor()));
          },
          "output"_a, "inputs"_a, "create_graph"_a = false, "seed"_a = nb::none(), WithoutGil());
  nb::class_<NoGradBlock>(module, "no_grad", "Inside this block, the thread records nothing.")
      .def(nb::init<>())
      .def("__enter__", [](NoGradBlock&) { open_blocks.emplace_back(); })
      .def("__exit__", [](NoGradBlock&, const nb::args&) {
        if (!open_blocks.empty()) open_blocks.pop_back();
      });
}

}  // namespace linnet::python
