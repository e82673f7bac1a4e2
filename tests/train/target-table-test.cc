#include "linnet/train/kaldi/target-table.h"

#include "linnet/io/tables/table-writer.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

template <typename Value>
void WriteTargets(const std::string& form, const Value& first, const Value& second) {
  TableWriter table(form + ",scp:targets.ark,targets.scp");
  table.Write("a", first);
  table.Write("b", second);
  table.Close();
}

TEST_CASE("alignments and posteriors are told apart, also where their bytes are alike", "[train]") {
  const Scratch scratch;
  const std::string form = GENERATE("ark", "ark,t");
  const std::string table = GENERATE("ark:targets.ark", "ark,s,cs:targets.ark", "scp:targets.scp");
  CAPTURE(form, table);
  const Posterior zeros = {{{0, 1}}, {{0, 1}}};
  const Posterior mixed = {{{1, 1}}, {{0, 1}}, {{4, 1}}};
  WriteTargets(form, std::vector{0, 0}, std::vector{1, 0, 4});
  TargetTable alignments(table, "");
  CHECK(alignments.Find("a") == zeros);
  CHECK(alignments.Find("b") == mixed);
  CHECK(!alignments.Find("c"));

  WriteTargets(form, Posterior(2), mixed);
  TargetTable posteriors(table, "");
  CHECK(posteriors.Find("a") == Posterior(2));
  CHECK(posteriors.Find("b") == mixed);
}

TEST_CASE("a transition model turns an alignment's ids into pdfs", "[train]") {
  const Scratch scratch;
  WriteFile(
      "final.mdl",
      "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones> "
      "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
      "</TopologyEntry> </Topology> <Triples> 2 1 0 7 2 0 5 </Triples> "
      "<LogProbs> [ 0 -1 -1 -1 -1 ] </LogProbs> </TransitionModel>");
  WriteFile("ali", "a 2 1 4\nb 5\nc [ 1 1 ]\n");
  TargetTable table("ark:ali", "final.mdl");
  CHECK(table.Find("a") == Posterior{{{7, 1}}, {{7, 1}}, {{5, 1}}});
  CHECK_REFUSES(table.Find("b"), "'b'", "transition-id 5", "1 to 4");
  CHECK_REFUSES(table.Find("c"), "'c'", "found posteriors");
}

}  // namespace
}  // namespace linnet::test
