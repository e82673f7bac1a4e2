#include "linnet/interop/onnx/description/weight-runs.h"

#include "linnet/base/text.h"

namespace linnet {
namespace {

/// How many blocks of `block` offsets, from the first on, each lie `stride` after the one before.
int64_t CountRepeats(std::span<const int64_t> offsets, int64_t block, int64_t stride) {
  int64_t end = block;
  while (end < std::ssize(offsets) && offsets[end] - offsets[end - block] == stride) ++end;
  return end / block;
}

}  // namespace

Sizes WeightRun::Offsets(int64_t limit) const {
  const auto require_inside = [&](bool inside) {
    Require(inside, "its weights do not fit in the {} values of {}", limit, Quoted(initializer));
  };
  Require(sizes.size() == strides.size(), "expected a stride for each size");
  require_inside(first >= 0 && first < limit);
  Sizes offsets = {first};
  for (auto axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    const int64_t block = std::ssize(offsets);
    const int64_t stride = strides[axis];
    require_inside(sizes[axis] >= 1 && sizes[axis] <= limit / block);
    require_inside(stride > -limit && stride < limit);
    offsets.resize(block * sizes[axis]);
    for (int64_t index = block; index < std::ssize(offsets); ++index) {
      offsets[index] = offsets[index - block] + stride;
      if (offsets[index] < 0 || offsets[index] >= limit) require_inside(false);
    }
  }
  return offsets;
}

WeightRuns FindRuns(std::span<const int64_t> offsets, const std::string& initializer,
                    bool negated) {
  WeightRuns runs;
  while (!offsets.empty()) {
    WeightRun run{.initializer = initializer, .first = offsets[0], .negated = negated};
    // The run gains an outer axis for as long as all that it covers repeats at a fixed distance.
    int64_t covered = 1;
    while (covered < std::ssize(offsets)) {
      const int64_t stride = offsets[covered] - offsets[0];
      const int64_t repeats = CountRepeats(offsets, covered, stride);
      if (repeats == 1) break;
      run.sizes.insert(run.sizes.begin(), repeats);
      run.strides.insert(run.strides.begin(), stride);
      covered *= repeats;
    }
    runs.push_back(std::move(run));
    offsets = offsets.subspan(covered);
  }
  return runs;
}

Sizes WeightMasks::Claim(const WeightRun& run, int64_t size) {
  Sizes offsets = run.Offsets(size);
  std::vector<bool>& mask = masks_[run.initializer];
  mask.resize(size);
  for (const int64_t offset : offsets) {
    if (mask[offset]) throw Error("it takes a value of {} twice", Quoted(run.initializer));
    mask[offset] = true;
  }
  return offsets;
}

const std::vector<bool>& WeightMasks::Of(const std::string& initializer) const {
  static const std::vector<bool> none;
  const auto found = masks_.find(initializer);
  return found != masks_.end() ? found->second : none;
}

}  // namespace linnet
