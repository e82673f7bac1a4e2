#include "linnet/decode/output-stream.h"

namespace linnet {

OutputStream::OutputStream(const Model& model) : model_(model) {
  if (!model.GivesText()) return;
  plan_ = std::make_unique<SearchPlan>(model, SearchOptions());
  words_ = std::make_unique<WordStream>(*plan_);
}

ConstMatrixView OutputStream::AcceptFeatures(ConstMatrixView frames) {
  has_features_ = true;
  return Step(/*last=*/false, [&] { return rows_.AcceptFeatures(frames); });
}

ConstMatrixView OutputStream::AcceptAudio(std::span<const float> samples, double rate) {
  has_features_ = false;
  scaled_ = FromUnitScale(samples, std::move(scaled_));
  const ConstMatrixView rows =
      Step(/*last=*/false, [&] { return rows_.AcceptAudio(scaled_, rate); });
  if (plan_ && (plan_->Windows() || model_.decoder)) KeepForWindows(scaled_, rate);
  return rows;
}

ConstMatrixView OutputStream::Finish() {
  return Step(/*last=*/true, [&] { return rows_.Finish(); });
}

ConstMatrixView OutputStream::Step(bool last, FunctionRef<ConstMatrixView()> step) {
  if (!words_) return step();
  if (!rows_.IsRunning()) {
    words_->Reset();
    transcript_ = {.needs_windows = model_.decoder.has_value()};
  }
  const ConstMatrixView rows = step();
  if (transcript_.needs_windows) {
    transcript_.has_unread_end = last;
  } else {
    words_->AcceptOutputs(rows, last);
  }
  return rows;
}

void OutputStream::KeepForWindows(std::span<const float> samples, double rate) {
  std::vector<float>& unread = transcript_.unread_samples;
  unread.insert(unread.end(), samples.begin(), samples.end());
  transcript_.rate = rate > 0 ? rate : model_.CheckedFrontend().sample_frequency;
  const double seconds = static_cast<double>(unread.size()) / transcript_.rate;
  if (transcript_.needs_windows || plan_->TakesWhole(seconds)) return;
  // The text starts afresh, from the samples.
  words_->Reset();
  transcript_.needs_windows = true;
  transcript_.final_size = 0;
}

void OutputStream::RunWindows() {
  if (!transcript_.unread_samples.empty())
    words_->Accept(std::exchange(transcript_.unread_samples, {}), transcript_.rate);
  if (transcript_.has_unread_end) words_->Finish();
  transcript_.has_unread_end = false;
}

const std::string& OutputStream::Text() {
  if (!model_.GivesText()) model_.CheckedSymbols();
  Require(!model_.decoder || !has_features_, "a <Decoder> gives text for audio, not for features");
  if (transcript_.needs_windows) RunWindows();
  std::string& text = transcript_.text;
  text.resize(transcript_.final_size);
  for (const Word& word : words_->TakeFinal()) AppendWord(word, text);
  transcript_.final_size = text.size();
  for (const Word& word : words_->Partial()) AppendWord(word, text);
  return text;
}

}  // namespace linnet
