#pragma once

#include "linnet/base/options.h"
#include "linnet/decode/beam-search.h"
#include "linnet/decode/class-searches.h"
#include "linnet/decode/decoder-plan.h"
#include "linnet/decode/grammar.h"
#include "linnet/decode/graph-plan.h"
#include "linnet/model/windowed-stream.h"

namespace linnet {

/// What to look for in audio: the options that nnet-transcribe and the streaming interface share.
struct SearchOptions {
  std::string words;
  std::string lm;
  BeamOptions beam;
  std::string hot_words;
  std::string hot_words_file;
  float hot_word_bonus = 1.5F;
  std::string grammar;
  float grammar_tolerance = 4;
  float endpoint_seconds = 0.8F;
  bool has_endpoints_in_files = false;  // For a grammar. Live audio always has them.
  std::string keywords;
  std::string segments;
  SegmentOptions segment;  // Its threshold is the keywords' too.
  std::string vad;
  float vad_threshold = 0.5F;
  float window_seconds = -1;
  DecoderOptions decoder;
  GraphOptions graph;
  /// Files that are in memory, by the names that the options above give.
  std::map<std::string, std::string> contents;

  void Register(Options& options);
  /// Sets the defaults that depend on other options.
  void Complete(const Options& given);
};

/// A frame classifier whose window is not padded would give no rows for the ends of a recording, so
/// silence is put around that. All are in seconds.
struct SilentEnds {
  double before = 0;
  double after = 0;
  // How far the window reaches from a row's own time.
  double window_before = 0;
  double window_after = 0;
};

/// A model with its word list, language model and voice detector, ready for any number of streams
/// on any threads.
class SearchPlan {
 public:
  enum class Kind : uint8_t { kWords, kSentences, kLabel, kKeywords, kSegments };

  /// The model must outlive this.
  SearchPlan(const Model& model, SearchOptions options);

  const Model& GetModel() const { return model_; }
  const SearchOptions& Settings() const { return options_; }
  /// The model's, as these options read it.
  const Task& GetTask() const { return task_; }
  Kind GetKind() const { return kind_; }
  /// Null unless the model has a <Decoder>, which then takes the place of all below.
  const DecoderPlan* GetDecoderPlan() const { return decoder_.get(); }
  /// For an utterance that starts `offset` seconds into its recording.
  std::unique_ptr<Search> NewSearch(double offset = 0) const {
    return NewSearch(options_.beam, offset);
  }
  std::unique_ptr<Search> NewSearch(const BeamOptions& beam, double offset = 0) const;

  /// The voice detector, or null.
  const Model* Vad() const { return vad_.get(); }
  std::unique_ptr<Search> NewVadSearch() const;
  const Task& VadTask() const { return vad_task_; }
  /// Of the windows that longer audio is cut into, if it is.
  const std::optional<WindowSizes>& Windows() const { return windows_; }
  const std::optional<SilentEnds>& Ends() const { return ends_; }
  /// Whether the features are normalised by speaker, or as live audio comes, as a hybrid model's
  /// are.
  bool HasOwnCmvn() const { return task_.IsHybrid() && model_.CheckedFrontend().subtract_mean; }
  /// Whether a recording of this length goes through the network in one pass, and as it is.
  bool TakesWhole(double seconds) const {
    return !decoder_ && !vad_ && !ends_ && (!windows_ || windows_->Fits(seconds));
  }

 private:
  Input Open(const std::string& name) const;
  const Symbols& Classes() const {
    return model_.symbols.Empty() ? numbered_classes_ : model_.symbols;
  }
  std::vector<HotPhrase> HotPhrases() const;
  void PrepareBeamSearch();
  void PrepareGrammar();
  void PrepareDecoder();
  std::unique_ptr<Model> ReadVad() const;

  const Model& model_;
  SearchOptions options_;
  Symbols numbered_classes_;  // Where the model has no symbols.
  Task task_;
  Kind kind_;
  NgramModel lm_;
  HotWords hot_words_;
  std::unique_ptr<Lexicon> lexicon_;
  std::unique_ptr<Grammar> grammar_;
  std::unique_ptr<GraphPlan> graph_;
  std::unique_ptr<Model> vad_;
  Task vad_task_;
  std::optional<WindowSizes> windows_;
  std::optional<SilentEnds> ends_;
  std::unique_ptr<Model> other_detector_;  // In place of a model's own.
  std::unique_ptr<DecoderPlan> decoder_;
};

}  // namespace linnet
