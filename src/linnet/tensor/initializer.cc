#include "linnet/tensor/initializer.h"

#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet::nn {
namespace {

/// Gram and Schmidt's method. Its second pass removes what rounding left after the first.
Tensor WithOrthonormalRows(const Tensor& matrix) {
  if (matrix.Size(0) > matrix.Size(1))
    return WithOrthonormalRows(matrix.Transpose().Clone()).Transpose();
  for (int64_t index = 0; index < matrix.Size(0); ++index) {
    Tensor row = matrix[index];
    const Tensor before = matrix.Narrow(0, 0, index);
    for (int pass = 0; pass < 2; ++pass) row -= Matmul(Matmul(before, row), before);
    row /= row.Pow(2).Sum().Sqrt();
  }
  return matrix;
}

}  // namespace

Tensor Init::Draw(const Sizes& shape, uint64_t seed, DType type, Device device) const {
  std::vector<double> values(CountElements(shape));
  const int64_t inputs =
      shape.size() > 1 ? CountElements({shape.begin() + 1, shape.end()}) : std::ssize(values);
  Random random(seed);
  for (double& value : values) {
    switch (kind_) {
      case Kind::kUniform: value = random.Uniform(a_, b_); break;
      case Kind::kGaussian: value = a_ + b_ * random.Gaussian(); break;
      case Kind::kKaiming: value = random.Uniform(-1, 1) * std::sqrt(6.0 / inputs); break;
      case Kind::kOrthogonal: value = random.Gaussian(); break;
    }
  }
  Tensor drawn = Tensor::Of(values, Device::Cpu());
  if (kind_ == Kind::kOrthogonal) drawn = WithOrthonormalRows(drawn.View({-1, inputs})) * a_;
  return drawn.Reshape(shape).To(type).To(device);
}

}  // namespace linnet::nn
