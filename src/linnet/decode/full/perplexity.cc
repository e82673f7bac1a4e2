#include "linnet/decode/full/perplexity.h"

#include <cmath>

namespace linnet {

Perplexity::Perplexity(const NgramModel& lm, const Sentences& sentences) {
  std::vector<int> own_ids(sentences.words.Size());
  for (int word = 0; word < sentences.words.Size(); ++word)
    own_ids[word] = lm.OwnId(sentences.words[word]);
  const int start = sentences.words.Find(kSentenceStart);
  const int end = sentences.words.Find(kSentenceEnd);
  const int stand_in = lm.OwnId(kUnknownWord);

  double known_sum = 0;
  double unknown_sum = 0;
  int64_t known_words = 0;
  std::vector<int> context;
  for (const int token : sentences.tokens) {
    const int own_id = own_ids[token];
    if (token == start) {
      context = {own_id};
      continue;
    }
    if (token == end && own_id == NgramModel::kUnknown) continue;
    if (std::ssize(context) == lm.Order()) context.erase(context.begin());
    const int id = own_id != NgramModel::kUnknown ? own_id : stand_in;
    if (id == stand_in) {
      unknown_sum += lm.LogProb(context, id);
      ++unknown_words;
    } else {
      known_sum += lm.LogProb(context, id);
      ++known_words;
    }
    context.push_back(id);
  }
  of_all = std::exp(-(known_sum + unknown_sum) / static_cast<double>(known_words + unknown_words));
  of_known = known_words > 0 ? std::exp(-known_sum / static_cast<double>(known_words)) : NAN;
}

}  // namespace linnet
