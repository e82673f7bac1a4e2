#pragma once

#include <numeric>

#include "linnet/matrix/ops/gather.h"
#include "linnet/nnet/components/affine.h"

namespace linnet::components {

/// Filters that slide along the bands of each frame. The input is several spliced frames of
/// <PatchStride> bands; a patch takes <PatchDim> bands from each. Outputs are by patch, then
/// filter.
class Convolutional final : public ComponentImpl<Convolutional> {
 public:
  void KeepOnlyPacked() override { map_.weights.KeepOnlyPacked(); }

  void Describe(Fields& fields) override {
    AffineMap::Spreads spreads;
    fields.Option("<PatchDim>", &patch_dim_, "bands in a patch", Fields::Use::kRequired);
    fields.Option("<PatchStep>", &patch_step_, "bands from one patch to the next",
                  Fields::Use::kRequired);
    fields.Option("<PatchStride>", &patch_stride_, "bands in a frame", Fields::Use::kRequired);
    fields.NewLine();
    map_.ListOptions(fields, spreads);
    fields.EndOptions();
    CheckSizes();
    const int filters = OutputDim() / NumPatches();
    fields.NewLine();
    fields.Token("<Filters>");
    fields.NewLine();
    fields.Param(
        "filters", map_.weights, Shape::Matrix(filters, PatchSize()),
        Gaussian(spreads.weight_deviation),
        {.learn_rate_coef = map_.learn_rate_coef, .max_norm = map_.max_norm, .momentum = false});
    fields.Token("<Bias>");
    fields.NewLine();
    fields.Param("bias", map_.bias, Shape::Vector(filters),
                 Uniform(spreads.bias_range / 2, spreads.bias_mean),
                 {.learn_rate_coef = map_.bias_learn_rate_coef, .momentum = false});
  }

 private:
  struct Memory {
    MatrixBuffer patches;
    MatrixBuffer patches_diff;
    MatrixBuffer dense_diff;
  };

  int NumPatches() const { return 1 + (patch_stride_ - patch_dim_) / patch_step_; }
  int PatchSize() const { return InputDim() / patch_stride_ * patch_dim_; }

  /// With a row for each patch of each frame, the convolution is one product.
  template <typename View>
  View ByPatch(View frames) const {
    return frames.Reshaped(frames.NumRows() * NumPatches(), frames.NumCols() / NumPatches());
  }

  void CheckSizes() const {
    RequireDim("<PatchDim>", patch_dim_);
    RequireDim("<PatchStep>", patch_step_);
    Require(
        patch_stride_ >= patch_dim_ && InputDim() % patch_stride_ == 0,
        "found <PatchStride> {}, expected a divisor of the {} inputs, and at least <PatchDim> {}",
        patch_stride_, InputDim(), patch_dim_);
    Require((patch_stride_ - patch_dim_) % patch_step_ == 0,
            "patches of {} at steps of {} do not end at the last of {} bands", patch_dim_,
            patch_step_, patch_stride_);
    Require(OutputDim() % NumPatches() == 0,
            "found {} outputs, expected a multiple of the {} patches", OutputDim(), NumPatches());
    RequireDim("the size of all patches together", int64_t{NumPatches()} * PatchSize());
  }

  void Prepare(Device device, DataType /*type*/) override {
    const auto source = [size = PatchSize(), bands = patch_dim_, step = patch_step_,
                         stride = patch_stride_](int col, int /*k*/) {
      return col % size / bands * stride + col / size * step + col % bands;
    };
    patch_columns_ = ColumnGroups(NumPatches() * PatchSize(), 1, InputDim(), source, device);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const MatrixView patches =
        pass.Saved<Memory>().patches.Resize(in.NumRows(), NumPatches() * PatchSize(), in);
    patch_columns_.Sum(in, 1, patches);
    map_.Forward(ByPatch(patches), ByPatch(out), pass.options);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const ConstMatrixView out_diff =
        args.out_diff.IsDense() ? args.out_diff : memory.dense_diff.Assign(args.out_diff);
    const MatrixView patches_diff =
        args.in_diff.Empty() ? MatrixView() : memory.patches_diff.ResizeLike(memory.patches);
    map_.Backward(ByPatch(memory.patches.View()), ByPatch(out_diff), ByPatch(patches_diff),
                  args.gradients);
    if (!args.in_diff.Empty()) patch_columns_.SumBackward(patches_diff, 1, args.in_diff);
  }

  int patch_dim_ = 0;
  int patch_step_ = 0;
  int patch_stride_ = 0;
  AffineMap map_;
  ColumnGroups patch_columns_;
};

}  // namespace linnet::components
