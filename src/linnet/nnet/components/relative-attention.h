#pragma once

#include "linnet/nnet/components/attention.h"

namespace linnet::components {

/// Self-attention with Transformer-XL's relative positions (Dai et al., 2019), as in Conformers.
/// With p the projected sinusoids of a query's position less a key's, the score is
/// (query + content_bias) . key + (query + position_bias) . p.
class RelativeAttention final : public ComponentImpl<RelativeAttention, MultiHeadLayer> {
 public:
  FrameContext GetContext() const override {
    if (chunk_ == 0) return {.whole = true};
    const int rest = chunk_ - 1;
    return {.past = past_ == kAll ? FrameContext::kUnlimited : GetShape().past + rest,
            .future = rest,
            .rest_of_chunk = rest};
  }
  void KeepOnlyPacked() override { projection_.KeepOnlyPacked(); }
  void SetChunkSize(int frames) override {
    if (chunk_ > 0) chunk_ = frames;
  }
  /// A stream's state lasts for one utterance, in which the weights do not change.
  void ForwardFromHistory(ConstMatrixView history, MatrixView out,
                          ComponentPass& pass) const override {
    Attend(history, out, /*keeps_distances=*/true, pass);
  }

  void Describe(Fields& fields) override {
    ListHeads(fields);
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.OptionUnless(0, "<ChunkSize>", &chunk_,
                        "if not 0, frames come in chunks of this many, and see no later chunk");
    fields.OptionUnless(
        kAll, "<Past>", &past_,
        "a chunk sees as many earlier chunks as fit in this many frames; -1 is all");
    fields.EndOptions();
    DeriveThird();
    if (chunk_ != 0) RequireDim("<ChunkSize>", chunk_);
    Require(past_ == kAll || (chunk_ > 0 && past_ >= 0 && past_ <= kLargestDim),
            "found <Past> {}, expected -1 for all, or with <ChunkSize> 0 to {}", past_,
            kLargestDim);
    const int width = OutputDim();
    Require(width % 2 == 0, "found {} outputs, expected an even number for sinusoids", width);
    fields.NewLine();
    fields.Token("<Projection>");
    fields.Param("projection", projection_, Shape::Factor(width, width), Xavier(width, width),
                 {learn_rate_coef_});
    fields.Token("<ContentBias>");
    fields.Param("content_bias", content_bias_, Shape::Vector(width), Uniform(0.1),
                 {learn_rate_coef_});
    fields.Token("<PositionBias>");
    fields.Param("position_bias", position_bias_, Shape::Vector(width), Uniform(0.1),
                 {learn_rate_coef_});
  }

 private:
  /// A row for each distance from a query to a key, from -reach to reach.
  struct DistanceTable {
    int Reach() const { return rows.NumRows() > 0 ? rows.NumRows() / 2 : -1; }
    ConstMatrixView Within(int reach) const {
      return rows.View().Rows(Reach() - reach, 2 * reach + 1);
    }

    MatrixBuffer rows;
  };
  struct Sinusoids : DistanceTable {};
  struct Projected : DistanceTable {};

  struct Memory {
    MatrixBuffer queries, position_queries;
    MatrixBuffer position_queries_diff, distances_diff;
  };

  AttentionShape GetShape() const {
    AttentionShape shape = WholeShape();
    if (chunk_ == 0) return shape;
    shape.chunk = chunk_;
    shape.future = 0;
    if (past_ != kAll) shape.past = past_ / chunk_ * chunk_;
    return shape;
  }

  /// No key lies further from a query that sees it.
  int Reach(ConstMatrixView in, const ComponentPass& pass) const {
    return std::min(Attention::GreatestDistance(pass.layout, in), GetShape().past + chunk_);
  }

  /// All layers of one width share them.
  ConstMatrixView SinusoidsWithin(int reach, ConstMatrixView like, ComponentPass& pass) const {
    constexpr double kBase = 10000;
    auto& table = pass.Scratch<Sinusoids>();
    if (table.Reach() >= reach && table.rows.NumCols() == OutputDim()) return table.Within(reach);
    const int most = reach + reach / 2;
    CuMatrix<double> values(2 * most + 1, OutputDim(), Device::Cpu());
    for (int col = 0; col < OutputDim(); col += 2) {
      const double turn_per_frame = std::pow(kBase, -static_cast<double>(col) / OutputDim());
      for (int row = 0; row < values.NumRows(); ++row) {
        values.HostRow(row)[col] = std::sin((most - row) * turn_per_frame);
        values.HostRow(row)[col + 1] = std::cos((most - row) * turn_per_frame);
      }
    }
    table.rows.Assign(values, like.Type(), like.GetDevice());
    return table.Within(reach);
  }

