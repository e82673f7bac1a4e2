#include "linnet/decode/search.h"

#include <algorithm>

namespace linnet {

void Search::AcceptOutputs(const Task& task, ConstMatrixView outputs) {
  for (int row = 0; row < outputs.NumRows(); ++row) {
    const MatrixView log_probs = log_probs_.Assign(outputs.Rows(row, 1));
    task.ToLogProbabilities(log_probs);
    Accept(log_probs.HostRow<float>(0));
  }
}

double Search::QuietUntil() const {
  double earliest = Seconds();
  for (const Word& word : Partial()) earliest = std::min(earliest, word.start);
  return earliest;
}

void AppendWord(const Word& word, std::string& text) {
  if (!text.empty() && !word.joined) text += ' ';
  text += word.text;
}

std::string TextOf(std::span<const Word> words) {
  std::string text;
  for (const Word& word : words) AppendWord(word, text);
  return text;
}

}  // namespace linnet
