#pragma once

#include <deque>

#include "linnet/app/batched-forward.h"
#include "linnet/app/transcribe/speaker-cmvn.h"

namespace linnet {

/// Prints the words of recordings. Short ones go through the network several at a time, and the
/// others as streams.
class Transcriber final : public AudioSources::Consumer {
 public:
  /// Makes the search for an utterance, by its key and its start in the recording.
  using SearchMaker = std::function<std::unique_ptr<Search>(const std::string&, double)>;

  /// The plan must outlive this. Without a format it prints nothing.
  Transcriber(const SearchPlan& plan, const PrintOptions& print, SearchMaker make_search = {});

  void Expect(size_t recordings) override {
    if (printer_) printer_->Expect(recordings);
  }
  /// For a plan with its own CMVN: speaker, utterance or live.
  void ChooseCmvn(std::string choice) { cmvn_ = std::move(choice); }
  Consumer* StartSource(const DataListing* corpus) override;
  void Add(const Recording& recording) override;
  void Flush() override;
  void Finish() override;
  std::vector<std::string> TakeFailures() override { return std::exchange(failures_, {}); }
  /// For BatchedForward.
  void operator()(const std::string& key, MatrixView outputs) const;

 private:
  struct Waiting {
    Origin origin;
    std::unique_ptr<Search> search;
  };

  struct WaitingStream {
    Origin origin;
    std::unique_ptr<WordStream> words;
  };

  /// Whether a recording of this length waits for others.
  bool IsBatched(double seconds) const;
  CuMatrix<float> FeaturesOf(const Recording& recording, std::vector<float> samples) const;
  void AddToDecoder(const Recording& recording, std::span<const float> samples);
  void FlushDecoder();
  void NoteLanguage(const Origin& origin, const WordStream& stream);
  void Print(const Origin& origin, Search& search) const;
  void Stream(const Recording& recording, std::span<const float> start);
  /// Keeps the samples aside while it measures them.
  void StreamAfterPreview(const Recording& recording, std::span<const float> start,
                          WordStream& stream);
  void RunStream(const Recording& recording, std::span<const float> start, WordStream& stream);

  const SearchPlan& plan_;
  const Model& model_;
  SearchMaker make_search_;
  Frontend frontend_;  // Without CMVN, if the plan has its own.
  std::string cmvn_ = "speaker";
  std::unique_ptr<SpeakerCmvn> speakers_;  // Of the corpus that is being read.
  std::unique_ptr<WordPrinter> printer_;
  mutable std::deque<Waiting> waiting_;  // For their batch.
  mutable std::vector<std::string> failures_;
  std::unique_ptr<TokenSearch> token_search_;  // For a model with a <Decoder>.
  std::vector<WaitingStream> waiting_streams_;
  std::string language_;  // The latest that was heard.
  BatchedForward batches_{model_.nnet, *this};
};

}  // namespace linnet
