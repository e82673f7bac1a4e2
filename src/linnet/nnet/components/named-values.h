// Branches in a flat list: <Keep> names a value, and a later component uses it.
#pragma once

#include "linnet/base/text.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

inline void RequireName(const std::string& name) {
  Require(!name.empty() && !name.starts_with('<') && Split(name).size() == 1,
          "found {}, expected a name", Quoted(name));
}

/// The base of components that give or use a name.
class NamingLayer : public Component {
 protected:
  void ListName(Fields& fields, std::string_view option) {
    fields.Option(option, &name_, option == "<As>" ? "the name" : "the name that a `<Keep>` gave",
                  Fields::Use::kRequired);
  }
  /// Throws if only one branch has rows, which a very short utterance can cause.
  static void RequireSameRows(ConstMatrixView in, const ComponentPass& pass) {
    Require(pass.named.layout != nullptr, "it needs its network's named values");
    Require(in.NumRows() == pass.named.rows.NumRows() ||
                pass.layout.IsPooled() != pass.named.layout->IsPooled(),
            "found {} and {} rows in the two branches; an utterance is too short for one of them",
            in.NumRows(), pass.named.rows.NumRows());
  }

  std::string name_;
};

/// <Keep> and <Take>. They compute nothing: a pass follows their wiring.
class Rewiring final : public ComponentImpl<Rewiring, NamingLayer> {
 public:
  explicit Rewiring(Wiring::Kind kind) : kind_(kind) {}

  Wiring GetWiring() const override { return {kind_, name_, OutputDim()}; }

  void Describe(Fields& fields) override {
    const bool keeps = kind_ == Wiring::Kind::kKeep;
    ListName(fields, keeps ? "<As>" : "<From>");
    fields.EndOptions();
    RequireName(name_);
    if (keeps) {
      RequireEqualDims();
    } else if (const Fields::Start* start = fields.Starting()) {
      DeriveOutputDim(start->named_dim(name_), "those of the named value");
    }
  }

 private:
  void Forward(ConstMatrixView /*in*/, MatrixView /*out*/, ComponentPass& /*pass*/) const override {
    throw Error("{} works only inside a network", Marker());
  }
  void Backward(const BackwardArgs& /*args*/, ComponentPass& /*pass*/) const override {}

  Wiring::Kind kind_;
};

/// <Add>, <Multiply> and <Append>. If just one side has a single row for each sequence, that row
/// meets every frame of the other.
class Joining final : public ComponentImpl<Joining, NamingLayer> {
 public:
  enum class Kind : uint8_t { kAdd, kMultiply, kAppend };

  explicit Joining(Kind kind) : kind_(kind) {}

  Wiring GetWiring() const override {
    return {Wiring::Kind::kJoin, name_, NamedDim(), /*broadcasts=*/true};
  }
  Fusion GetFusion() const override {
    return kind_ == Kind::kAdd ? Fusion{.sum = scale_} : Fusion();
  }

  void Describe(Fields& fields) override {
    ListName(fields, "<From>");
    if (kind_ == Kind::kAdd) fields.OptionUnless(1, "<Scale>", &scale_, "factor on the input");
    fields.EndOptions();
    RequireName(name_);
    if (kind_ != Kind::kAppend) {
      RequireEqualDims();
    } else if (const Fields::Start* start = fields.Starting()) {
      DeriveOutputDim(InputDim() + start->named_dim(name_), "the inputs and the named value's");
    }
  }

 private:
  using Pools = SequencePools;

  struct Memory {
    MatrixBuffer spread;  // The pooled side, with a row for each frame.
    MatrixBuffer spread_diff;
  };

  int NamedDim() const { return kind_ == Kind::kAppend ? OutputDim() - InputDim() : InputDim(); }
  static bool Spreads(const SequenceLayout& side, const ComponentPass& pass) {
    return side.IsPooled() && !pass.out_layout.IsPooled();
  }

  static ConstMatrixView AtOutputRate(ConstMatrixView rows, const SequenceLayout& layout,
                                      ComponentPass& pass) {
    if (!Spreads(layout, pass)) return rows;
    const MatrixView spread =
        pass.Saved<Memory>().spread.Resize(pass.out_layout.NumRows(), rows.NumCols(), rows);
    Pools{pass.out_layout, layout}.Spread(Pools::Spreading::kCopy, {}, rows, spread);
    return spread;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    RequireSameRows(in, pass);
    in = AtOutputRate(in, pass.layout, pass);
    const ConstMatrixView named = AtOutputRate(pass.named.rows, *pass.named.layout, pass);
    if (kind_ == Kind::kAdd) {
      AddScaled(scale_, in, 1, named, out);
    } else if (kind_ == Kind::kMultiply) {
      MultiplyElements(in, named, out);
    } else {
      Copy(in, out.Cols(0, InputDim()));
      Copy(named, out.Cols(InputDim(), NamedDim()));
    }
  }

  struct Side {
    ConstMatrixView rows;
    const SequenceLayout& layout;
    MatrixView diff;
    float scale;    // For a sum.
    int first_col;  // For an append.
  };

  void BackwardTo(const Side& side, const Side& other, ConstMatrixView out_diff,
                  ComponentPass& pass) const {
    if (side.diff.Empty()) return;
    auto& [spread, spread_diff] = pass.Saved<Memory>();
    const bool spreads = Spreads(side.layout, pass);
    const int cols = side.diff.NumCols();
    const MatrixView diff =
        spreads ? spread_diff.Resize(out_diff.NumRows(), cols, out_diff) : side.diff;
    if (kind_ == Kind::kAdd) {
      ScaleAndShift(out_diff, side.scale, 0, diff);
    } else if (kind_ == Kind::kMultiply) {
      MultiplyElements(out_diff, Spreads(other.layout, pass) ? spread.View() : other.rows, diff);
    } else {
      Copy(out_diff.Cols(side.first_col, cols), diff);
    }
    if (spreads)
      Pools{pass.out_layout, side.layout}.Reduce(Pools::Reduction::kSum, diff, {}, side.diff);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const Side in{args.in, pass.layout, args.in_diff, scale_, 0};
    const Side named{pass.named.rows, *pass.named.layout, args.named_diff, 1, InputDim()};
    BackwardTo(in, named, args.out_diff, pass);
    BackwardTo(named, in, args.out_diff, pass);
  }

  Kind kind_;
  float scale_ = 1;
};

}  // namespace linnet::components
