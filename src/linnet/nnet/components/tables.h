// Components that look rows up in a learned table: by a token's number, or by a frame's position.
#pragma once

#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/gather.h"
#include "linnet/nnet/component.h"
#include "linnet/nnet/run/stream-state.h"

namespace linnet::components {

/// The base of both.
class TableLayer : public Component {
 protected:
  void ListOptions(Fields& fields, std::string_view size_help, float& deviation) {
    fields.Option("<Size>", &size_, size_help, Fields::Use::kRequired);
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<ParamStddev>", &deviation, "deviation of the first values",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    RequireDim("<Size>", size_);
    fields.NewLine();
  }

  int size_ = 0;
  float learn_rate_coef_ = 1;
  Parameter table_;
};

class Embedding final : public ComponentImpl<Embedding, TableLayer> {
 public:
  Traits GetTraits() const override { return {.is_embedding = true}; }
  /// A decoder also multiplies by the table.
  void KeepOnlyPacked() override { table_.KeepOnlyPacked(); }

  void Describe(Fields& fields) override {
    float deviation = 0.1F;
    ListOptions(fields, "tokens", deviation);
    Require(InputDim() == 1, "found {} inputs, expected 1: a token's number", InputDim());
    fields.Param("table", table_, Shape::Factor(size_, OutputDim()), Gaussian(deviation),
                 {learn_rate_coef_});
  }

 private:
  std::vector<int> TokensIn(ConstMatrixView in) const {
    std::vector<int> tokens;
    for (const double number : ToVector<double>(in)) {
      const double nearest = std::rint(number);
      Require(nearest >= 0 && nearest < size_, "found the token {}, expected 0 to {}", number,
              size_ - 1);
      tokens.push_back(static_cast<int>(nearest));
    }
    return tokens;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const std::vector<int> tokens = TokensIn(in);
    if (table_.IsOnlyPacked()) {
      for (int row = 0; row < out.NumRows(); ++row)
        table_.Transposed().UnpackRow(tokens[row], out.Rows(row, 1));
      return;
    }
    auto& rows = pass.Scratch<RowMap>();
    rows.Assign(tokens, size_, in.GetDevice());
    rows.Gather(table_.Value(), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    SetZero(args.in_diff);
    const auto gradient = args.gradients.Of(table_);
    if (!gradient) return;
    // One after another, because a token may come twice.
    for (int row = 0; const int token : TokensIn(args.in))
      Add(args.out_diff.Rows(row++, 1), gradient->Rows(token, 1));
  }
};

class Positions final : public ComponentImpl<Positions, TableLayer> {
 public:
  Traits GetTraits() const override { return {.most_frames = size_}; }
  bool LooksAcrossFrames() const override { return true; }
  std::unique_ptr<ComponentStream> NewStream() const override {
    return std::make_unique<Stream>(*this);
  }

  void Describe(Fields& fields) override {
    float deviation = 0.1F;
    ListOptions(fields, "the most frames in an utterance", deviation);
    RequireEqualDims();
    // As vectors, they are never quantised.
    fields.Param("table", table_, Shape::Vectors(size_, OutputDim()), Gaussian(deviation),
                 {learn_rate_coef_});
  }

 private:
  class Stream final : public ComponentStream {
   public:
    explicit Stream(const Positions& layer) : layer_(layer) {}

    ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool /*last*/,
                           StreamState& state) override {
      layer_.AddFrom(state.rows_given, in, out_.ResizeLike(in));
      state.rows_given += in.NumRows();
      return out_;
    }

   private:
    const Positions& layer_;
    MatrixBuffer out_;
  };

  void AddFrom(int64_t position, ConstMatrixView in, MatrixView out) const {
    Require(position + in.NumRows() <= size_, "found {} frames, expected at most its <Size> of {}",
            position + in.NumRows(), size_);
    AddScaled(1, in, 1, table_.Value().Rows(static_cast<int>(position), in.NumRows()), out);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    for (const auto [first_row, length, stream] : pass.layout.Sequences())
      AddFrom(0, in.Rows(first_row, length), out.Rows(first_row, length));
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (!args.in_diff.Empty()) Copy(args.out_diff, args.in_diff);
    const auto gradient = args.gradients.Of(table_);
    if (!gradient) return;
    for (const auto [first_row, length, stream] : pass.layout.Sequences())
      Add(args.out_diff.Rows(first_row, length), gradient->Rows(0, length));
  }
};

}  // namespace linnet::components
