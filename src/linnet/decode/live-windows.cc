#include "linnet/decode/live-windows.h"

#include <algorithm>
#include <cmath>

#include "linnet/decode/agreement.h"
#include "linnet/decode/greedy.h"

namespace linnet {

void LiveWindows::Update(WindowedStream& windows, Search& search) {
  if (pacer_.IsDue()) pacer_.Run([&] { Run(windows, search); });
}

std::vector<Word> LiveWindows::WordsAfter(const WindowedStream& windows) const {
  const double final_until = times_.At(windows.NextRow()) - times_.step / 2;
  std::vector<Word> words = words_;
  std::erase_if(words, [&](const Word& word) { return word.start < final_until; });
  return words;
}

void LiveWindows::Run(WindowedStream& windows, Search& search) {
  constexpr double kContextSeconds = 3;
  const std::vector<Word> earlier = WordsAfter(windows);
  const auto [first_row, rows] = windows.RunLatest(std::llround(kContextSeconds / times_.step));
  const double start = offset_ + times_.SecondsIn(first_row);
  const Model& model = plan_.GetModel();
  const std::unique_ptr<Search> reader =
      plan_.GetTask().IsCtc() ? NewGreedySearch(model.symbols, FrameTimes::Of(model, start))
                              : plan_.NewSearch(start);
  reader->AcceptOutputs(plan_.GetTask(), rows);
  reader->Finish();
  words_ = reader->TakeFinal();
  words_ = WordsAfter(windows);
  const double cut = SafeCut({.final_until = times_.At(windows.NextRow()),
                              .heard_until = times_.At(first_row + rows.NumRows()),
                              .row_seconds = times_.step,
                              .words = words_,
                              .agreed = CountAgreedWords(earlier, words_)});
  const int64_t end_row = std::llround((cut - times_.first) / times_.step);
  search.AcceptOutputs(plan_.GetTask(), windows.MakeFinal(end_row));
}

}  // namespace linnet
