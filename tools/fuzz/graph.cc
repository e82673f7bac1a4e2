#include "harness.h"
#include "linnet/decode/graph-search.h"

namespace linnet::fuzz {
namespace {

/// Four phones of three states, numbered as Kaldi numbers them. The tests' graphs fit it.
Hybrid SmallHybrid() {
  Hybrid hybrid{.frame_counts = std::vector<double>(12, 1)};
  for (int pdf = 0; pdf < hybrid.NumPdfs(); ++pdf) {
    const int phone = pdf / 3 + 1;
    const int state = pdf % 3;
    hybrid.transitions.push_back({phone, state, state, pdf});
    hybrid.transitions.push_back({phone, state, state == 2 ? Hybrid::kExit : state + 1, pdf});
  }
  return hybrid;
}

void SearchWith(const std::map<std::string, std::string>& files) {
  static const Hybrid hybrid = SmallHybrid();
  const GraphPlan plan(
      hybrid, {.graph = "graph", .words = "words", .lexicon = "lexicon", .max_delay = 0.1F},
      [&](const std::string& name) { return Input(files.at(name), name); });
  const auto search = NewGraphSearch(plan, {});
  for (int frame = 0; frame < 70; ++frame) {
    std::vector<float> log_probs(hybrid.NumPdfs(), -30);
    log_probs[frame / 2 % hybrid.NumPdfs()] = 0;
    search->Accept(log_probs);
  }
  search->Partial();
  search->QuietUntil();
  search->Finish();
  for (double end = 0; const Word& word : search->TakeFinal()) {
    Expect(word.start >= end && word.end >= word.start, "the words overlap");
    end = word.end;
  }
}

}  // namespace

/// The file is tried as a graph's words and as its lexicon, and then searched as a graph.
void Try(const std::string& bytes) {
  Attempt([&] {
    Input words(bytes, "");
    NameTable(words).NamesAllUpTo(9);
  });
  Attempt([&] {
    Input lexicon(bytes, "");
    Pronunciations pronunciations{Hybrid()};
    pronunciations.ReadLexicon(lexicon);
    pronunciations.Find(1, std::vector{1, 2});
  });
  SearchWith({{"graph", bytes},
              {"words", "a 1\nb 2\nc 3\nd 4\ne 5\nf 6\n"},
              {"lexicon", "0 0 1\n1 1 1\n2 2 2 3\n3 3 2 3 4\n3 3 2\n4 4 3\n5 5 4 2\n"}});
}

}  // namespace linnet::fuzz
