#pragma once

#include <deque>

#include "linnet/nnet/components/nested.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet::components {

/// A stream for each branch. A row comes out when the slowest branch has given its part.
class ParallelStream final : public ComponentStream {
 public:
  ParallelStream(const std::vector<Nnet>& branches, int output_dim)
      : branches_(branches), output_dim_(output_dim) {
    for (const Nnet& nnet : branches) streams_.emplace_back(nnet);
  }

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool last,
                         StreamState& state) override {
    constexpr int kUsualLag = 64;
    state.branches.resize(branches_.size());
    state.branch_outputs.resize(branches_.size());
    int known = std::numeric_limits<int>::max();
    int first_input = 0;
    for (size_t index = 0; index < branches_.size(); ++index) {
      const ConstMatrixView own = in.Cols(first_input, branches_[index].InputDim());
      first_input += own.NumCols();
      RowQueue& outputs = state.branch_outputs[index];
      outputs.Expect(kUsualLag);
      outputs.Push(streams_[index].Accept(own, last, state.branches[index]));
      known = std::min(known, outputs.NumRows());
    }

    const MatrixView out = out_.Resize(known, output_dim_, in);
    int first_output = 0;
    for (RowQueue& outputs : state.branch_outputs) {
      const ConstMatrixView part = outputs.Rows().Rows(0, known);
      Copy(part, out.Cols(first_output, part.NumCols()));
      first_output += part.NumCols();
      outputs.Drop(known);
    }
    return out;
  }

 private:
  const std::vector<Nnet>& branches_;
  int output_dim_;
  std::deque<NnetStream> streams_;
  MatrixBuffer out_;
};

/// Networks side by side. Each takes the next columns of the input, and gives the next of the
/// output.
class Parallel final : public ComponentImpl<Parallel> {
 public:
  Traits GetTraits() const override { return {.branching = Branching::kSideBySide}; }

  std::unique_ptr<ComponentStream> NewStream() const override {
    return std::make_unique<ParallelStream>(branches_, OutputDim());
  }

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
    for (const std::string& file : models) branches_.push_back(fields.Starting()->from_model(file));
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
