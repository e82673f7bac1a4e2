#include "linnet/base/text.h"
#include "linnet/hmm/graph-check.h"
#include "linnet/hmm/name-table.h"
#include "support/graphs.h"

namespace linnet::test {
namespace {

DecodingGraph GraphOf(const std::string& bytes) {
  Input input(bytes, "HCLG");
  return DecodingGraph(input);
}

/// The lines of fstprint, as rows of numbers. A final state has no labels and no next state.
Plain Listing(const DecodingGraph& graph) {
  Plain rows(0, 5);
  const auto add = [&](std::initializer_list<double> row) {
    rows.values.insert(rows.values.end(), row);
    ++rows.rows;
  };
  for (int state = 0; state < graph.NumStates(); ++state) {
    for (const auto& arc : graph.ArcsOf(state))
      add({1.0 * state, 1.0 * arc.next, 1.0 * arc.transition, 1.0 * arc.word, arc.cost});
    if (std::isfinite(graph.FinalCost(state))) add({1.0 * state, 0, 0, 0, graph.FinalCost(state)});
  }
  return rows;
}

Plain ListingOfText(const std::string& text) {
  Plain rows(0, 5);
  for (const std::string& line : Split(text, "\n")) {
    std::vector<double> row;
    for (const std::string& field : Split(line)) row.push_back(std::stod(field));
    if (row.size() <= 2) row.insert(row.begin() + 1, 3, 0);
    row.resize(5);  // A cost of 0 is left out.
    rows.values.insert(rows.values.end(), row.begin(), row.end());
    ++rows.rows;
  }
  return rows;
}

TEST_CASE_METHOD(WithKaldiSystem, "each form of a graph has the arcs that OpenFst prints",
                 "[hmm]") {
  const char* file = GENERATE("graph/HCLG.fst", "other-graphs/vector.fst",
                              "other-graphs/aligned-with-symbols.fst");
  CAPTURE(file);
  const DecodingGraph graph = GraphOf(ReadFile(file));
  CHECK(Distance(Listing(graph), ListingOfText(ReadFile("other-graphs/printed.txt"))) < 1e-7);
  for (int state = 0; state < graph.NumStates(); ++state) {
    CHECK(graph.HasEpsilons(state) ==
          (std::ranges::count(graph.ArcsOf(state), 0, &DecodingGraph::Arc::transition) > 0));
  }
}

TEST_CASE_METHOD(WithKaldiSystem, "a graph that is cut short anywhere is refused", "[hmm]") {
  const std::string bytes = ReadFile(GENERATE("graph/HCLG.fst", "other-graphs/vector.fst"));
  size_t refused = 0;
  for (size_t size = 0; size < bytes.size(); ++size)
    refused += ErrorOf([&] { GraphOf(bytes.substr(0, size)); }).starts_with("HCLG: ") ? 1 : 0;
  CHECK(refused == bytes.size());
  CHECK_REFUSES(GraphOf(bytes + "x"), "more data", "28 states and 65 arcs");
}

TEST_CASE_METHOD(WithKaldiSystem, "a damaged graph is refused with what is wrong", "[hmm]") {
  const auto with_arc = [](DecodingGraph::Arc arc) { return GraphOf(GraphBytes({{0, {arc}}})); };
  CHECK_REFUSES(with_arc({1, 0, 0, 1}), "arc 0", "next state 1", "below 1");
  CHECK_REFUSES(with_arc({-1, 0, 0, 0}), "labels -1 and 0");
  CHECK_REFUSES(with_arc({1, 0, NAN, 0}), "cost nan");
  CHECK_REFUSES(GraphOf(GraphBytes({{-HUGE_VALF}})), "state 0", "final cost -inf");
  CHECK_REFUSES(GraphOf(GraphBytes({{}})), "no final state");
  CHECK_REFUSES(GraphOf(GraphBytes({})), "found 0 states");
  CHECK_REFUSES(GraphOf("0 1 2 3\n1\n"), "OpenFst's binary form");

  const auto changed = [](size_t place, const std::string& bytes) {
    return GraphOf(ReadFile("graph/HCLG.fst").replace(place, bytes.size(), bytes));
  };
  constexpr size_t kStart = 41;
  constexpr size_t kFirstState = 65;
  CHECK_REFUSES(changed(8, "ngram"), "type 'ngram'", "const or vector");
  CHECK_REFUSES(changed(kStart, Raw(int64_t{28})), "start state 28", "0 to 27");
  CHECK_REFUSES(changed(kStart + 8, Raw(int64_t{1} << 30)), "state 28 starts at arc");
  CHECK_REFUSES(changed(kFirstState + 8, Raw(99)), "state 1 starts at arc 4, expected 99");
  CHECK_REFUSES(changed(kFirstState + 12, Raw(1)), "arcs with no input");
}

TEST_CASE_METHOD(WithKaldiSystem, "a graph must follow its model's HMMs", "[hmm]") {
  const DecodingGraph graph = GraphOf(ReadFile("graph/HCLG.fst"));
  Hybrid hybrid = Model::Read("model.nnet").CheckedHybrid();
  CheckGraphFollowsHmms(graph, hybrid);
  // Another tree has another number of contexts for some state, which shifts the later ids.
  hybrid.transitions.insert(hybrid.transitions.begin() + 6, {hybrid.Of(7), hybrid.Of(8)});
  CHECK_REFUSES(CheckGraphFollowsHmms(graph, hybrid), "follows", "another model");
  CHECK_REFUSES(CheckGraphFollowsHmms(graph, OneStatePhones(3)), "transition-id 24", "1 to 6");
}

TEST_CASE("a table of names has one for each number", "[hmm]") {
  const auto table_of = [](const std::string& text) {
    Input input(text, "words.txt");
    return NameTable(input);
  };
  const NameTable table = table_of("b\t2\r\n\n<eps> 0\r\na 1\nd 4");
  CHECK(*table.Find(2) == "b");
  CHECK(table.NamesAllUpTo(2));
  CHECK(!table.NamesAllUpTo(4));
  CHECK_REFUSES(table_of("a 1\nb 1\n"), "number 1", "'a' has already");
  CHECK_REFUSES(table_of("1 a\n"), "found 'a'", "a number");
}

}  // namespace
}  // namespace linnet::test
