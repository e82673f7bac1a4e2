#include <cstring>

#include "bindings.h"
#include "linnet/io/pipes.h"

namespace linnet::python {
namespace {

/// A message may quote a file name that is not UTF-8.
void Translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
    PyErr_SetObject(static_cast<PyObject*>(type),
                    nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace")).ptr());
  }
}

void Bind(nb::module_& module) {
  const nb::exception<Error> type(module, "Error", PyExc_RuntimeError);
  nb::register_exception_translator(Translate, type.ptr());
  module.def("set_num_threads", SetNumThreads, "count"_a, WithoutGil(),
             "Sizes the one pool. It starts at 1.");
  module.def(
      "set_allow_pipes", SetAllowPipes, "allowed"_a,
      "Whether a file name that ends or starts with | may run its command. It starts as False.");
  BindTensor(module);
  BindFunctions(module);
  BindModel(module);
  BindRecognizer(module);
  BindTraining(module);
  BindTables(module);
}

}  // namespace
}  // namespace linnet::python

NB_MODULE(_core, module) { linnet::python::Bind(module); }  // NOLINT: nanobind's own code.
