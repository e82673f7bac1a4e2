#include "linnet/train/word-pieces.h"

#include <dlfcn.h>

#include <set>

#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/model/symbols.h"

namespace linnet {

std::vector<std::string> LearnWordPieces(const std::vector<std::string_view>& transcripts,
                                         int count) {
  void* module = dlopen("liblinnet_pieces.so", RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "LinnetLearnPieces") : nullptr;
  if (entry == nullptr)
    throw Error(
        "--units=pieces needs a build with SentencePiece, which tools/install-deps installs ({})",
        dlerror());
  std::vector<std::string> sentences;
  for (const std::string_view transcript : transcripts) {
    std::vector<std::string> words = Split(transcript);
    std::erase_if(words, [](const std::string& word) { return TagSize(word) == word.size(); });
    if (!words.empty()) sentences.push_back(Join(words, " "));
  }
  const std::vector<std::string> letters =
      Symbols::Collect(transcripts, /*characters=*/true).Names();
  Require(count > std::ssize(letters), "found --pieces={}, expected more than the {} characters",
          count, letters.size());
  std::vector<std::string> pieces;
  reinterpret_cast<PieceLearner*>(entry)(sentences, count, pieces);
  std::set<std::string> all(pieces.begin(), pieces.end());
  all.insert(letters.begin() + 2, letters.end());  // After the blank and the space.
  all.insert("\xe2\x96\x81");
  return {all.begin(), all.end()};
}

}  // namespace linnet
