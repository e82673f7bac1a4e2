#include "linnet/decode/graph-search.h"

#include "linnet/base/random.h"
#include "linnet/base/text.h"
#include "linnet/decode/path-tree.h"
#include "support/graphs.h"

namespace linnet::test {
namespace {

constexpr int kGraphPhones = 4;

/// A graph over four phones of one state, with the words w1 to w9.
struct HandMadeGraph {
  explicit HandMadeGraph(const std::vector<GraphState>& states, GraphOptions options = {},
                         const std::string& lexicon = "0 0 1") {
    std::map<std::string, std::string> files = {{"HCLG", GraphBytes(states)}, {"lexicon", lexicon}};
    for (int word = 1; word <= 9; ++word) files["words"] += fmt::format("w{0} {0}\n", word);
    options.graph = "HCLG";
    options.words = "words";
    options.lexicon = "lexicon";
    plan = std::make_unique<GraphPlan>(
        hybrid, options, [&](const std::string& name) { return Input(files[name], name); });
    search = NewGraphSearch(*plan, {.step = 1});
  }

  /// A frame for each digit, in which that phone is all but certain.
  void Hear(std::string_view phones) const {
    for (const char phone : phones) {
      std::vector<float> log_probs(kGraphPhones, -60);
      log_probs[phone - '1'] = 0;
      search->Accept(log_probs);
    }
  }

  std::string Finished() const {
    search->Finish();
    return Timed(search->TakeFinal());
  }

  static std::string Timed(const std::vector<Word>& words) {
    std::string text;
    for (const Word& word : words)
      text += fmt::format("{} {}-{} ", word.text, word.start, word.end);
    return text;
  }

