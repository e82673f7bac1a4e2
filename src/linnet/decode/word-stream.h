#pragma once

#include <functional>

#include "linnet/decode/search-plan.h"
#include "linnet/model/windowed-stream.h"

namespace linnet {

/// A Word, with its times in seconds.
struct TimedWord {
  std::string text;
  double start = 0;
  double end = 0;
  double confidence = 0;
  bool joined = false;
};

/// For words of the model's outputs, where its input began `offset` seconds into the recording.
std::vector<TimedWord> WithTimes(const std::vector<Word>& words, const Model& model,
                                 double offset = 0);

/// Takes one recording in chunks to its words, through any voice detector, windows and search.
class WordStream {
 public:
  using SearchMaker = std::function<std::unique_ptr<Search>()>;

  /// The plan must outlive this. `make_search` stands in for the plan's search, if it is given.
  explicit WordStream(const SearchPlan& plan, SearchMaker make_search = {});

  /// Drops the recording that is under way, and keeps the memory.
  void Reset();
  /// One channel on Audio's scale, at one rate throughout; 0 is the model's.
  void Accept(std::span<const float> samples, double rate);
  /// The same for several streams of one plan, with their networks' steps batched.
  static void AcceptTogether(std::span<WordStream* const> streams,
                             std::span<const std::span<const float>> samples, double rate);
  /// Settles the rest. The next chunk starts another recording.
  void Finish();

  std::vector<TimedWord> TakeFinal();
  /// The likeliest words after those.
  std::vector<TimedWord> Partial() const;
  /// After Finish, the search that saw the end.
  const Search& GetSearch() const { return *search_; }
  /// The time up to which the audio has been searched.
  double SearchedSeconds() const;

 private:
  void Begin(double rate);
  void StartUtterance(int64_t first_sample);
  void Recognize(std::span<const float> samples);
  void EndUtterance();
  void CollectWords();
  /// Recognises the speech that the voice detector has found so far.
  void FollowVad();
  void RecognizeSegment(const Word& segment);

  const SearchPlan& plan_;
  const Model& model_;
  SearchMaker make_search_;
  ModelStream stream_{model_, /*with_text=*/false};
  std::optional<WindowedStream> windows_;
  std::unique_ptr<Search> search_;
  double rate_ = 0;  // 0 between recordings.
  bool in_utterance_ = false;
  double utterance_start_ = 0;
  std::vector<TimedWord> final_words_;

  std::unique_ptr<ModelStream> vad_;
  std::unique_ptr<Search> vad_search_;
  std::vector<float> waiting_;  // Samples that may yet turn out to be speech.
  int64_t first_waiting_ = 0;
};

}  // namespace linnet
