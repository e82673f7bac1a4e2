#pragma once

#include "linnet/matrix/ops/gather.h"
#include "linnet/nnet/components/splice.h"

namespace linnet::components {

/// Picks input columns by number, counted from 1.
class CopyColumns final : public ComponentImpl<CopyColumns> {
 public:
  void Describe(Fields& fields) override {
    DescribeIntList("copy_from_indices", sources_, fields);
    DeriveOutputDim(std::ssize(sources_), "one for each listed column");
    for (const int source : sources_) {
      Require(source >= 1 && source <= InputDim(), "found the column {}, expected 1 to {}", source,
              InputDim());
    }
  }

 private:
  void Prepare(Device device, DataType /*type*/) override {
    const auto source = [sources = sources_](int col, int /*k*/) { return sources[col] - 1; };
    columns_ = ColumnGroups(OutputDim(), 1, InputDim(), source, device);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    columns_.Sum(in, 1, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (!args.in_diff.Empty()) columns_.SumBackward(args.out_diff, 1, args.in_diff);
  }

  std::vector<int> sources_;
  ColumnGroups columns_;
};

}  // namespace linnet::components
