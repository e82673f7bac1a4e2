// Pointwise and row-wise operations. Outputs come last and may be the same view as an input.
// Views of different devices or element types in one call are an error.
#pragma once

#include <cstdint>

#include "linnet/matrix/activation.h"
#include "linnet/matrix/view.h"

namespace linnet {

/// out = scale * in + shift.
void ScaleAndShift(ConstMatrixView in, double scale, double shift, MatrixView out);
void Fill(double value, MatrixView out);

// In these three, `b` may be a single row, which is then used for every row.

/// out = alpha * a + beta * b.
void AddScaled(double alpha, ConstMatrixView a, double beta, ConstMatrixView b, MatrixView out);
/// out += b.
void Add(ConstMatrixView b, MatrixView out);
/// out = a * b, element by element.
void MultiplyElements(ConstMatrixView a, ConstMatrixView b, MatrixView out,
                      Write write = Write::kSet);

void DivideElements(ConstMatrixView a, ConstMatrixView b, MatrixView out);
void Exp(ConstMatrixView in, MatrixView out);
void Sqrt(ConstMatrixView in, MatrixView out);

/// Bounds each element to [-limit, limit]; a limit of 0 is none.
void Clip(ConstMatrixView in, double limit, MatrixView out);
/// out = ln(in + offset).
void Log(ConstMatrixView in, double offset, MatrixView out);

enum class BasicActivation : uint8_t { kSigmoid, kTanh, kRelu, kSoftmax, kLogSoftmax };

void Activate(BasicActivation activation, ConstMatrixView in, MatrixView out);
void ActivateBackward(BasicActivation activation, ConstMatrixView out, ConstMatrixView out_diff,
                      MatrixView in_diff);

void Activate(const Activation& activation, ConstMatrixView in, MatrixView out);
void ActivateBackward(const Activation& activation, ConstMatrixView in, ConstMatrixView out,
                      ConstMatrixView out_diff, MatrixView in_diff);

/// Zeroes elements with probability `rate` and scales the rest by 1 / (1 - rate). The mask depends
/// only on the seed and the position, so the backward pass is the same call.
void Dropout(ConstMatrixView in, double rate, uint64_t seed, MatrixView out);

enum class Distribution : uint8_t { kBernoulli, kGaussian };

/// Draws 0 or 1 with each element's probability, or adds noise of variance 1 to it.
void Sample(Distribution distribution, ConstMatrixView means, uint64_t seed, MatrixView out);

/// Each row becomes (x - mean) * scale, where scale = 1 / sqrt(weight * sum of squares + epsilon).
struct RowNorm {
  bool subtract_mean;
  double weight;
  double epsilon;
};

/// What may follow in the same pass: result = normalised * gain + bias. The bias may be empty.
struct Rescaling {
  ConstMatrixView gain;
  ConstMatrixView bias;
  MatrixView result;
};

/// `scales` is a column, which the backward pass needs.
void NormalizeRows(RowNorm norm, ConstMatrixView in, MatrixView scales, MatrixView out,
                   const Rescaling& then = {});
/// With a gain, `out_diff` is the derivative at the rescaled result.
void NormalizeRowsBackward(RowNorm norm, ConstMatrixView out, ConstMatrixView scales,
                           ConstMatrixView out_diff, MatrixView in_diff, ConstMatrixView gain = {});

/// out(r, c) = in(r, c) * scales(r, 0).
void ScaleRows(ConstMatrixView in, ConstMatrixView scales, MatrixView out,
               Write write = Write::kSet);
/// out(r, 0) = the sum of a(r, c) * b(r, c) over c. `b` may be a single row.
void RowDots(ConstMatrixView a, ConstMatrixView b, MatrixView out);
/// out(0, c) += the sum of a(r, c) * b(r, c) over r.
void AddColumnDots(ConstMatrixView a, ConstMatrixView b, MatrixView out);
void AddColumnSums(ConstMatrixView in, MatrixView out);
/// The first column that holds each row's maximum, into an int32 vector.
void ArgMaxRows(ConstMatrixView in, MatrixView out);

// These two wait for the device.
double SumOfSquares(ConstMatrixView in);
bool AllFinite(ConstMatrixView in);

}  // namespace linnet
