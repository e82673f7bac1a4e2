#include "linnet/decode/word-stream.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace linnet {
namespace {

// A chunk goes a piece at a time, so that memory does not grow with it.
constexpr size_t kLongestPiece = 1 << 18;

}  // namespace

WordStream::WordStream(const SearchPlan& plan, SearchMaker make_search)
    : plan_(plan),
      model_(plan.GetModel()),
      make_search_(std::move(make_search)),
      cmvn_(plan.HasOwnCmvn() ? std::make_unique<CmvnStream>(model_.CheckedFrontend()) : nullptr) {
  if (plan.Vad() != nullptr) vad_ = std::make_unique<ModelStream>(*plan.Vad());
}

void WordStream::Reset() {
  stream_.Reset();
  if (vad_) vad_->Reset();
  ForgetRecording();
  in_utterance_ = false;
  final_words_.clear();
  sentences_.clear();
  decoder_.reset();
}

void WordStream::ForgetRecording() {
  rate_ = preview_rate_ = 0;
  if (cmvn_) cmvn_->Restart();
}

void WordStream::Preview(std::span<const float> samples, double rate) {
  Require(rate_ == 0, "found a preview of a recording that has begun; finish it first");
  rate = CheckedRate(rate);
  Require(preview_rate_ == 0 || rate == preview_rate_,
          "found audio at {} Hz, but the preview began at {} Hz", rate, preview_rate_);
  preview_rate_ = rate;
  // Behind a voice detector, the statistics are those of the speech so far.
  if (!cmvn_ || vad_) return;
  for (size_t first = 0; first < samples.size(); first += kLongestPiece)
    cmvn_->Measure(samples.subspan(first, std::min(kLongestPiece, samples.size() - first)), rate);
}

double WordStream::CheckedRate(double rate) const {
  Require(rate >= 0, "found a sample rate of {}, expected a positive one, or 0 for the model's",
          rate);
  if (rate == 0) rate = model_.CheckedFrontend().sample_frequency;
  Require(rate_ == 0 || rate == rate_,
          "found audio at {} Hz, but the recording began at {} Hz; finish it first", rate, rate_);
  Resampler::CheckRates(rate, model_.CheckedFrontend().sample_frequency);
  if (vad_) Resampler::CheckRates(rate, plan_.Vad()->CheckedFrontend().sample_frequency);
  return rate;
}

void WordStream::Begin(double rate) {
  rate = CheckedRate(rate);
  if (rate_ != 0) return;
  rate_ = rate;
  waiting_.Restart();
  if (const DecoderPlan* plan = plan_.GetDecoderPlan()) {
    StartDecoder(*plan);
  } else if (vad_) {
    vad_search_ = plan_.NewVadSearch();
    search_ = plan_.NewSearch();
  } else {
    StartUtterance(0);
  }
}

void WordStream::StartDecoder(const DecoderPlan& plan) {
  // The recording before may have words that were not taken.
  DecodeTogether(std::array{this});
  final_words_ = TakeFinal();
  decoder_ = DecoderStream::New(plan, rate_);
}

void WordStream::DecodeTogether(std::span<WordStream* const> streams) {
  std::vector<DecoderStream*> waiting;
  for (WordStream* stream : streams) {
    if (stream->NumWaitingWindows() > 0) waiting.push_back(stream->decoder_.get());
  }
  if (!waiting.empty()) DecoderStream::DecodeTogether(waiting, streams[0]->GetTokenSearch());
}

TokenSearch& WordStream::GetTokenSearch() {
  if (shared_search_ != nullptr) return *shared_search_;
  if (!own_search_) own_search_ = std::make_unique<TokenSearch>(*plan_.GetDecoderPlan());
  return *own_search_;
}

void WordStream::DecodeUnlessDeferred() {
  if (decoder_ && shared_search_ == nullptr) DecodeTogether(std::array{this});
}

