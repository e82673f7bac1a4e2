#include <cmath>

#include "linnet/hmm/lattice-sums.h"
#include "linnet/hmm/transition-model.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/train/kaldi/sequence-loss.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

// Ids 1 and 2 are phone 1's self-loop and exit, on pdf 0; 3 and 4 are phone 2's, on pdf 1.
constexpr const char* kTransitions =
    "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones> "
    "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
    "</TopologyEntry> </Topology> <Triples> 2 1 0 0 2 0 1 </Triples> "
    "<LogProbs> [ 0 -1 -2 -3 -4 ] </LogProbs> </TransitionModel>";

TransitionModel Transitions(const std::string& text = kTransitions) {
  WriteFile("hmm", text);
  return TransitionModel::Read("hmm");
}

std::string Text(const TransitionModel& model) {
  model.Write("binary", /*binary=*/true);
  TransitionModel::Read("binary").Write("text", /*binary=*/false);
  return Words(ReadFile("text"));
}

Lattice LatticeOf(const std::string& bytes) {
  WriteFile("lattices", "utt " + bytes);
  TableReader<Lattice> table("ark:lattices");
  table.Next();
  return table.Value();
}

LatticeSums GraphSums(const Lattice& lattice) {
  std::vector<double> scores;
  std::vector<double> gains;
  for (const Lattice::Arc& arc : lattice.arcs) {
    scores.push_back(-arc.graph_cost);
    gains.push_back(arc.transition_id);
  }
  return SumOverPaths(lattice, scores, gains);
}

TEST_CASE("a transition model maps ids to pdfs, and survives both forms", "[hmm]") {
  const Scratch scratch;
  CHECK(Text(Transitions(std::string(kTransitions) + " <DIMENSION> 39")) == kTransitions);
  CHECK(Transitions().Of(3).pdf == 1);
  CHECK_REFUSES(Transitions().Of(5), "transition-id 5", "1 to 4");
  const std::string chain =
      "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 3 </ForPhones> <State> 0 "
      "<ForwardPdfClass> 0 <SelfLoopPdfClass> 1 "
      "<Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> "
      "</Topology> <Tuples> 1 3 0 7 8 </Tuples> "
      "<LogProbs> [ 0 -1 -2 ] </LogProbs> </TransitionModel>";
  CHECK(Text(Transitions(chain)) == chain);
  CHECK(Transitions(chain).Of(1).pdf == 8);
  CHECK(Transitions(chain).Of(2).pdf == 7);
  CHECK_REFUSES(Transitions(chain.substr(0, chain.find("<Tuples>")) + "<Tuples> 1 4 0 7 8"),
                "hmm:1:", "phone 4");
}

TEST_CASE("transitions are estimated only from enough counts", "[hmm]") {
  const Scratch scratch;
  TransitionModel model = Transitions();
  WriteFile("ali", "a 1 1 1 2 3 4\nb 1 1 1 2\n");
  CHECK(model.Estimate(model.CountIds("ark:ali"), {}) == 1);
  CHECK(Mentions(Text(model), {"[ 0 -0.2876821 -1.386294 -3 -4 ]"}));
}

TEST_CASE("a lattice is the same in any of its forms", "[hmm]") {
  const Scratch scratch;
  const auto name = [](const std::string& text) {
    return Raw(static_cast<int>(text.size())) + text;
  };
  const float none = std::numeric_limits<float>::infinity();
  const auto header = [&](const char* type, int64_t states) {
    return Raw(2125659606) + name("vector") + name(type) +
           Raw(2, 0, uint64_t{0}, int64_t{0}, states, int64_t{0});
  };
  // The paths are 1 2 at a cost of 1, and 3 2 at a cost of 2.
  const Lattice lattice = LatticeOf(GENERATE_COPY(
      std::string("\n0 1 9 1,0,1_2\n0 1 9 2,0,3_2\n1\n\n"),
      std::string("\r\n7 2 9 0.5,0,1\r\n7 2 9 1.5,0,3\r\n7 4 9 0,0,4\r\n2 0.5,0,2\r\n"),
      std::string("\n0 1 1 9 1,0\n2 3 2 0\n1 2 0 0\n0 2 3 9 2,0\n3\n"),
      header("compactlattice44", 2) +
          Raw(none, none, 0, int64_t{2}, 9, 9, 1.0F, 0.0F, 1, 1, 1, 9, 9, 2.0F, 0.0F, 1, 3, 1) +
          Raw(0.0F, 0.0F, 1, 2, int64_t{0}),
      header("lattice4", 3) +
          Raw(none, none, int64_t{2}, 1, 9, 1.0F, 0.0F, 1, 3, 9, 2.0F, 0.0F, 1) +
          Raw(none, none, int64_t{1}, 2, 0, 0.0F, 0.0F, 2) + Raw(0.0F, 0.0F, int64_t{0})));
  CHECK(lattice.num_frames == 2);
  const LatticeSums sums = GraphSums(lattice);
  const double first = 1 / (1 + std::exp(-1));
  CHECK(Distance({{sums.log_total, sums.mean_gain}},
                 {{std::log(std::exp(-1) + std::exp(-2)), 3 * first + 5 * (1 - first)}}) < 1e-12);
}

TEST_CASE("a lattice that cannot be one is refused", "[hmm]") {
  const Scratch scratch;
  CHECK(LatticeOf("\n\n").Empty());
  CHECK(LatticeOf("\n0 1 9 0,0,1\n\n").Empty());
  CHECK_REFUSES(LatticeOf("\n0 1 9 0,0,1\n1 0 9 0,0,1\n1\n"), "'utt'", "cycle");
  CHECK_REFUSES(LatticeOf("\n0 1 9 0,0,1\n0 1 9 0,0,1_1\n1\n"), "1 and 2 frames");
  CHECK_REFUSES(LatticeOf("\n0 1 9 0,0,1\n1 x,0\n"), "lattices:3:", "'x'");
  CHECK_REFUSES(LatticeOf(Raw(2125659606, 2'000'000'000)), "a name of 2000000000 bytes");
}

TEST_CASE("the sequence losses' derivatives match finite differences", "[hmm]") {
  using Criterion = SequenceLossOptions::Criterion;
  const Scratch scratch;
  const Setup setup = GENERATE(from_range(Setups(DataType::kDouble)));
  const TransitionModel transitions = Transitions();
  const Lattice lattice = LatticeOf(
      "\n0 1 9 1,2,1_2\n0 1 9 0.5,1,3_2\n0 2 9 1,0,3\n2 1 9 0,1,4\n1 3 9 1,1,4\n1 3 9 0,0,2\n3\n");
  const Batch batch{.labels = {{1, 2, 4}}, .lattice = std::make_shared<Lattice>(lattice)};
  SequenceLoss loss(transitions,
                    {.criterion = GENERATE(Criterion::kMmi, Criterion::kMpe, Criterion::kSmbr),
                     .acoustic_scale = 0.5,
                     .old_acoustic_scale = 0.25},
                    {0.5, -1});
  Plain output = RandomPlain(3, 2, 1);
  Framed diff(setup, 3, 2);
  const double start = loss.Evaluate(batch, setup.Make(output), diff).loss;
  const Plain slopes(3, 2, [&](int r, int c) {
    Plain moved = output;
    moved(r, c) += 1e-7;
    return (loss.Evaluate(batch, setup.Make(moved), {}).loss - start) / 1e-7 / 0.5;
  });
  CHECK(Dot(slopes, slopes) > 0.01);
  CHECK(Distance(diff.Result(), slopes) < 1e-6);
}

}  // namespace
}  // namespace linnet::test
