#pragma once

#include "linnet/base/options.h"
#include "linnet/decode/beam-search.h"
#include "linnet/decode/class-searches.h"

namespace linnet {

/// What to look for in audio: the options that nnet-transcribe and the streaming interface share.
struct SearchOptions {
  std::string words;
  std::string lm;
  BeamOptions beam;
  std::string hot_words;
  float hot_word_bonus = 1.5F;
  std::string keywords;
  std::string segments;
  SegmentOptions segment;  // Its threshold is the keywords' too.
  std::string vad;
  float vad_threshold = 0.5F;
  float window_seconds = -1;
  /// Files that are in memory, by the names that the options above give.
  std::map<std::string, std::string> contents;

  void Register(Options& options);
  /// Sets the defaults that depend on other options.
  void Complete(const Options& given);
};

/// A model with its word list, language model and voice detector, ready for any number of streams
/// on any threads.
class SearchPlan {
 public:
  enum class Kind : uint8_t { kWords, kLabel, kKeywords, kSegments };

  /// The model must outlive this.
  SearchPlan(const Model& model, SearchOptions options);

  const Model& GetModel() const { return model_; }
  const SearchOptions& Settings() const { return options_; }
  Kind GetKind() const { return kind_; }
  std::unique_ptr<Search> NewSearch() const { return NewSearch(options_.beam); }
  std::unique_ptr<Search> NewSearch(BeamOptions beam) const;

  /// Null without one.
  const Model* Vad() const { return vad_.get(); }
  std::unique_ptr<Search> NewVadSearch() const;
  /// The length of the windows that longer audio is cut into, or 0.
  double WindowSeconds() const { return window_seconds_; }

 private:
  Input Open(const std::string& name) const;
  void PrepareBeamSearch();

  const Model& model_;
  SearchOptions options_;
  Kind kind_;
  NgramModel lm_;
  HotWords hot_words_;
  std::unique_ptr<Lexicon> lexicon_;
  std::unique_ptr<Model> vad_;
  double window_seconds_;
};

}  // namespace linnet
