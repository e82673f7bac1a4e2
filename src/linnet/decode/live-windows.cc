#include "linnet/decode/live-windows.h"

#include <algorithm>
#include <cmath>

#include "linnet/decode/agreement.h"
#include "linnet/decode/greedy.h"

namespace linnet {

void LiveWindows::Update(WindowedStream& windows, Search& search) {
  if (pacer_.IsDue()) pacer_.Run([&] { Run(windows, search); });
}

std::vector<Word> LiveWindows::WordsOf(const WindowedStream& windows) const {
  const double start = offset_ + times_.SecondsIn(windows.FirstRow());
  const Model& model = plan_.GetModel();
  const std::unique_ptr<Search> reader =
      plan_.GetTask().IsCtc() ? NewGreedySearch(model.symbols, FrameTimes::Of(model, start))
                              : plan_.NewSearch(start);
  reader->AcceptOutputs(plan_.GetTask(), windows.Rows());
  reader->Finish();
  return reader->TakeFinal();
}

/// Each run may put a word some rows earlier or later. By time alone, one beside the cut would be
/// lost or doubled, so the runs are joined at the end of the last final word.
int64_t LiveWindows::RowToResume(const WindowedStream& windows, std::span<const Word> words) const {
  constexpr double kLargestShiftSeconds = 0.5;
  int64_t row = windows.NextRow();
  if (times_.At(row) - last_final_.end > kLargestShiftSeconds) return row;
  // Where that word is now spelt otherwise, the row may lie inside it, or inside the next.
  for (const Word& word : words) {
    if (RowAt(word.start) < row && row < RowAt(word.end))
      row = RowAt(word.start < last_final_.end ? word.end : word.start);
  }
  double least_shift = kLargestShiftSeconds;
  for (const Word& word : words) {
    const double shift = std::abs(word.end - last_final_.end);
    if (word.text != last_final_.text || shift > least_shift) continue;
    least_shift = shift;
    row = RowAt(word.end);
  }
  return row;
}

void LiveWindows::AfterFullWindow(WindowedStream& windows, Search& search) {
  if (!last_final_.text.empty()) {
    windows.SetNextRow(RowToResume(windows, WordsOf(windows)));
    search.SetFrame(windows.NextRow());
  }
  last_final_ = {};
  partial_.clear();
  quiet_until_ = 0;
}

void LiveWindows::Run(WindowedStream& windows, Search& search) {
  constexpr double kContextSeconds = 3;
  constexpr double kUnsureSeconds = 0.1;  // At the end of a run.
  windows.RunLatest(std::llround(kContextSeconds / times_.step));
  std::vector<Word> words = WordsOf(windows);
  const int64_t first_new_row = RowToResume(windows, words);
  std::erase_if(words, [&](const Word& word) { return RowAt(word.start) < first_new_row; });
  const double heard_until = times_.At(windows.FirstRow() + windows.Rows().NumRows());
  quiet_until_ = words.empty() ? heard_until - kUnsureSeconds : 0;
  const int64_t end_row = RowAt(SafeCut({.final_until = times_.At(first_new_row),
                                         .heard_until = heard_until,
                                         .words = words,
                                         .agreed = CountAgreedWords(partial_, words)}));
  partial_ = std::move(words);
  if (end_row <= first_new_row) return;
  windows.SetNextRow(first_new_row);
  search.SetFrame(first_new_row);
  search.AcceptOutputs(plan_.GetTask(), windows.MakeFinal(end_row));
  const auto first_partial = std::ranges::find_if(
      partial_, [&](const Word& word) { return RowAt(word.start) >= end_row; });
  if (first_partial != partial_.begin()) last_final_ = *std::prev(first_partial);
  partial_.erase(partial_.begin(), first_partial);
}

}  // namespace linnet
