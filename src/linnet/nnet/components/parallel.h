#pragma once

#include "linnet/nnet/components/nested.h"

namespace linnet::components {

/// Networks side by side. Each takes the next columns of the input, and gives the next of the
/// output.
class Parallel final : public ComponentImpl<Parallel> {
 public:
  void Describe(Fields& fields) override {
    std::vector<std::string> models;
    std::vector<std::string> prototypes;
    fields.Option("<NestedNnet>", FileList(models),
                  "the branches' model files, then `</NestedNnet>`", Fields::Use::kPrototype);
    fields.Option("<NestedNnetFilename>", FileList(models),
                  "the same, up to `</NestedNnetFilename>`", Fields::Use::kPrototype);
    fields.Option("<NestedNnetProto>", FileList(prototypes),
                  "the branches' prototype files, then `</NestedNnetProto>`",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    for (const std::string& file : models)
      branches_.push_back(Model::Read(file, Device::Cpu()).nnet);
    for (const std::string& file : prototypes)
      branches_.push_back(fields.Starting()->from_prototype(file));
    DescribeNetworks(fields, "<NestedNnetCount>", "<NestedNnet>", "branch", branches_);
    fields.Token("</ParallelComponent>");
    int64_t inputs = 0;
    int64_t outputs = 0;
    for (const Nnet& branch : branches_) {
      inputs += branch.InputDim();
      outputs += branch.OutputDim();
    }
    Require(inputs == InputDim(), "found {} inputs, expected {}: those of the branches together",
            InputDim(), inputs);
    DeriveOutputDim(outputs, "those of the branches together");
  }

 private:
  struct Columns {
    int first;
    int count;

    template <typename View>
    View Of(View view) const {
      return view.Empty() && view.NumCols() == 0 ? view : view.Cols(first, count);
    }
  };

  void ForEachBranch(ComponentPass& pass,
                     FunctionRef<void(NnetPass&, Columns in, Columns out)> visit) const {
    Columns in{};
    Columns out{};
    for (int index = 0; const Nnet& branch : branches_) {
      in = {in.first + in.count, branch.InputDim()};
      out = {out.first + out.count, branch.OutputDim()};
      visit(pass.Nested(index++, branch), in, out);
    }
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    ForEachBranch(pass, [&](NnetPass& branch, Columns inputs, Columns outputs) {
      Copy(branch.Forward(inputs.Of(in), pass.layout), outputs.Of(out));
    });
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    ForEachBranch(pass, [&](NnetPass& branch, Columns inputs, Columns outputs) {
      branch.Backward(outputs.Of(args.out_diff), args.gradients, inputs.Of(args.in_diff));
    });
  }

  std::vector<Nnet> branches_;
};

}  // namespace linnet::components
