#pragma once

#include "linnet/nnet/components/nested.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "linnet/nnet/run/row-queue.h"

namespace linnet::components {

/// A stream for each branch. A row comes out when the slowest branch has given its part.
class ParallelStream final : public ComponentStream {
 public:
  ParallelStream(const std::vector<Nnet>& branches, int output_dim) : output_dim_(output_dim) {
    for (const Nnet& nnet : branches) branches_.emplace_back(nnet);
  }

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool last) override {
    int known = std::numeric_limits<int>::max();
    for (int first = 0; Branch & branch : branches_) {
      branch.outputs.Push(branch.stream.Accept(in.Cols(first, branch.input_dim), last));
      first += branch.input_dim;
      known = std::min(known, branch.outputs.NumRows());
    }
    const MatrixView out = out_.Resize(known, output_dim_, in);
    for (int first = 0; Branch & branch : branches_) {
      const ConstMatrixView part = branch.outputs.Rows().Rows(0, known);
      Copy(part, out.Cols(first, part.NumCols()));
      first += part.NumCols();
      branch.outputs.Drop(known);
    }
    return out;
  }

 private:
  struct Branch {
    static constexpr int kUsualLag = 64;

    explicit Branch(const Nnet& nnet) : stream(nnet), input_dim(nnet.InputDim()) {}

    NnetStream stream;
    int input_dim;
    RowQueue outputs{kUsualLag};
  };

  int output_dim_;
  std::list<Branch> branches_;
  MatrixBuffer out_;
};

/// Networks side by side. Each takes the next columns of the input, and gives the next of the
/// output.
class Parallel final : public ComponentImpl<Parallel> {
 public:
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