void WordStream::StartUtterance(double offset) {
  const bool runs_network = rate_ != 0;
  const std::optional<WindowSizes>& sizes = plan_.Windows();
  const SilentEnds ends = runs_network ? plan_.Ends().value_or(SilentEnds()) : SilentEnds();
  search_ =
      make_search_ ? make_search_(offset - ends.before) : plan_.NewSearch(offset - ends.before);
  if (is_live_) search_->EndSentencesAtPauses(plan_.Settings().endpoint_seconds);
  if (is_live_ && preview_rate_ == 0) search_->ExpectLiveAudio();
  const Task& task = plan_.GetTask();
  live_windows_.reset();
  pieces_.reset();
  if (sizes && runs_network && task.IsTransducer()) {
    pieces_ = std::make_unique<PieceStream>(plan_, stream_, *sizes, rate_, offset);
  } else if (sizes && runs_network) {
    windows_ = std::make_unique<WindowedStream>(stream_, model_, *sizes, rate_);
    // A frame classifier's windows have no words to agree on, and a hybrid's share their CMVN.
    if (task.IsCtc()) live_windows_ = std::make_unique<LiveWindows>(plan_, offset);
  }
  start_ = end_ = offset;
  in_utterance_ = true;
  if (ends.before == 0) return;
  if (plan_.GetKind() == SearchPlan::Kind::kKeywords)
    locator_.emplace(ends.window_before, ends.window_after, rate_, offset);
  RecognizeSilence(ends.before);
}

ConstMatrixView WordStream::RunWindows(std::span<const float> samples, bool last) {
  return windows_->Accept(samples, last, [this] {
    if (live_windows_) live_windows_->AfterFullWindow(*windows_, *search_);
  });
}

void WordStream::RunNetwork(std::span<const float> samples) {
  if (pieces_) {
    pieces_->Accept(samples, /*last=*/false);
    return;
  }
  search_->AcceptOutputs(plan_.GetTask(), windows_ ? RunWindows(samples, /*last=*/false)
                                                   : stream_.AcceptAudio(samples, rate_));
}

void WordStream::Recognize(std::span<const float> samples) {
  end_ += static_cast<double>(samples.size()) / rate_;
  if (live_windows_) live_windows_->Hear(static_cast<double>(samples.size()) / rate_);
  RunNetwork(samples);
  if (!locator_) return;
  WakeWordLocator& locator = *locator_;
  locator.Accept(samples);
  CollectWords();
  locator.ForgetBefore(search_->QuietUntil());
}

void WordStream::RecognizeSilence(double seconds) {
  RunNetwork(std::vector<float>(SampleAt(seconds)));
}

void WordStream::EndUtterance() {
  if (const auto& ends = plan_.Ends()) RecognizeSilence(ends->after);
  if (pieces_) {
    pieces_->Accept({}, /*last=*/true);
  } else {
    search_->AcceptOutputs(plan_.GetTask(),
                           windows_ ? RunWindows({}, /*last=*/true) : stream_.Finish());
  }
  EndSearch();
}

void WordStream::EndSearch() {
  search_->Finish();
  CollectWords();
  in_utterance_ = false;
}

void WordStream::CollectWords() {
  for (Word& word : pieces_ ? pieces_->TakeFinal() : search_->TakeFinal()) {
    if (locator_) locator_->Locate(word);
    KeepInside(word);
    final_words_.push_back(std::move(word));
  }
  std::ranges::move(search_->TakeSentences(), std::back_inserter(sentences_));
}

void WordStream::KeepInside(Word& word) const {
  if (!plan_.Ends() || rate_ == 0) return;
  word.start = std::clamp(word.start, start_, end_);
  word.end = std::clamp(word.end, start_, end_);
}

void WordStream::Accept(std::span<const float> samples, double rate) {
  AcceptInPieces(samples, rate);
  DecodeUnlessDeferred();
}

void WordStream::AcceptInPieces(std::span<const float> samples, double rate) {
  Begin(rate);
  do {
    const std::span<const float> piece = samples.first(std::min(kLongestPiece, samples.size()));
    samples = samples.subspan(piece.size());
    if (decoder_) {
      decoder_->Accept(piece, /*last=*/false);
      if (decoder_->IsFull()) DecodeTogether(std::array{this});
    } else if (vad_) {
      waiting_.Push(piece);
      vad_search_->AcceptOutputs(plan_.VadTask(), vad_->AcceptAudio(piece, rate_));
      FollowVad();
    } else {
      Recognize(piece);
    }
  } while (!samples.empty());
}

void WordStream::AcceptOutputs(ConstMatrixView outputs, bool last) {
  if (!in_utterance_) StartUtterance(0);
  search_->AcceptOutputs(plan_.GetTask(), outputs);
  if (last) EndSearch();
}

