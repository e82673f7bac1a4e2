#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// Minus the KL divergence of the input from each state's distribution, which is a row of counts.
class KlHmm final : public ComponentImpl<KlHmm> {
 public:
  void Describe(Fields& fields) override {
    fields.EndOptions();
    fields.Counts("kl_stats", counts_, Shape::Matrix(OutputDim(), InputDim()));
  }

 private:
  static constexpr double kFloor = 1e-20;

  struct Memory {
    MatrixBuffer logs;
    MatrixBuffer column;
    MatrixBuffer slopes;
  };

  void Prepare(Device device, DataType type) override {
    CuMatrix<double> logs = counts_;
    for (int row = 0; row < logs.NumRows(); ++row) {
      const std::span<double> values = logs.HostRow(row);
      const double total = std::max(std::accumulate(values.begin(), values.end(), 0.0), kFloor);
      for (double& value : values) value = std::log(std::max(value / total, kFloor));
    }
    log_distributions_.Reset(MatrixBuffer(logs, type, device));
    Fill(-1, minus_ones_.Resize(1, OutputDim(), type, device));
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    Activate(BasicActivation::kRelu, in, memory.logs.ResizeLike(in));
    Log(memory.logs, kFloor, memory.logs);
    RowDots(in, memory.logs, memory.column.Resize(in.NumRows(), 1, in));
    MatrixProduct(1, memory.column, Transpose::kNo, minus_ones_, Transpose::kNo, 0, out);
    log_distributions_.Transposed().Multiply(in, out, Write::kAdd);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    auto& [logs, column, slopes] = pass.Saved<Memory>();
    // The slope of x ln x is ln x + 1, without the 1 where the floor holds.
    Fill(1, slopes.ResizeLike(args.in));
    ActivateBackward(BasicActivation::kRelu, args.in, slopes, slopes);
    Add(logs, slopes);
    RowDots(args.out_diff, minus_ones_, column);
    ScaleRows(slopes, column, args.in_diff);
    log_distributions_.Plain().Multiply(args.out_diff, args.in_diff, Write::kAdd);
  }

  CuMatrix<double> counts_{Device::Cpu()};
  Parameter log_distributions_;
  MatrixBuffer minus_ones_;
};

}  // namespace linnet::components