  Hybrid hybrid = OneStatePhones(kGraphPhones);
  std::unique_ptr<GraphPlan> plan;
  std::unique_ptr<Search> search;
};

/// The arc into a state that stands for a phone, and that state's self-loop.
DecodingGraph::Arc Enter(int phone, int next, int word = 0, float cost = 0) {
  return {2 * phone, word, cost, next};
}
DecodingGraph::Arc Stay(int phone, int state) { return {2 * phone - 1, 0, 0, state}; }

/// Each state but the start stands for a phone. Epsilons may form cycles, and may have words.
std::vector<GraphState> RandomGraph(int size, Random& random) {
  const auto below = [&](int count) { return static_cast<int>(random.Bits() % count); };
  const auto cost = [&] { return static_cast<float>(random.Uniform(0.01, 2)); };
  const auto word = [&] { return below(3) == 0 ? 1 + below(9) : 0; };
  const auto phone_of = [](int state) { return 1 + state % kGraphPhones; };
  std::vector<GraphState> states(size);
  for (int state = 0; state < size; ++state) {
    std::vector<DecodingGraph::Arc>& arcs = states[state].arcs;
    if (state % 3 == 1) states[state].final_cost = cost();
    if (state > 0) arcs.push_back({2 * phone_of(state) - 1, 0, cost(), state});
    for (int left = 3; left > 0; --left) {
      const int next = 1 + below(size - 1);
      arcs.push_back(Enter(phone_of(next), next, word(), cost()));
    }
    if (below(2) == 0) arcs.push_back({0, word(), cost() / 4, below(size)});
  }
  return states;
}

/// The cost and the words of the best path to each state.
using Paths = std::vector<std::pair<double, std::string>>;

/// Over the arcs that take this frame, or the epsilons if it is -1. Returns whether any helped.
bool Relax(const std::vector<GraphState>& states, const Plain& log_probs, int frame, const Paths& from, Paths& to) {
  bool has_changed = false;
  for (size_t state = 0; state < states.size(); ++state) {
    for (const auto& arc : states[state].arcs) {
      if ((arc.transition == 0) != (frame < 0)) continue;
      const double acoustic = frame < 0 ? 0 : -0.1 * log_probs(frame, (arc.transition - 1) / 2);
      const double cost = from[state].first + arc.cost + acoustic;
      if (cost >= to[arc.next].first) continue;
      to[arc.next] = {cost, from[state].second + (arc.word > 0 ? fmt::format(" w{}", arc.word) : "")};
      has_changed = true;
    }
  }
  return has_changed;
}

/// Viterbi's algorithm, with no pruning and with each path's words kept whole.
std::string PlainViterbi(const std::vector<GraphState>& states, const Plain& log_probs) {
  Paths paths(states.size(), {HUGE_VAL, ""});
  paths[0].first = 0;
  for (int frame = 0;; ++frame) {
    while (Relax(states, log_probs, -1, paths, paths)) {
    }
    if (frame == log_probs.rows) break;
    Paths next(states.size(), {HUGE_VAL, ""});
    Relax(states, log_probs, frame, paths, next);
    paths = next;
  }
  for (size_t state = 0; state < states.size(); ++state)
    paths[state].first += states[state].final_cost;
  return Words(std::ranges::min(paths).second);
}

TEST_CASE("a wide search of a graph finds the words of the best path", "[decode]") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Random random(seed);
  std::vector<GraphState> states = RandomGraph(40, random);
  const Plain log_probs = RandomPlain(150, kGraphPhones, seed, 30);
  const std::string expected = PlainViterbi(states, log_probs);
  // So many more states that the tokens need their hash table.
  if (seed % 2 == 0) states.resize(5000);
  const HandMadeGraph graph(states, {.beam = 1000, .max_delay = 1000});
  for (int frame = 0; frame < log_probs.rows; ++frame)
    graph.search->Accept(ToVector<float>(log_probs.View().Rows(frame, 1)));
  graph.search->Finish();
  CHECK(expected.size() > 20);
  CHECK(TextOf(graph.search->TakeFinal()) == expected);
}

/// w1 starts better by 1, and w2 ends better by 5. Both are phone 2 and then phone 3.
const std::vector<GraphState> late_winner = {{HUGE_VALF, {Enter(2, 1, 1), Enter(2, 2, 2, 1)}},
                                             {HUGE_VALF, {Stay(2, 1), Enter(3, 3, 0, 6)}},
                                             {HUGE_VALF, {Stay(2, 2), Enter(3, 3)}},
                                             {0, {Stay(3, 3)}}};

TEST_CASE("the beam, the limits on tokens and the delay each drop a path", "[decode]") {
  const auto first_word = [](const GraphOptions& options) {
    const HandMadeGraph graph(late_winner, options);
    graph.Hear(std::string(45, '2') + "33");
    return graph.Finished().substr(0, 2);
  };
  CHECK(first_word({}) == "w2");
  CHECK(first_word({.beam = 0.5, .min_active = 0}) == "w1");
  CHECK(first_word({.beam = 0.5}) == "w2");
  CHECK(first_word({.max_active = 1}) == "w1");
  CHECK(first_word({.max_delay = 10}) == "w1");
}

/// Silence is phone 1. w1 is 2 3, w2 is 2 3 4, and w3 is 4 2. The graph has w1 and w2 only once
/// it can tell them apart, and w3 a phone early or in its place.
const std::vector<GraphState> shifted_words = {
    {0, {Enter(1, 1), Enter(2, 2), Enter(4, 5, 3), Enter(1, 7, 3)}},
    {0, {Stay(1, 1), Enter(2, 2)}},
    {HUGE_VALF, {Stay(2, 2), Enter(3, 3)}},
    {HUGE_VALF, {Stay(3, 3), Enter(1, 1, 1), Enter(1, 7, 1), Enter(4, 4, 2), {0, 1, 0.5F, 0}}},
    {0, {Stay(4, 4), {0, 0, 0, 0}}},
    {HUGE_VALF, {Stay(4, 5), Enter(2, 6)}},
    {0, {Stay(2, 6), {0, 0, 0, 0}}},
    {HUGE_VALF, {Stay(1, 7), Enter(4, 5)}}};
constexpr const char* kShiftedLexicon = "0 0 1\n1 1 2 3\n2 2 2 3 4\n3 3 4 2\n";

TEST_CASE("words get the times of their phones, wherever the graph has them", "[decode]") {
  const HandMadeGraph graph(shifted_words, {}, kShiftedLexicon);
  graph.Hear("1122233111223441111442211");
  CHECK(graph.Finished() == "w1 2-7 w2 10-15 w3 19-23 ");
}

TEST_CASE("live audio has partial words, which become final in a pause", "[decode]") {
  const HandMadeGraph graph(shifted_words, {.max_delay = 30}, kShiftedLexicon);
  graph.Hear("1122");
  CHECK(graph.search->Partial().empty());
  CHECK(graph.search->QuietUntil() == 2);
  graph.Hear("3344");
  CHECK(HandMadeGraph::Timed(graph.search->Partial()) == "w2 2-8 ");
  CHECK(graph.search->TakeFinal().empty());
  graph.Hear(std::string(60, '1'));
  CHECK(HandMadeGraph::Timed(graph.search->TakeFinal()) == "w2 2-8 ");
}

/// Each word's label comes with the path's first phone, and each phone has one frame.
std::string Aligned(const Hybrid& hybrid, const Pronunciations& pronunciations,
                    const std::vector<int>& words, const std::vector<int>& phones) {
  WordAligner aligner(hybrid, pronunciations);
  std::string text;
  const auto take = [&] {
    for (const auto& word : aligner.TakeWords())
      text += fmt::format("{}-{} ", word.start, word.end);
  };
  for (const int word : words) aligner.Add({.word = word});
  for (int64_t frame = 0; const int phone : phones) {
    aligner.Add({frame++, 2 * phone});
    take();
  }
  aligner.Finish(std::ssize(phones));
  take();
  return text;
}

TEST_CASE("later words choose among a word's pronunciations", "[decode]") {
  const Hybrid hybrid = OneStatePhones(4);
  Pronunciations pronunciations(hybrid);
  Input lexicon("0 0 1\n1 1 2\n1 1 2 3\n2 2 3 4\n3 3 4\n4 4 1\n", "");
  pronunciations.ReadLexicon(lexicon);
  CHECK(Aligned(hybrid, pronunciations, {1, 2}, {2, 3, 4, 1}) == "0-1 1-3 ");
  CHECK(Aligned(hybrid, pronunciations, {1, 3}, {2, 3, 4, 1}) == "0-2 2-3 ");
  CHECK(Aligned(hybrid, pronunciations, {1}, {1, 2, 3}) == "1-3 ");
  CHECK(Aligned(hybrid, pronunciations, {3, 4, 3}, {4, 1, 4}) == "0-1 1-2 2-3 ");
  // The audio ends inside the last word.
  CHECK(Aligned(hybrid, pronunciations, {3, 2}, {4, 1, 3}) == "0-1 2-3 ");
}

TEST_CASE("phones that mark their place in a word need no lexicon", "[decode]") {
  Hybrid hybrid = OneStatePhones(5);
  hybrid.phones = {"SIL", "A_B", "A_E", "A_I", "A_S"};
  CHECK(Aligned(hybrid, Pronunciations(hybrid), {7, 8, 9}, {1, 2, 4, 4, 3, 5, 1, 2, 3, 1}) ==
        "1-5 5-6 7-9 ");
}

TEST_CASE("a tree of paths keeps only what they do not share", "[decode]") {
  PathTree tree;
  const int shared = tree.Extend(PathTree::kRoot, {.frame = 1});
  tree.Extend(shared, {.frame = 2});  // No path has it.
  std::vector paths = {tree.Extend(shared, {.frame = 3}), tree.Extend(shared, {.frame = 4})};
  CHECK(tree.TakeShared(paths).size() == 1);
  CHECK(paths == std::vector{1, 2});
  CHECK(tree.StepsOf(paths[1]).at(0).frame == 4);
  tree.DropRivals(paths[1], 4, paths);
  CHECK(paths == std::vector{PathTree::kDropped, 2});
}

TEST_CASE("a graph that cannot be searched gives an error", "[decode]") {
  CHECK_REFUSES(HandMadeGraph({{0, {Enter(1, 0), {0, 0, 1, 1}}}, {0, {{0, 1, -2, 0}}}}), "HCLG",
                "cycle", "below 0");
  const HandMadeGraph dead_end({{HUGE_VALF, {Enter(1, 1)}}, {0}});
  CHECK_REFUSES(dead_end.Hear("11"), "HCLG", "longer than 1 frames");
  CHECK_REFUSES(HandMadeGraph({{0, {Enter(1, 0, 10)}}}), "word 10", "no name");
}

TEST_CASE_METHOD(WithKaldiSystem, "a graph with any byte changed is refused or searched",
                 "[decode]") {
  const Model model = Model::Read("model.nnet");
  const Hybrid& hybrid = model.CheckedHybrid();
  std::map<std::string, std::string> files = {
      {"words", ReadFile("graph/words.txt")},
      {"lexicon", ReadFile("graph/phones/align_lexicon.int")}};
  const std::string bytes = ReadFile("graph/HCLG.fst");
  const Plain log_probs = RandomPlain(25, hybrid.NumPdfs(), 1, 9);
  size_t searched = 0;
  for (size_t place = 0; place < bytes.size(); ++place) {
    (files["HCLG"] = bytes)[place] ^= static_cast<char>(1 << (place / 4 % 8));
    const std::string error = ErrorOf([&] {
      const GraphPlan plan(hybrid, {"HCLG", "words", "lexicon"},
                           [&](const std::string& name) { return Input(files[name], name); });
      const auto search = NewGraphSearch(plan, {});
      for (int frame = 0; frame < log_probs.rows; ++frame)
        search->Accept(ToVector<float>(log_probs.View().Rows(frame, 1)));
      search->Finish();
      ++searched;
    });
    if (error != "no error") REQUIRE(Mentions(error, {"HCLG"}));
  }
  // Nothing can tell a changed cost.
  CHECK(searched > 100);
  CHECK(searched < bytes.size() / 2);
}

}  // namespace
}  // namespace linnet::test