  /// If it `keeps` the rows of earlier calls, it projects only those that it lacks.
  ConstMatrixView ProjectedWithin(int reach, ConstMatrixView like, bool keeps,
                                  ComponentPass& pass) const {
    auto& table = pass.State<Projected>();
    const int known = keeps ? table.Reach() : -1;
    if (known >= reach) return table.Within(reach);
    const ConstMatrixView sinusoids = SinusoidsWithin(reach, like, pass);
    const auto project = [&](int first, int count, MatrixView to) {
      projection_.Forward(sinusoids.Rows(first, count), {}, pass.options.training,
                          to.Rows(first, count));
    };
    if (known < 0) {
      project(0, sinusoids.NumRows(), table.rows.ResizeLike(sinusoids));
      return table.rows;
    }
    MatrixBuffer wider;
    const int added = reach - known;
    project(0, added, wider.ResizeLike(sinusoids));
    Copy(table.rows, wider.View().Rows(added, table.rows.NumRows()));
    project(added + table.rows.NumRows(), added, wider);
    table.rows = std::move(wider);
    return table.rows;
  }

  /// Weights that are only packed cannot change, so their distances last from batch to batch.
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    Attend(in, out, /*keeps_distances=*/projection_.IsOnlyPacked(), pass);
  }

  void Attend(ConstMatrixView in, MatrixView out, bool keeps_distances, ComponentPass& pass) const {
    if (in.Empty()) return;
    auto& memory = pass.Saved<Memory>();
    auto rows = Attention::Inputs::Thirds(in);
    rows.queries = rows.queries.Rows(pass.origin, out.NumRows());
    AddScaled(1, rows.queries, 1, content_bias_.Value(), memory.queries.ResizeLike(out));
    AddScaled(1, rows.queries, 1, position_bias_.Value(), memory.position_queries.ResizeLike(out));
    const ConstMatrixView distances = ProjectedWithin(Reach(in, pass), in, keeps_distances, pass);
    pass.Scratch<Attention>().Forward(
        GetShape(), pass.GetFraming(),
        {memory.queries, rows.keys, rows.values, memory.position_queries, distances},
        WeightsToKeep(pass), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in.Empty()) return;
    auto& memory = pass.Saved<Memory>();
    const int reach = Reach(args.in, pass);
    const ConstMatrixView distances = pass.State<Projected>().Within(reach);
    const auto rows = Attention::Inputs::Thirds(args.in);
    // The gradients need it even where nothing before does.
    const MatrixView in_diff =
        args.in_diff.Empty() ? pass.Scratch<MatrixBuffer>().ResizeLike(args.in) : args.in_diff;
    auto diffs = Attention::Diffs::Thirds(in_diff);
    diffs.position_queries = memory.position_queries_diff.ResizeLike(args.out);
    diffs.distances = memory.distances_diff.ResizeLike(distances);
    pass.Scratch<Attention>().Backward(
        GetShape(), pass.GetFraming(),
        {memory.queries, rows.keys, rows.values, memory.position_queries, distances},
        *WeightsToKeep(pass), args.out_diff, diffs);
    if (const auto gradient = args.gradients.Of(content_bias_))
      AddColumnSums(diffs.queries, *gradient);
    if (const auto gradient = args.gradients.Of(position_bias_))
      AddColumnSums(diffs.position_queries, *gradient);
    args.gradients.AddProduct(projection_, SinusoidsWithin(reach, args.in, pass), diffs.distances);
    Add(diffs.position_queries, diffs.queries);
  }

  float learn_rate_coef_ = 1;
  int chunk_ = 0;
  int past_ = kAll;
  Parameter projection_;
  Parameter content_bias_;
  Parameter position_bias_;
};

}  // namespace linnet::components
