#include "linnet/app/transcribe/transcriber.h"

#include <array>

#include "linnet/app/transcribe/backlog.h"
#include "linnet/app/transcribe/sample-spool.h"
#include "linnet/base/log.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {

Transcriber::Transcriber(const SearchPlan& plan, const PrintOptions& print, SearchMaker make_search)
    : plan_(plan),
      model_(plan.GetModel()),
      make_search_(std::move(make_search)),
      frontend_(plan.HasOwnCmvn() ? model_.CheckedFrontend().WithoutCmvn()
                                  : model_.CheckedFrontend()),
      printer_(print.format.empty() ? nullptr
                                    : std::make_unique<WordPrinter>(print, plan.GetKind())) {
  if (const DecoderPlan* decoder = plan.GetDecoderPlan())
    token_search_ = std::make_unique<TokenSearch>(*decoder);
  if (!make_search_)
    make_search_ = [&plan](const std::string& /*key*/, double offset) {
      return plan.NewSearch(offset);
    };
}

AudioSources::Consumer* Transcriber::StartSource(const DataListing* corpus) {
  speakers_.reset();
  if (corpus == nullptr || !plan_.GetTask().IsHybrid()) return nullptr;
  for (const std::string_view warps : {"spk2warp", "utt2warp"}) {
    Require(!corpus->Has(warps),
            "{}: Kaldi would warp the features by it (VTLN), which Linnet cannot reproduce",
            corpus->PathOf(warps));
  }
  if (plan_.HasOwnCmvn() && cmvn_ == "speaker" && corpus->Has("utt2spk"))
    speakers_ = std::make_unique<SpeakerCmvn>(frontend_, corpus->PathOf("utt2spk"));
  return speakers_.get();
}

CuMatrix<float> Transcriber::FeaturesOf(const Recording& recording,
                                        std::vector<float> samples) const {
  CuMatrix<float> features = frontend_.Features(
      Resample(std::move(samples), recording.rate, frontend_.Settings().sample_frequency));
  if (!plan_.HasOwnCmvn()) return features;
  CmvnStats stats = speakers_ ? speakers_->StatsOf(recording.origin) : CmvnStats();
  if (stats.Count() == 0) stats.Add(features);
  stats.Normalize(model_.CheckedFrontend(), features);
  return features;
}

bool Transcriber::IsBatched(double seconds) const {
  if (cmvn_ == "live") return false;
  return token_search_ ? seconds <= frontend_.Settings().least_seconds : plan_.TakesWhole(seconds);
}

void Transcriber::AddToDecoder(const Recording& recording, std::span<const float> samples) {
  auto words = std::make_unique<WordStream>(plan_);
  words->DeferDecoding(*token_search_);
  words->Accept(samples, recording.rate);
  words->Finish();
  waiting_streams_.push_back({recording.origin, std::move(words)});
  if (waiting_streams_.size() == DecoderStream::kBatchWindows) FlushDecoder();
}

void Transcriber::FlushDecoder() {
  const std::vector<WaitingStream> batch = std::exchange(waiting_streams_, {});
  std::vector<WordStream*> streams;
  for (const WaitingStream& each : batch) streams.push_back(each.words.get());
  const auto decode = [](std::span<WordStream* const> some) -> std::string {
    try {
      WordStream::DecodeTogether(some);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  // After a failure, each tries alone, so that one does not take the others with it.
  decode(streams);
  for (const auto& [origin, words] : batch) {
    if (const std::string failure = decode(std::array{words.get()}); !failure.empty()) {
      failures_.push_back(fmt::format("utterance '{}': {}", origin.key, failure));
      continue;
    }
    NoteLanguage(origin, *words);
    printer_->Start(origin);
    printer_->Print(words->TakeFinal());
    printer_->End();
  }
}

void Transcriber::NoteLanguage(const Origin& origin, const WordStream& stream) {
  const std::string heard = stream.LanguageCode();
  if (heard.empty() || heard == language_ || !plan_.Settings().decoder.language.empty()) return;
  language_ = heard;
  LINNET_LOG(
      "Detected the language {} in '{}'. Later files are named only if theirs differs. --language "
      "sets it.",
      heard, origin.key);
}

void Transcriber::Add(const Recording& recording) {
  constexpr size_t kMostBatchedSamples = 1 << 19;
  std::vector<float> samples;
  while (!recording.IsLive() && samples.size() <= kMostBatchedSamples &&
         IsBatched(static_cast<double>(samples.size()) / recording.rate)) {
    const std::span<const float> block = recording.next();
    samples.insert(samples.end(), block.begin(), block.end());
    if (!block.empty()) continue;
    if (token_search_) {
      AddToDecoder(recording, samples);
      return;
    }
    const CuMatrix<float> features = FeaturesOf(recording, std::move(samples));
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
  FlushDecoder();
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
  printer_->Print(search.TakeSentences());
  printer_->End();
}

void Transcriber::Stream(const Recording& recording, std::span<const float> start) {
  WordStream stream(plan_,
                    [&](double offset) { return make_search_(recording.origin.key, offset); });
  if (recording.IsLive()) {
    stream.ExpectLiveAudio();
  } else if (token_search_) {
    stream.DeferDecoding(*token_search_);
  }
  if (speakers_) stream.UseCmvn(speakers_->StatsOf(recording.origin));
  if (plan_.HasOwnCmvn() && !speakers_ && !recording.IsLive() && cmvn_ != "live") {
    StreamAfterPreview(recording, start, stream);
  } else {
    RunStream(recording, start, stream);
  }
}

void Transcriber::StreamAfterPreview(const Recording& recording, std::span<const float> start,
                                     WordStream& stream) {
  SampleSpool rest;
  stream.Preview(start, recording.rate);
  for (auto block = recording.next(); !block.empty(); block = recording.next()) {
    stream.Preview(block, recording.rate);
    rest.Write(block);
  }
  rest.Rewind();
  RunStream({recording.origin, recording.rate, /*live_input=*/nullptr, [&] { return rest.Next(); }},
            start, stream);
}

void Transcriber::RunStream(const Recording& recording, std::span<const float> start,
                            WordStream& stream) {
  constexpr size_t kChunk = 1 << 14;
  const bool prints_words = printer_ && plan_.Settings().beam.nbest == 1;
  if (prints_words) printer_->Start(recording.origin);
  Backlog backlog;
  const auto accept = [&](std::span<const float> samples) {
    for (size_t first = 0; first < samples.size(); first += kChunk)
      stream.Accept(samples.subspan(first, std::min(kChunk, samples.size() - first)),
                    recording.rate);
    if (!prints_words || samples.empty()) return;
    const bool is_caught_up =
        recording.IsLive() && backlog.IsEmpty(*recording.live_input,
                                              static_cast<double>(samples.size()) / recording.rate);
    if (is_caught_up) stream.Update();
    const std::vector<Word> final_words = stream.TakeFinal();
    printer_->Print(final_words, stream.Begun());
    printer_->Print(stream.TakeSentences());
    if (is_caught_up && printer_->ShowsPartials()) printer_->PrintPartial(stream.Partial());
    printer_->Advance(stream.QuietUntil());
  };
  accept(start);
  for (auto block = recording.next(); !block.empty(); block = recording.next()) accept(block);
  stream.Finish();
  WordStream::DecodeTogether(std::array{&stream});
  if (prints_words) {
    printer_->Print(stream.TakeFinal());
    printer_->Print(stream.TakeSentences());
    printer_->End();
    NoteLanguage(recording.origin, stream);
  } else if (printer_) {
    printer_->PrintAlternatives(recording.origin, stream.Alternatives());
  }
}

}  // namespace linnet
