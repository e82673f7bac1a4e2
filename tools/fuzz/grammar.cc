#include "harness.h"
#include "linnet/decode/grammar-search.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  const Symbols symbols({"<blk>", "<space>", "a", "b"});
  Input input(bytes, "the grammar");
  const Grammar grammar(ReadJsgf(input), symbols);
  const auto search = NewGrammarSearch(grammar, /*tolerance=*/7, {});
  for (const int best : {2, 3, 1, 3, 0, 1, 2}) {
    std::vector<float> log_probs(symbols.Size(), -3);
    log_probs[best] = -0.1F;
    search->Accept(log_probs);
    search->Partial();
  }
  search->Finish();
}

}  // namespace linnet::fuzz
