#pragma once

#include "linnet/matrix/ops/gather.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// The maximum or mean over <PoolSize> neighbouring patches, each of <PoolStride> columns.
class Pooling final : public ComponentImpl<Pooling> {
 public:
  enum class Kind : uint8_t { kMax, kAverage };

  explicit Pooling(Kind kind) : kind_(kind) {}

  void Describe(Fields& fields) override {
    fields.Option("<PoolSize>", &size_, "patches in a pool", Fields::Use::kRequired);
    fields.Option("<PoolStep>", &step_, "patches from one pool to the next",
                  Fields::Use::kRequired);
    fields.Option("<PoolStride>", &stride_, "values in a patch", Fields::Use::kRequired);
    fields.EndOptions();
    RequireDim("<PoolSize>", size_);
    RequireDim("<PoolStep>", step_);
    Require(stride_ >= 1 && InputDim() % stride_ == 0,
            "found <PoolStride> {}, expected a divisor of the {} inputs", stride_, InputDim());
    const int patches = InputDim() / stride_;
    Require(size_ <= patches && (patches - size_) % step_ == 0,
            "pools of {} at steps of {} do not end at the last of {} patches", size_, step_,
            patches);
    DeriveOutputDim(int64_t{1 + (patches - size_) / step_} * stride_, "<PoolStride> for each pool");
    RequireDim("the size of all pools together", int64_t{OutputDim()} * size_);
  }

 private:
  void Prepare(Device device, DataType /*type*/) override {
    const auto source = [step = step_, stride = stride_](int col, int patch) {
      return (col / stride * step + patch) * stride + col % stride;
    };
    pools_ = ColumnGroups(OutputDim(), size_, InputDim(), source, device);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    if (kind_ == Kind::kMax) {
      pools_.Max(in, out);
    } else {
      pools_.Sum(in, 1.0 / size_, out);
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (args.in_diff.Empty()) return;
    if (kind_ == Kind::kMax) {
      pools_.MaxBackward(args.in, args.out, args.out_diff, args.in_diff);
    } else {
      pools_.SumBackward(args.out_diff, 1.0 / size_, args.in_diff);
    }
  }

  Kind kind_;
  int size_ = 0;
  int step_ = 0;
  int stride_ = 0;
  ColumnGroups pools_;
};

}  // namespace linnet::components
