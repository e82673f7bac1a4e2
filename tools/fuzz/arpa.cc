
#include "harness.h"
#include "linnet/decode/beam-search.h"

namespace linnet::fuzz {

/// The file is tried as a word list, and as an n-gram model.
void Try(const std::string& bytes) {
  const Symbols symbols({"<blk>", "<space>", "a", "b"});
  const auto search_with = [&](Input* words, const NgramModel& lm) {
    const Lexicon lexicon(words, symbols, lm);
    const HotWords hot_words({{.text = "ab", .bonus = 1}});
    const auto search = NewBeamSearch({symbols, lexicon, lm, hot_words}, {.beam_size = 4}, {});
    for (const int best : {2, 3, 1, 3, 0, 1, 2}) {
      std::vector<float> log_probs(symbols.Size(), -3);
      log_probs[best] = -0.1F;
      search->Accept(log_probs);
      search->TakeFinal();
    }
    search->Finish();
  };
  const std::string path = FileOf(bytes);
  Attempt([&] {
    Input words(path);
    search_with(&words, NgramModel());
  });
  search_with(nullptr, NgramModel::Read(path));
}

}  // namespace linnet::fuzz
