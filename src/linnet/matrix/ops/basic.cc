#include "linnet/matrix/ops/basic.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

using kernels::Function;

template <Function kFunction>
void Map(const char* name, ConstMatrixView a, ConstMatrixView b, MatrixView out, double alpha = 0,
         double beta = 0) {
  const Operation op(name, out);
  op.Run(kernels::Pointwise<kFunction>{op.In(a), op.InOrRepeatedRow(b), op.Out(out), alpha, beta});
}

void Softmax(bool log, ConstMatrixView in, MatrixView out) {
  const Operation op("Softmax", out);
  op.Run(kernels::Softmax{{}, op.In(in), op.Out(out), log});
}

void SoftmaxBackward(bool log, ConstMatrixView out, ConstMatrixView out_diff, MatrixView in_diff) {
  const Operation op("SoftmaxBackward", out);
  op.Run(kernels::SoftmaxBackward{{}, op.In(out), op.In(out_diff), op.Out(in_diff), log});
}

/// `b` may be empty, for ones.
void AddColumnTotals(const char* name, ConstMatrixView a, ConstMatrixView b, MatrixView out) {
  constexpr int64_t kElementsPerTeam = 1 << 16;
  constexpr int kUnit = 16;  // Teams do not share a cache line.
  const int cols = a.NumCols();
  Operation(name, a).Out(out, 1, cols);
  if (a.Empty()) return;
  Backend& backend = a.GetDevice().GetBackend();
  const auto teams =
      static_cast<int>(std::clamp<int64_t>(a.Size() / kElementsPerTeam, 1, backend.NumTeams()));
  const int share = (cols / teams / kUnit + 1) * kUnit;
  backend.RunTasks((cols - 1) / share + 1, [&](int team) {
    const auto part = [&](auto view) {
      return view.Cols(team * share, std::min(share, cols - team * share));
    };
    const Operation op(name, part(a));
    const int count = part(a).NumCols();
    op.Run(kernels::AddColumnDots{op.In(part(a)), b.Empty() ? kernels::In{} : op.In(part(b)),
                                  op.Out(part(out), 1, count), a.NumRows()},
           1, count);
  });
}

/// For the activations that have a kernel of their own, and whose slope follows from their output.
std::optional<BasicActivation> AsBasic(const Activation& activation) {
  switch (activation.kind) {
    case Activation::Kind::kSigmoid: return BasicActivation::kSigmoid;
    case Activation::Kind::kTanh: return BasicActivation::kTanh;
    case Activation::Kind::kRelu: return BasicActivation::kRelu;
    default: return std::nullopt;
  }
}

double SumOfProducts(ConstMatrixView a, ConstMatrixView b) {
  if (a.Empty()) return 0;
  MatrixBuffer dots;
  RowDots(a, b, dots.Resize(a.NumRows(), 1, a));
  const std::vector<double> rows = ToVector<double>(dots);
  return std::accumulate(rows.begin(), rows.end(), 0.0);
}

}  // namespace

void ScaleAndShift(ConstMatrixView in, double scale, double shift, MatrixView out) {
  Map<Function::kScaleAndShift>("ScaleAndShift", in, in, out, scale, shift);
}

void Fill(double value, MatrixView out) {
  SetZero(out);
  if (value != 0) ScaleAndShift(out, 1, value, out);
}

void AddScaled(double alpha, ConstMatrixView a, double beta, ConstMatrixView b, MatrixView out) {
  Map<Function::kAddScaled>("AddScaled", a, b, out, alpha, beta);
}

void Add(ConstMatrixView b, MatrixView out) { AddScaled(1, out, 1, b, out); }

void MultiplyElements(ConstMatrixView a, ConstMatrixView b, MatrixView out, Write write) {
  if (write == Write::kAdd) {
    Map<Function::kAddProduct>("MultiplyElements", a, b, out);
  } else {
    Map<Function::kMultiply>("MultiplyElements", a, b, out);
  }
}

void DivideElements(ConstMatrixView a, ConstMatrixView b, MatrixView out) {
  Map<Function::kDivide>("DivideElements", a, b, out);
}

void Exp(ConstMatrixView in, MatrixView out) { Map<Function::kExp>("Exp", in, in, out); }
void Sqrt(ConstMatrixView in, MatrixView out) { Map<Function::kSqrt>("Sqrt", in, in, out); }

void Clip(ConstMatrixView in, double limit, MatrixView out) {
  Map<Function::kClip>("Clip", in, in, out, limit);
}

void Log(ConstMatrixView in, double offset, MatrixView out) {
  Map<Function::kLog>("Log", in, in, out, offset);
}

void Activate(BasicActivation activation, ConstMatrixView in, MatrixView out) {
  switch (activation) {
    case BasicActivation::kSigmoid: return Map<Function::kSigmoid>("Sigmoid", in, in, out);
    case BasicActivation::kTanh: return Map<Function::kTanh>("Tanh", in, in, out);
    case BasicActivation::kRelu: return Map<Function::kRelu>("Relu", in, in, out);
    case BasicActivation::kSoftmax: return Softmax(/*log=*/false, in, out);
    case BasicActivation::kLogSoftmax: return Softmax(/*log=*/true, in, out);
  }
}

