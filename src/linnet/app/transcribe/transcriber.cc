#include "linnet/app/transcribe/transcriber.h"

#include "linnet/matrix/ops/basic.h"

namespace linnet {

Transcriber::Transcriber(const SearchPlan& plan, const PrintOptions& print, SearchMaker make_search)
    : plan_(plan),
      model_(plan.GetModel()),
      make_search_(std::move(make_search)),
      frontend_(model_.CheckedFrontend()),
      printer_(print.format.empty() ? nullptr
                                    : std::make_unique<WordPrinter>(print, plan.GetKind())) {
  if (!make_search_)
    make_search_ = [&plan](const std::string& /*key*/, double offset) {
      return plan.NewSearch(offset);
    };
}

void Transcriber::Add(const Recording& recording) {
  constexpr size_t kMostBatchedSamples = 1 << 19;
  std::vector<float> samples;
  while (!recording.is_live && samples.size() <= kMostBatchedSamples &&
         plan_.TakesWhole(static_cast<double>(samples.size()) / recording.rate)) {
    const std::span<const float> block = recording.next();
    samples.insert(samples.end(), block.begin(), block.end());
    if (!block.empty()) continue;
    const CuMatrix<float> features = frontend_.Features(
        Resample(std::move(samples), recording.rate, frontend_.Settings().sample_frequency));
    waiting_.push_back({recording.origin, make_search_(recording.origin.key, 0)});
    batches_.Add(recording.origin.key, features);
    return;
  }
  Flush();
  Stream(recording, samples);
}

void Transcriber::Flush() {
  batches_.Flush();
  if (printer_) printer_->End();  // A stream may have failed half way.
}

void Transcriber::Finish() {
  Flush();
  if (printer_) printer_->EndRecording();
}

void Transcriber::operator()(const std::string& key, MatrixView outputs) const {
  const auto [origin, search] = std::move(waiting_.front());
  waiting_.pop_front();
  try {
    Require(AllFinite(outputs), "the network's output holds NaN or Inf");
    search->AcceptOutputs(plan_.GetTask(), outputs);
    search->Finish();
    if (printer_) Print(origin, *search);
  } catch (const Error& error) {
    // Thrown from here, it would take the rest of its batch with it.
    failures_.push_back(fmt::format("utterance '{}': {}", key, error.what()));
  }
}

void Transcriber::Print(const Origin& origin, Search& search) const {
  if (plan_.Settings().beam.nbest > 1) {
    printer_->PrintAlternatives(origin, search.Alternatives());
    return;
  }
  printer_->Start(origin);
  printer_->Print(search.TakeFinal());
  printer_->End();
}

void Transcriber::Stream(const Recording& recording, std::span<const float> start) {
  constexpr size_t kChunk = 1 << 14;
  WordStream stream(plan_,
                    [&](double offset) { return make_search_(recording.origin.key, offset); });
  const bool prints_words = printer_ && plan_.Settings().beam.nbest == 1;
  if (prints_words) printer_->Start(recording.origin);
  const auto accept = [&](std::span<const float> samples) {
    for (size_t first = 0; first < samples.size(); first += kChunk)
      stream.Accept(samples.subspan(first, std::min(kChunk, samples.size() - first)),
                    recording.rate);
    if (!prints_words || samples.empty()) return;
    const std::vector<Word> final_words = stream.TakeFinal();
    const std::vector<Word> begun =
        stream.GetSearch().PartialOnlyGrows() ? stream.Partial() : std::vector<Word>();
    printer_->Print(final_words, begun.empty() ? Word() : begun[0]);
    printer_->Advance(stream.QuietUntil());
  };
  accept(start);
  for (auto block = recording.next(); !block.empty(); block = recording.next()) accept(block);
  stream.Finish();
  if (prints_words) {
    printer_->Print(stream.TakeFinal());
    printer_->End();
  } else if (printer_) {
    printer_->PrintAlternatives(recording.origin, stream.GetSearch().Alternatives());
  }
}

}  // namespace linnet
