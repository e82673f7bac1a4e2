#include "linnet/decode/word-stream.h"

#include <algorithm>
#include <cmath>

namespace linnet {

std::vector<TimedWord> WithTimes(const std::vector<Word>& words, const Model& model,
                                 double offset) {
  const auto time_of = [&](int64_t frame) {
    return offset + model.FirstOutputSeconds() +
           model.OutputRowSeconds() * static_cast<double>(frame);
  };
  std::vector<TimedWord> timed;
  timed.reserve(words.size());
  for (const Word& word : words)
    timed.push_back({word.text, time_of(word.first_frame), time_of(word.end_frame), word.confidence,
                     word.joined});
  return timed;
}

WordStream::WordStream(const SearchPlan& plan, SearchMaker make_search)
    : plan_(plan), model_(plan.GetModel()), make_search_(std::move(make_search)) {
  if (plan.Vad() != nullptr) vad_ = std::make_unique<ModelStream>(*plan.Vad(), /*with_text=*/false);
}

void WordStream::Reset() {
  stream_.Reset();
  if (vad_) vad_->Reset();
  rate_ = 0;
  in_utterance_ = false;
  final_words_.clear();
}

void WordStream::Begin(double rate) {
  Require(rate >= 0, "found a sample rate of {}, expected a positive one, or 0 for the model's",
          rate);
  if (rate == 0) rate = model_.CheckedFrontend().sample_frequency;
  Require(rate_ == 0 || rate == rate_,
          "found audio at {} Hz, but the recording began at {} Hz; finish it first", rate, rate_);
  if (std::exchange(rate_, rate) != 0) return;
  waiting_.clear();
  first_waiting_ = 0;
  if (vad_) {
    vad_search_ = plan_.NewVadSearch();
    search_ = plan_.NewSearch();
  } else {
    StartUtterance(0);
  }
}

void WordStream::StartUtterance(int64_t first_sample) {
  search_ = make_search_ ? make_search_() : plan_.NewSearch();
  if (plan_.WindowSeconds() > 0) windows_.emplace(stream_, model_, plan_.WindowSeconds(), rate_);
  utterance_start_ = static_cast<double>(first_sample) / rate_;
  in_utterance_ = true;
}

void WordStream::Recognize(std::span<const float> samples) {
  search_->AcceptOutputs(model_.nnet, windows_ ? windows_->Accept(samples, /*last=*/false)
                                               : stream_.AcceptAudio(samples, rate_));
}

void WordStream::EndUtterance() {
  search_->AcceptOutputs(model_.nnet,
                         windows_ ? windows_->Accept({}, /*last=*/true) : stream_.Finish());
  search_->Finish();
  CollectWords();
  in_utterance_ = false;
}

void WordStream::CollectWords() {
  std::ranges::move(WithTimes(search_->TakeFinal(), model_, utterance_start_),
                    std::back_inserter(final_words_));
}

void WordStream::Accept(std::span<const float> samples, double rate) {
  Begin(rate);
  if (!vad_) {
    Recognize(samples);
    return;
  }
  waiting_.insert(waiting_.end(), samples.begin(), samples.end());
  vad_search_->AcceptOutputs(plan_.Vad()->nnet, vad_->AcceptAudio(samples, rate_));
  FollowVad();
}

void WordStream::AcceptTogether(std::span<WordStream* const> streams,
                                std::span<const std::span<const float>> samples, double rate) {
  if (streams.empty()) return;
  const SearchPlan& plan = streams[0]->plan_;
  // Segments and windows end at different times in each stream.
  if (plan.Vad() != nullptr || plan.WindowSeconds() > 0) {
    for (size_t index = 0; index < streams.size(); ++index)
      streams[index]->Accept(samples[index], rate);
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
    stream->search_->AcceptOutputs(stream->model_.nnet, stream->stream_.Outputs());
}

void WordStream::RecognizeSegment(const Word& segment) {
  const TimedWord times = WithTimes({segment}, *plan_.Vad())[0];
  const auto place_of = [this](double seconds) {
    return std::clamp<int64_t>(std::llround(seconds * rate_) - first_waiting_, 0,
                               std::ssize(waiting_));
  };
  const int64_t first = in_utterance_ ? 0 : place_of(times.start);
  const int64_t end = place_of(times.end);
  if (!in_utterance_) StartUtterance(first_waiting_ + first);
  Recognize(std::span(waiting_).subspan(first, end - first));
  waiting_.erase(waiting_.begin(), waiting_.begin() + end);
  first_waiting_ += end;
}

void WordStream::FollowVad() {
  for (const Word& segment : vad_search_->TakeFinal()) {
    RecognizeSegment(segment);
    EndUtterance();
  }
  for (const Word& segment : vad_search_->Partial()) RecognizeSegment(segment);
  if (in_utterance_) return;
  const int64_t unneeded = std::clamp<int64_t>(
      std::llround(SearchedSeconds() * rate_) - first_waiting_, 0, std::ssize(waiting_));
  waiting_.erase(waiting_.begin(), waiting_.begin() + unneeded);
  first_waiting_ += unneeded;
}

void WordStream::Finish() {
  if (rate_ == 0) Begin(0);
  if (vad_) {
    vad_search_->AcceptOutputs(plan_.Vad()->nnet, vad_->Finish());
    vad_search_->Finish();
    FollowVad();
  } else {
    EndUtterance();
  }
  rate_ = 0;
}

std::vector<TimedWord> WordStream::TakeFinal() {
  if (in_utterance_) CollectWords();
  return std::exchange(final_words_, {});
}

std::vector<TimedWord> WordStream::Partial() const {
  return in_utterance_ ? WithTimes(search_->Partial(), model_, utterance_start_)
                       : std::vector<TimedWord>();
}

double WordStream::SearchedSeconds() const {
  const auto time_reached = [](const Search& search, const Model& model) {
    return model.FirstOutputSeconds() +
           model.OutputRowSeconds() * static_cast<double>(search.Frames());
  };
  if (in_utterance_) return utterance_start_ + time_reached(*search_, model_);
  if (!vad_search_) return 0;
  // A segment that is not yet known to be long enough may have begun this much earlier.
  const SegmentOptions& segment = plan_.Settings().segment;
  const double undecided = segment.min_duration + segment.min_pause + 3 * segment.padding +
                           4 * plan_.Vad()->OutputRowSeconds();
  return time_reached(*vad_search_, *plan_.Vad()) - undecided;
}

}  // namespace linnet