void ActivateBackward(BasicActivation activation, ConstMatrixView out, ConstMatrixView out_diff,
                      MatrixView in_diff) {
  switch (activation) {
    case BasicActivation::kSigmoid:
      return Map<Function::kSigmoidBackward>("SigmoidBackward", out, out_diff, in_diff);
    case BasicActivation::kTanh:
      return Map<Function::kTanhBackward>("TanhBackward", out, out_diff, in_diff);
    case BasicActivation::kRelu:
      return Map<Function::kReluBackward>("ReluBackward", out, out_diff, in_diff);
    case BasicActivation::kSoftmax: return SoftmaxBackward(/*log=*/false, out, out_diff, in_diff);
    case BasicActivation::kLogSoftmax: return SoftmaxBackward(/*log=*/true, out, out_diff, in_diff);
  }
}

void Activate(const Activation& activation, ConstMatrixView in, MatrixView out) {
  if (const auto basic = AsBasic(activation)) {
    Activate(*basic, in, out);
    return;
  }
  const Operation op("Activation", out);
  op.Run(kernels::ActivationForward{op.In(in), op.Out(out), activation});
}

void ActivateBackward(const Activation& activation, ConstMatrixView in, ConstMatrixView out,
                      ConstMatrixView out_diff, MatrixView in_diff) {
  if (const auto basic = AsBasic(activation)) {
    ActivateBackward(*basic, out, out_diff, in_diff);
    return;
  }
  const Operation op("ActivationBackward", in_diff);
  op.Run(kernels::ActivationBackward{op.In(in), op.In(out), op.In(out_diff), op.Out(in_diff),
                                     activation});
}

void Dropout(ConstMatrixView in, double rate, uint64_t seed, MatrixView out) {
  const Operation op("Dropout", out);
  op.Run(kernels::Dropout{op.In(in), op.Out(out), seed, rate});
}

void Sample(Distribution distribution, ConstMatrixView means, uint64_t seed, MatrixView out) {
  const Operation op("Sample", out);
  op.Run(kernels::Sample{op.In(means), op.Out(out), seed, distribution == Distribution::kGaussian});
}

void NormalizeRows(RowNorm norm, ConstMatrixView in, MatrixView scales, MatrixView out,
                   const Rescaling& then) {
  const Operation op("NormalizeRows", out);
  op.Run(kernels::Normalize{.in = op.In(in),
                            .out = op.Out(out),
                            .scales = op.Out(scales, out.NumRows(), 1),
                            .centre = norm.subtract_mean,
                            .weight = norm.weight,
                            .epsilon = norm.epsilon,
                            .gain = op.RowIfAny(then.gain),
                            .bias = op.RowIfAny(then.bias),
                            .result = then.gain.Empty() ? kernels::Out{} : op.Out(then.result)});
}

void NormalizeRowsBackward(RowNorm norm, ConstMatrixView out, ConstMatrixView scales,
                           ConstMatrixView out_diff, MatrixView in_diff, ConstMatrixView gain) {
  const Operation op("NormalizeRowsBackward", out);
  op.Run(kernels::NormalizeBackward{.out = op.In(out),
                                    .scales = op.In(scales, out.NumRows(), 1),
                                    .out_diff = op.In(out_diff),
                                    .in_diff = op.Out(in_diff),
                                    .centre = norm.subtract_mean,
                                    .weight = norm.weight,
                                    .gain = op.RowIfAny(gain)});
}

void ScaleRows(ConstMatrixView in, ConstMatrixView scales, MatrixView out, Write write) {
  const Operation op("ScaleRows", out);
  op.Run(kernels::ScaleRows{op.In(in), op.In(scales, out.NumRows(), 1), op.Out(out),
                            write == Write::kAdd});
}

void RowDots(ConstMatrixView a, ConstMatrixView b, MatrixView out) {
  const Operation op("RowDots", a);
  op.Run(kernels::RowDots{{}, op.In(a), op.InOrRepeatedRow(b), op.Out(out, a.NumRows(), 1)});
}

void AddColumnDots(ConstMatrixView a, ConstMatrixView b, MatrixView out) {
  Operation("AddColumnDots", a).In(b);
  AddColumnTotals("AddColumnDots", a, b, out);
}

void AddColumnSums(ConstMatrixView in, MatrixView out) {
  AddColumnTotals("AddColumnSums", in, {}, out);
}

void ArgMaxRows(ConstMatrixView in, MatrixView out) {
  const Operation op("ArgMaxRows", in);
  op.Run(kernels::ArgMax{{}, op.In(in), op.Indices(out, in.NumRows())});
}

double SumOfSquares(ConstMatrixView in) { return SumOfProducts(in, in); }

bool AllFinite(ConstMatrixView in) {
  // Zero times a number is zero, unless it is infinite or NaN.
  MatrixBuffer zeros;
  SetZero(zeros.Resize(1, in.NumCols(), in));
  return SumOfProducts(in, zeros) == 0;
}

}  // namespace linnet
