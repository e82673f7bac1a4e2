#include "linnet/matrix/view.h"

#include <algorithm>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/profile.h"

namespace linnet {
namespace {

template <typename From, typename To>
void ConvertRows(ConstMatrixView from, MatrixView to) {
  for (int row = 0; row < from.NumRows(); ++row) {
    std::ranges::copy(from.HostRow<From>(row), to.HostRow<To>(row).begin());
  }
}

void Convert(ConstMatrixView from, MatrixView to) {
  Require(from.Type() != DataType::kInt32 && to.Type() != DataType::kInt32,
          "Copy: cannot convert {} to {}", NameOf(from.Type()), NameOf(to.Type()));
  if (from.GetDevice().IsGpu()) {
    Copy(MatrixBuffer(from, from.Type(), Device::Cpu()), to);
  } else if (to.GetDevice().IsGpu()) {
    Copy(MatrixBuffer(from, to.Type(), Device::Cpu()), to);
  } else if (from.Type() == DataType::kFloat) {
    ConvertRows<float, double>(from, to);
  } else {
    ConvertRows<double, float>(from, to);
  }
}

}  // namespace

void Copy(ConstMatrixView from, MatrixView to) {
  Require(from.NumRows() == to.NumRows() && from.NumCols() == to.NumCols(),
          "Copy: found a {} x {} source, expected {} x {}", from.NumRows(), from.NumCols(),
          to.NumRows(), to.NumCols());
  if (from.Empty()) return;
  if (from.Type() != to.Type()) {
    Convert(from, to);
    return;
  }
  const Device device = from.GetDevice().IsGpu() ? from.GetDevice() : to.GetDevice();
  const ProfileScope scope("Copy", device);
  device.GetBackend().Copy(from, to);
}

void SetZero(MatrixView out) {
  if (out.Empty()) return;
  const ProfileScope scope("SetZero", out.GetDevice());
  out.GetDevice().GetBackend().SetZero(out);
}

}  // namespace linnet
