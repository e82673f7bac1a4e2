#include "linnet/decode/token-words.h"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cmath>

#include "linnet/base/script.h"
#include "linnet/base/unicode.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

float MedianOfThree(float a, float b, float c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

/// A row for each token: how much more than the others it looks at each row of audio, in deviations
/// and summed over the heads.
CuMatrix<float> Affinities(std::span<const Reading::Token> tokens, int first_row, int rows) {
  const auto count = static_cast<int>(tokens.size());
  CuMatrix<float> sum(count, rows, Device::Cpu());
  CuMatrix<float> weights(count, rows, Device::Cpu());
  for (int head = 0; head < tokens[0].attention->NumRows(); ++head) {
    for (int index = 0; index < count; ++index) {
      Copy(tokens[index].attention->View().Rows(head, 1).Cols(first_row, rows),
           weights.View().Rows(index, 1));
    }
    CuVector<float> totals(rows, Device::Cpu());
    AddColumnSums(weights, totals);
    AddScaled(1, weights, -1.0 / count, totals, weights);
    SetZero(totals);
    AddColumnDots(weights, weights, totals);
    constexpr double kLeastVariance = 1e-20;
    ScaleAndShift(totals, 1.0 / count, kLeastVariance, totals);
    Activate(Activation::Power(-0.5F), totals, totals);
    MultiplyElements(weights, totals, sum, Write::kAdd);
  }
  return sum;
}

/// Takes out single spikes.
void Smooth(std::span<float> values) {
  float before = values[0];
  for (size_t index = 0; index + 1 < values.size(); ++index) {
    const float own = values[index];
    values[index] = MedianOfThree(before, own, values[index + 1]);
    before = own;
  }
}

/// Of each token. One token's attention may stray.
std::vector<float> SmoothPeaks(std::span<const Reading::Token> tokens) {
  std::vector<float> peaks;
  for (const Reading::Token& token : tokens) peaks.push_back(static_cast<float>(token.peak_row));
  Smooth(peaks);
  return peaks;
}

/// The path from the first token and row to the last with the greatest sum. Each step moves on by a
/// token, a row or both.
std::vector<int> WarpedStarts(CuMatrix<float> gains) {
  const int count = gains.NumRows();
  const int rows = gains.NumCols();
  // Each becomes the best sum of a path that ends there.
  for (int token = 0; token < count; ++token) {
    const std::span<float> own = gains.HostRow(token);
    Smooth(own);
    const std::span<const float> above = gains.HostRow(std::max(token - 1, 0));
    if (token > 0) own[0] += above[0];
    for (int row = 1; row < rows; ++row)
      own[row] += token > 0 ? std::max({own[row - 1], above[row - 1], above[row]}) : own[row - 1];
  }
  std::vector<int> starts(count);
  for (int token = count - 1, row = rows - 1; token > 0; --token) {
    const std::span<const float> own = gains.HostRow(token);
    const std::span<const float> above = gains.HostRow(token - 1);
    while (row > 0 && own[row - 1] >= std::max(above[row - 1], above[row])) --row;
    starts[token] = row;
    if (row > 0 && above[row - 1] >= above[row]) --row;
  }
  return starts;
}

/// Gathers characters into words.
class WordGatherer {
 public:
  WordGatherer(std::span<const Reading::Token> tokens, std::span<const int> starts)
      : tokens_(tokens), starts_(starts) {}

  /// Its bytes come from the tokens `first` to `last`.
  void Add(char32_t code, std::string_view character, int first, int last) {
    constexpr char32_t kLastControl = 0x9f;
    constexpr char32_t kNoBreakSpace = 0xa0;
    if (code <= U' ' || (code >= U'\x7f' && code <= kLastControl) || code == kNoBreakSpace) {
      after_space_ = true;
      return;
    }
    const bool is_spoken = KindOfCharacter(code) != CharacterKind::kOther;
    // In a script without spaces, each character is a word.
    if (words_.empty() || after_space_ || (is_spoken && StartsUnspacedCharacter(character))) {
      const auto start = static_cast<double>(starts_[first]);
      words_.push_back({.start = start, .end = start, .joined = !after_space_});
      first_token_ = first;
      after_space_ = false;
    }
    Word& word = words_.back();
    // Punctuation takes the time of the pause after it.
    if (is_spoken || word.text.empty()) {
      word.end = starts_[last + 1];
      double log_prob = 0;
      for (int token = first_token_; token <= last; ++token) log_prob += tokens_[token].log_prob;
      word.confidence = std::exp(log_prob / (last + 1 - first_token_));
    }
    word.text += character;
  }

  /// Characters that share a token would otherwise share its time.
  std::vector<Word> Finish() && {
    for (size_t index = 1; index < words_.size(); ++index) {
      Word& before = words_[index - 1];
      Word& word = words_[index];
      if (word.start >= before.end) continue;
      word.start = before.end = (std::max(word.start, before.start) + before.end) / 2;
    }
    return std::move(words_);
  }

 private:
  std::span<const Reading::Token> tokens_;
  std::span<const int> starts_;
  std::vector<Word> words_;
  int first_token_ = 0;  // Of the last word.
  bool after_space_ = false;
};

}  // namespace

