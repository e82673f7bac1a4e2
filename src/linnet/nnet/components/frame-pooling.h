#pragma once

#include <algorithm>

#include "linnet/io/matrix-io.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/gather.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// Learned weighted sums over runs of the spliced frames in the input, one sum for each pool.
class FramePooling final : public ComponentImpl<FramePooling> {
 public:
  void Describe(Fields& fields) override {
    std::vector<int> centres;
    std::vector<int> signed_sizes;
    std::vector<float> given_weights;
    fields.Option("<FeatureDim>", &feature_dim_, "values in one frame", Fields::Use::kRequired);
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<Normalize>", &normalize_, "keep each pool's weights positive, with a sum of 1");
    fields.Option("<FrameOffset>", &offsets_,
                  "each pool's first frame; a prototype's follow from `<CentralOffset>`",
                  fields.Starting() != nullptr ? Fields::Use::kOptional : Fields::Use::kRequired);
    fields.Option("<CentralOffset>", &centres, "each pool's frame, counted from the middle one",
                  Fields::Use::kPrototypeRequired);
    fields.Option("<PoolSize>", &signed_sizes,
                  "each pool's frames: forward from its own if positive, and else back",
                  Fields::Use::kPrototypeRequired);
    fields.Option("<PoolWeight>", TaggedValues::Custom{&given_weights, ReadWeights},
                  "the first weights of all pools; otherwise they are equal",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    Require(feature_dim_ >= 1 && InputDim() % feature_dim_ == 0,
            "found <FeatureDim> {}, expected a divisor of the {} inputs", feature_dim_, InputDim());
    if (fields.Starting() != nullptr) PlacePools(centres, signed_sizes);
    DeriveOutputDim(std::ssize(offsets_) * feature_dim_, "<FeatureDim> for each pool");

    fields.Token("<FrameWeight>");
    pools_.resize(offsets_.size());
    size_t used = 0;
    for (size_t p = 0; p < pools_.size(); ++p) {
      const int size = signed_sizes.empty() ? Shape::kAnySize : std::abs(signed_sizes[p]);
      const auto first_value = [&](Random& /*random*/, int /*row*/, int /*col*/) {
        return ++used <= given_weights.size() ? given_weights[used - 1] : 1.0 / size;
      };
      fields.Param(
          fmt::format("weights_{}", p + 1), pools_[p].weights, Shape::Vector(size), first_value,
          {.learn_rate_coef = learn_rate_coef_, .momentum = false, .sums_to_one = normalize_});
      RequireInside(offsets_[p], pools_[p].Size());
    }
    Require(given_weights.empty() || given_weights.size() == used,
            "found {} values in <PoolWeight>, expected {}: those of all pools",
            given_weights.size(), used);
  }

 private:
  struct Pool {
    Parameter weights;
    ColumnGroups spread;  // Repeats each weight over its frame's columns.
    ColumnGroups sum;     // Adds the frames together.

    int Size() const { return weights.Value().NumCols(); }
  };

  struct Memory {
    MatrixBuffer row;
    MatrixBuffer frames;
    MatrixBuffer weights_diff;
  };

  static void ReadWeights(Reader& reader, std::string_view /*name*/, void* target) {
    *static_cast<std::vector<float>*>(target) = ReadVector<float>(reader);
  }

  void RequireInside(int64_t first, int64_t size) const {
    const int frames = InputDim() / feature_dim_;
    Require(first >= 0 && size >= 1 && first + size <= frames,
            "found a pool of {} frames from frame {}, expected one within the input's {}", size,
            first, frames);
  }

  /// A positive size reaches forward from the pool's centre, and a negative one back.
  void PlacePools(const std::vector<int>& centres, const std::vector<int>& signed_sizes) {
    Require(centres.size() == signed_sizes.size(),
            "found {} values in <CentralOffset> and {} in <PoolSize>, expected as many",
            centres.size(), signed_sizes.size());
    offsets_.clear();
    for (size_t p = 0; p < centres.size(); ++p) {
      const int64_t size = signed_sizes[p];
      const int64_t first =
          (InputDim() / feature_dim_ - 1) / 2 + std::min<int64_t>(0, size + 1) + centres[p];
      RequireInside(first, std::abs(size));
      offsets_.push_back(static_cast<int>(first));
    }
  }

  void Prepare(Device device, DataType /*type*/) override {
    const int dim = feature_dim_;
    const auto frame_of = [dim](int col, int /*k*/) { return col / dim; };
    const auto same_feature = [dim](int feature, int frame) { return frame * dim + feature; };
    for (Pool& pool : pools_) {
      pool.spread = ColumnGroups(pool.Size() * dim, 1, pool.Size(), frame_of, device);
      pool.sum = ColumnGroups(dim, pool.Size(), pool.Size() * dim, same_feature, device);
    }
  }

  template <typename View>
  View FramesOf(int p, View in) const {
    return in.Cols(offsets_[p] * feature_dim_, pools_[p].Size() * feature_dim_);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    for (int p = 0; const Pool& pool : pools_) {
      const ConstMatrixView frames = FramesOf(p, in);
      pool.spread.Sum(pool.weights.Value(), 1, memory.row.Resize(1, frames.NumCols(), in));
      MultiplyElements(frames, memory.row, memory.frames.ResizeLike(frames));
      pool.sum.Sum(memory.frames, 1, out.Cols(p++ * feature_dim_, feature_dim_));
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& [row, frames_diff, weights_diff] = pass.Saved<Memory>();
    SetZero(args.in_diff);
    for (int p = 0; p < std::ssize(pools_); ++p) {
      const Pool& pool = pools_[p];
      const ConstMatrixView frames = FramesOf(p, args.in);
      pool.sum.SumBackward(args.out_diff.Cols(p * feature_dim_, feature_dim_), 1,
                           frames_diff.ResizeLike(frames));
      row.Resize(1, frames.NumCols(), frames);
      if (const auto gradient = args.gradients.Of(pool.weights)) {
        SetZero(row);
        AddColumnDots(frames, frames_diff, row);
        pool.spread.SumBackward(row, 1, weights_diff.ResizeLike(*gradient));
        Add(weights_diff, *gradient);
      }
      if (args.in_diff.Empty()) continue;
      pool.spread.Sum(pool.weights.Value(), 1, row);
      MultiplyElements(frames_diff, row, FramesOf(p, args.in_diff), Write::kAdd);
    }
  }

  int feature_dim_ = 0;
  float learn_rate_coef_ = 0.01F;
  bool normalize_ = false;
  std::vector<int> offsets_;
  std::vector<Pool> pools_;
};

}  // namespace linnet::components
