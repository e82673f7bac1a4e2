#include "linnet/train/augment.h"

#include <algorithm>
#include <cmath>

#include "linnet/matrix/ops.h"

namespace linnet {
namespace {

// One time mask hides at most this share of an utterance, so that a short word survives it.
constexpr int kTimeMaskDivisor = 5;

CuMatrix<float> Stretch(const CuMatrix<float>& frames, int count) {
  CuMatrix<float> stretched(count, frames.NumCols(), Device::Cpu());
  const int last = frames.NumRows() - 1;
  for (int row = 0; row < count; ++row) {
    const double position =
        std::clamp<double>(SourcePosition(row, count, frames.NumRows()), 0, last);
    const int before = static_cast<int>(position);
    const double share = position - before;
    AddScaled(1 - share, frames.View().Rows(before, 1), share,
              frames.View().Rows(std::min(before + 1, last), 1), stretched.View().Rows(row, 1));
  }
  return stretched;
}

}  // namespace

Augmenter::Augmenter(const AugmentOptions& options, std::vector<float> mean,
                     std::vector<float> per_decibel)
    : options_(options), mean_(std::move(mean)), per_decibel_(std::move(per_decibel)) {}

int Augmenter::DrawLength(int frames, Random& random) const {
  return std::max(
      static_cast<int>(std::lround(frames * (1 + options_.time_stretch * random.Uniform(-1, 1)))),
      1);
}

CuMatrix<float> Augmenter::Apply(const CuMatrix<float>& frames, int length, Random& random) const {
  CuMatrix<float> varied = Stretch(frames, length);
  if (options_.gain != 0)
    AddScaled(1, varied, options_.gain * random.Uniform(-1, 1), ViewOf(per_decibel_), varied);
  Mask(varied, random);
  return varied;
}

void Augmenter::Mask(CuMatrix<float>& frames, Random& random) const {
  const int rows = frames.NumRows();
  const int cols = frames.NumCols();
  const auto hide = [&](int first_row, int height, int first_col, int width) {
    for (int row = first_row; row < first_row + height; ++row) {
      std::copy_n(mean_.begin() + first_col, width, frames.HostRow(row).begin() + first_col);
    }
  };
  for (int mask = 0; mask < options_.freq_masks; ++mask) {
    const int width = random.Below(std::min(options_.freq_mask_width, cols / 2) + 1);
    hide(0, rows, random.Below(cols - width + 1), width);
  }
  const auto time_masks =
      static_cast<int>(options_.time_masks * static_cast<double>(rows) / 100 + random.Uniform());
  for (int mask = 0; mask < time_masks; ++mask) {
    const int height =
        random.Below(std::min(options_.time_mask_width, rows / kTimeMaskDivisor) + 1);
    hide(random.Below(rows - height + 1), height, 0, cols);
  }
}

}  // namespace linnet