void WordStream::AcceptTogether(std::span<WordStream* const> streams,
                                std::span<const std::span<const float>> samples, double rate) {
  if (streams.empty()) return;
  const SearchPlan& plan = streams[0]->plan_;
  // Segments, windows and silent ends come at different times in each stream.
  if (plan.Vad() != nullptr || plan.Windows() || plan.Ends() || plan.GetTask().HasDecoder()) {
    for (size_t index = 0; index < streams.size(); ++index)
      streams[index]->AcceptInPieces(samples[index], rate);
    DecodeTogether(streams);
    return;
  }
  std::vector<ModelStream*> networks;
  networks.reserve(streams.size());
  for (WordStream* stream : streams) {
    stream->Begin(rate);
    networks.push_back(&stream->stream_);
  }
  ModelStream::AcceptAudioTogether(networks, samples, rate);
  for (WordStream* stream : streams)
    stream->search_->AcceptOutputs(plan.GetTask(), stream->stream_.Outputs());
}

void WordStream::RecognizeSegment(const Word& segment) {
  const int64_t first = in_utterance_ ? waiting_.Begin() : waiting_.Clamp(SampleAt(segment.start));
  const int64_t end = SampleAt(segment.end);
  if (!in_utterance_) StartUtterance(static_cast<double>(first) / rate_);
  Recognize(waiting_.Between(first, end));
  waiting_.DropBefore(end);
}

void WordStream::FollowVad() {
  for (const Word& segment : vad_search_->TakeFinal()) {
    RecognizeSegment(segment);
    EndUtterance();
  }
  for (const Word& segment : vad_search_->Partial()) RecognizeSegment(segment);
  if (!in_utterance_) waiting_.DropBefore(SampleAt(QuietUntil()));
}

void WordStream::Finish() {
  if (rate_ == 0) Begin(0);
  if (decoder_) {
    decoder_->Accept({}, /*last=*/true);
    DecodeUnlessDeferred();
  } else if (vad_) {
    vad_search_->AcceptOutputs(plan_.VadTask(), vad_->Finish());
    vad_search_->Finish();
    FollowVad();
  } else {
    EndUtterance();
  }
  ForgetRecording();
}

std::vector<Word> WordStream::TakeFinal() {
  if (in_utterance_) CollectWords();
  if (decoder_) std::ranges::move(decoder_->TakeFinal(), std::back_inserter(final_words_));
  return std::exchange(final_words_, {});
}

void WordStream::Update() {
  if (!is_live_) return;
  if (decoder_ && rate_ != 0) {
    DecodeTogether(std::array{this});
    decoder_->Update(GetTokenSearch(), plan_.Settings().endpoint_seconds);
    DecodeTogether(std::array{this});
  } else if (in_utterance_ && pieces_) {
    pieces_->Update();
  } else if (in_utterance_ && live_windows_) {
    live_windows_->Update(*windows_, *search_);
  }
}

std::vector<Word> WordStream::Partial() {
  Update();
  final_words_ = TakeFinal();
  std::vector<Word> words = final_words_;
  if (decoder_) std::ranges::move(decoder_->Partial(), std::back_inserter(words));
  if (!in_utterance_) return words;
  for (Word& word : pieces_ ? pieces_->Partial() : search_->Partial()) {
    KeepInside(word);
    words.push_back(std::move(word));
  }
  if (live_windows_ && plan_.GetKind() == SearchPlan::Kind::kWords)
    std::ranges::copy(live_windows_->Partial(), std::back_inserter(words));
  return words;
}

Word WordStream::Begun() const {
  if (!in_utterance_ || !search_->PartialOnlyGrows()) return {};
  const std::vector<Word> words = search_->Partial();
  return words.empty() ? Word() : words[0];
}

double WordStream::QuietUntil() const {
  if (decoder_) return decoder_->QuietUntil();
  if (in_utterance_ && pieces_) return pieces_->QuietUntil();
  if (in_utterance_) {
    const double quiet_until = search_->QuietUntil();
    const bool has_open_word = quiet_until < search_->Seconds();
    return live_windows_ && !has_open_word ? std::max(quiet_until, live_windows_->QuietUntil())
                                           : quiet_until;
  }
  return vad_search_ ? vad_search_->QuietUntil() : 0;
}

}  // namespace linnet