int RowsHeard(std::span<const Reading::Token> tokens, int audio_rows) {
  if (!tokens[0].attention) return audio_rows;
  std::vector<float> peaks = SmoothPeaks(tokens);
  // The attention of the last few tokens often rests on the first rows.
  if (peaks.size() > 1) peaks.pop_back();
  return static_cast<int>(std::ranges::max(peaks)) + 1;
}

size_t CountBeforeSkip(std::span<const Reading::Token> tokens,
                       FunctionRef<bool(int, int)> is_skip) {
  constexpr size_t kTokensToBeSure = 4;
  const std::vector<float> peaks = SmoothPeaks(tokens);
  float furthest = 0;
  for (size_t count = 1; count + kTokensToBeSure < peaks.size(); ++count) {
    furthest = std::max(furthest, peaks[count - 1]);
    const float next = std::ranges::min(std::span(peaks).subspan(count, kTokensToBeSure));
    if (next > furthest && is_skip(static_cast<int>(furthest), static_cast<int>(next)))
      return count;
  }
  return 0;
}

std::vector<int> TokenStarts(std::span<const Reading::Token> tokens, int first_row, int end_row) {
  const int rows = end_row - first_row;
  std::vector<int> starts(tokens.size());
  if (tokens[0].attention && rows > 0) {
    starts = WarpedStarts(Affinities(tokens, first_row, rows));
  } else {
    for (int index = 0; index < std::ssize(tokens); ++index)
      starts[index] = index * std::max(rows, 0) / static_cast<int>(tokens.size());
  }
  for (int& start : starts) start += first_row;
  return starts;
}

std::vector<Word> WordsOfTokens(const BytePieces& pieces, std::span<const Reading::Token> tokens,
                                std::span<const int> starts) {
  namespace utf = boost::locale::utf;
  std::string bytes;
  std::vector<int> token_of_byte;
  for (int index = 0; index + 1 < std::ssize(tokens); ++index) {
    bytes += pieces.BytesOf(tokens[index].id);
    token_of_byte.resize(bytes.size(), index);
  }
  WordGatherer words(tokens, starts);
  for (size_t first = 0; first < bytes.size();) {
    const char* const begin = bytes.data() + first;
    const char* next = begin;
    const utf::code_point code =
        utf::utf_traits<char>::decode(next, std::as_const(bytes).data() + bytes.size());
    const bool is_whole = code != utf::illegal && code != utf::incomplete;
    const size_t size = is_whole ? next - begin : 1;
    if (is_whole)
      words.Add(code, {begin, size}, token_of_byte[first], token_of_byte[first + size - 1]);
    first += size;
  }
  return std::move(words).Finish();
}

}  // namespace linnet
