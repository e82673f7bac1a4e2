// Stands in for the rest of this folder in a build without ONNX.
#include "linnet/interop/onnx/onnx.h"

namespace linnet {
namespace {

[[noreturn]] void Refuse() {
  throw Error(
      "this Linnet was built without ONNX; install libonnx-dev, and run ./configure --with-onnx");
}

}  // namespace

ImportedGraph ImportOnnx(const std::string& /*path*/, const OnnxHints& /*hints*/) { Refuse(); }
void ExportOnnx(const Model& /*model*/, bool /*streaming*/, const std::string& /*path*/) {
  Refuse();
}

}  // namespace linnet
