#include "linnet/decode/search-plan.h"

#include "linnet/base/text.h"
#include "linnet/decode/grammar-search.h"
#include "linnet/decode/graph-search.h"
#include "linnet/decode/greedy.h"
#include "linnet/decode/keyword-search.h"
#include "linnet/decode/transducer-search.h"
#include "linnet/io/model-name.h"

namespace linnet {
namespace {

// A language model charges for every word, and without this the search would delete them.
constexpr float kWordBonusWithLm = 3;
// A recogniser needs more of the sound around speech than a listing of segments does.
constexpr float kVadPaddingSeconds = 0.2F;
constexpr int kTokenBeamForHotWords = 5;
constexpr double kAttentionWindowSeconds = 20;
constexpr double kTransducerWindowSeconds = 30;
constexpr double kHybridWindowSeconds = 30;  // For a BLSTM.

bool WantsBeamSearch(const SearchOptions& options) {
  // With a grammar, a word list only gives spellings.
  const bool has_words = !options.words.empty() && options.grammar.empty();
  return has_words || !options.lm.empty() || !options.hot_words.empty() ||
         !options.hot_words_file.empty() || options.beam.nbest > 1;
}

using GivenOptions = std::initializer_list<std::pair<std::string_view, bool>>;

void RefuseGiven(GivenOptions options, std::string_view model) {
  for (const auto& [name, is_given] : options)
    Require(!is_given, "found --{}, which is not for {}", name, model);
}

/// For a model that has a search of its own.
void RefuseOtherSearches(const SearchOptions& options, std::string_view model) {
  const BeamOptions usual;
  RefuseGiven({{"words", !options.words.empty()},
               {"lm", !options.lm.empty()},
               {"lm-weight", options.beam.lm_weight != usual.lm_weight},
               {"word-bonus", options.beam.word_bonus != usual.word_bonus},
               {"nbest", options.beam.nbest > 1},
               {"grammar", !options.grammar.empty()},
               {"keywords", !options.keywords.empty()},
               {"segments", !options.segments.empty()}},
              model);
}

void RequireOptionsOfHybrid(const SearchOptions& options) {
  constexpr std::string_view kModel =
      "a hybrid model; that takes --graph, --acoustic-scale and --beam";
  RefuseOtherSearches(options, kModel);
  RefuseGiven({{"hot-words", !options.hot_words.empty()},
               {"hot-words-file", !options.hot_words_file.empty()},
               {"beam-size", options.beam.beam_size != BeamOptions().beam_size}},
              kModel);
}

void RequireOptionsOfTransducer(const SearchOptions& options) {
  RefuseOtherSearches(options, "a transducer");
  RefuseGiven({{"beam-size", options.beam.beam_size != BeamOptions().beam_size}},
              "a transducer, whose search is greedy");
}

void RequireOptionsOfDecoder(const SearchOptions& options) {
  constexpr std::string_view kModel = "a model with a <Decoder>, such as Whisper";
  const SearchOptions usual;
  RefuseOtherSearches(options, kModel);
  RefuseGiven({{"vad-threshold", options.vad_threshold != usual.vad_threshold},
               {"max-duration", options.segment.max_duration != usual.segment.max_duration},
               {"min-duration", options.segment.min_duration != usual.segment.min_duration},
               {"window-seconds", options.window_seconds >= 0}},
              kModel);
  Require(options.decoder.guards || options.vad.empty(),
          "found --vad with --guards=false, which skips nothing; expected one of them");
}

/// The options must suit the model, and may ask for frame classes where its file does not say so.
Task TaskFor(const Model& model, const SearchOptions& options) {
  const Task task = Task::Of(model);
  Require(task.IsHybrid() || options.graph.FirstChanged().empty(),
          "found --{}, which is for a hybrid model; nnet-import makes one of a Kaldi system",
          options.graph.FirstChanged());
  if (task.HasDecoder()) {
    RequireOptionsOfDecoder(options);
    return task;
  }
  Require(options.decoder.FirstChanged().empty(),
          "found --{}, which is for a model with an attention <Decoder>, such as Whisper",
          options.decoder.FirstChanged());
  if (task.IsTransducer()) {
    RequireOptionsOfTransducer(options);
    return task;
  }
  if (task.IsHybrid()) {
    RequireOptionsOfHybrid(options);
    return task;
  }
  const bool wants_frames = !options.keywords.empty() || !options.segments.empty();
  // The classes of targets.ark have only numbers.
  if (!wants_frames || !model.symbols.Empty()) model.CheckedSymbols();
  Require(options.keywords.empty() || (!WantsBeamSearch(options) && options.segments.empty()),
          "found --keywords with another search's options, expected one kind of search");
  Require(options.grammar.empty() || (!WantsBeamSearch(options) && !wants_frames),
          "found --grammar with another search's options, expected one kind of search");
  Require(task.IsCtc() || (!WantsBeamSearch(options) && options.grammar.empty()),
          "found classes or labels, but such a search needs a model trained on transcripts");
  Require(!task.IsCtc() || options.segments.empty(),
          "found a model of transcripts, but --segments needs a frame classifier");
  Require(!wants_frames || task.has_frames,
          "found labels of whole utterances, but such a search needs an output for each frame");
  Require(options.vad.empty() || options.beam.nbest == 1,
          "found --nbest with --vad, expected one of them");
  return wants_frames && !task.IsCtc() ? Task::Of(model, Task::Kind::kFrameClasses) : task;
}

SearchPlan::Kind KindOfSearch(const Task& task, const SearchOptions& options) {
  using enum SearchPlan::Kind;
  if (!options.keywords.empty()) return kKeywords;
  if (!options.grammar.empty()) return kSentences;
  if (task.GivesTranscripts()) return kWords;
  return task.kind == Task::Kind::kFrameClasses ? kSegments : kLabel;
}

bool HasWholeAttention(const Nnet& nnet) {
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    if (component.GetTraits().is_attention && component.GetContext().whole) return true;
  }
  return false;
}

/// `seconds` is the option's value.
std::optional<WindowSizes> WindowsFor(const Model& model, const Task& task, float seconds) {
  constexpr double kShortest = 1;
  if (task.HasDecoder()) return std::nullopt;
  if (seconds > 0) {
    Require(task.has_frames, "--window-seconds needs an output for each frame");
    Require(seconds >= kShortest, "found --window-seconds={}, expected at least {}", seconds,
            kShortest);
    return WindowSizes(model, seconds);
  }
  if (seconds == 0 || !model.TakesAudio() || !task.has_frames) return std::nullopt;
  if (task.IsHybrid() && model.nnet.GetContext().whole)
    return WindowSizes(model, kHybridWindowSeconds);
  if (task.IsTransducer() && model.nnet.GetContext().whole)
    return WindowSizes(model, kTransducerWindowSeconds);
  if (!HasWholeAttention(model.nnet)) return std::nullopt;
  return WindowSizes(model, kAttentionWindowSeconds);
}

std::optional<SilentEnds> EndsFor(const Model& model, const Task& task, SearchPlan::Kind kind) {
  const FrameMap map = model.nnet.GetFrameMap();
  const FrameContext context = model.nnet.GetContext();
  if (task.kind != Task::Kind::kFrameClasses || map.Lead() == 0 || context.whole ||
      !model.TakesAudio())
    return std::nullopt;
  constexpr double kLongestWordSeconds = 2;
  const FrontendOptions& frontend = model.CheckedFrontend();
  const double frame_seconds = frontend.RowSeconds();
  const auto seconds = [&](int64_t frames) { return frame_seconds * static_cast<double>(frames); };
  // Whole rows, so that the other rows see what they would without it.
  const auto in_whole_rows = [&](int64_t frames) {
    return seconds((frames + map.stride - 1) / map.stride * map.stride);
  };
  // A frame hears this far beyond the start of the next.
  const double overlap = std::max(frontend.WindowSamples() - frontend.ShiftSamples(), 0) /
                         static_cast<double>(frontend.sample_frequency);
  const double past = context.by_state ? kLongestWordSeconds : seconds(context.past + map.Lead());
  // A wake word is heard as it enters the window, and a segment's rows are timed at its middle.
  return SilentEnds{
      .before = in_whole_rows(kind == SearchPlan::Kind::kKeywords ? -map.offset : map.Lead()),
      .after = seconds(map.Lead() + map.stride) + overlap,
      .window_before = std::min(past, kLongestWordSeconds),
      .window_after =
          seconds(context.future + 1 - map.Lead()) + (frontend.snip_edges ? overlap : 0)};
}

}  // namespace

void SearchOptions::Register(Options& options) {
  constexpr Options::Range kSeconds{0, 3600};
  options.Add("words", &words, "Word list: search among these words and phrases only");
  options.Add(
      "lm", &lm,
      "N-gram model, in ARPA's format or nnet-lm's; without --words, it also gives the words");
  options.Add(
      "beam-size", &beam.beam_size,
      fmt::format(
          "Prefixes that a beam search keeps; for Whisper the default is 1, or {} with hot words",
          kTokenBeamForHotWords),
      Options::kAtLeastOne);
  options.Add("lm-weight", &beam.lm_weight, "Factor on the n-gram model's log-probabilities",
              {0, 1000});
  options.Add("word-bonus", &beam.word_bonus,
              fmt::format("Added to the log-probability for each word; with --lm the default is {}",
                          kWordBonusWithLm),
              {-1000, 1000});
  options.Add("hot-words", &hot_words, "Words and phrases to prefer, separated by commas");
  options.Add("hot-words-file", &hot_words_file,
              "More of them, one on each line, and after a tab its own bonus if it has one");
  options.Add("hot-word-bonus", &hot_word_bonus,
              "Added to the log-probability for each of their characters", {0, 1000});
  options.Add("nbest", &beam.nbest, "Give this many transcripts, the best first", {1, 10000});
  options.Add("grammar", &grammar, "JSGF grammar: give one of its sentences, or no match");
  options.Add("grammar-tolerance", &grammar_tolerance,
              "How far a sentence's log-probability may lie under the best free reading's",
              {0, 1000});
  options.Add("endpoint-seconds", &endpoint_seconds,
              "Pause that ends a live result; if given, it ends a grammar's sentences in files too",
              {0.01, 3600});
  options.Add("keywords", &keywords,
              "Find only these words, phrases or frame classes, separated by commas");
  options.Add("segments", &segments,
              "A frame classifier's classes to give segments of, separated by commas, or all");
  options.Add("threshold", &segment.threshold,
              "Least score of a keyword, or probability to start a segment", {1e-6, 1});
  options.Add("release-share", &segment.release_share,
              "Share of the threshold under which a segment ends", Options::kFraction);
  options.Add("min-duration", &segment.min_duration, "Seconds of the shortest segment", kSeconds);
  options.Add("max-duration", &segment.max_duration,
              "Seconds of the longest segment, also for --vad; 0 for no limit", kSeconds);
  options.Add("min-pause", &segment.min_pause, "Seconds of the shortest pause between segments",
              kSeconds);
  options.Add("padding", &segment.padding,
              fmt::format("Seconds added at each end of a segment; with --vad the default is {}",
                          kVadPaddingSeconds),
              kSeconds);
  options.Add("vad", &vad, "Voice detector (VAD): cut the audio at its pauses, and pass over them");
  options.Add("vad-threshold", &vad_threshold, "Its probability to start a segment", {1e-6, 1});
  options.Add(
      "window-seconds", &window_seconds,
      fmt::format(
          "Cut longer audio into overlapping windows; 0 is never, and -1 is {} for "
          "a model with whole attention, {} if it is a transducer, and {} for a hybrid BLSTM",
          kAttentionWindowSeconds, kTransducerWindowSeconds, kHybridWindowSeconds),
      {-1, 3600});
  decoder.Register(options);
  graph.Register(options);
}

void SearchOptions::Complete(const Options& given) {
  if (!lm.empty() && !given.WasGiven("word-bonus")) beam.word_bonus = kWordBonusWithLm;
  if (!vad.empty() && !given.WasGiven("padding")) segment.padding = kVadPaddingSeconds;
  // A cut at a short pause could part "do not" from a command.
  if (!grammar.empty() && !given.WasGiven("min-pause")) segment.min_pause = endpoint_seconds;
  has_endpoints_in_files = given.WasGiven("endpoint-seconds");
  if (!hot_words.empty() || !hot_words_file.empty()) decoder.beam_size = kTokenBeamForHotWords;
  if (given.WasGiven("beam-size")) decoder.beam_size = beam.beam_size;
}

SearchPlan::SearchPlan(const Model& model, SearchOptions options)
    : model_(model),
      options_(std::move(options)),
      task_(TaskFor(model, options_)),
      kind_(KindOfSearch(task_, options_)),
      windows_(WindowsFor(model, task_, options_.window_seconds)),
      ends_(EndsFor(model, task_, kind_)) {
  if (task_.HasDecoder()) {
    PrepareDecoder();
    return;
  }
  if (model.symbols.Empty()) {
    std::vector<std::string> numbers;
    for (int output = 0; output < model.nnet.OutputDim(); ++output)
      numbers.push_back(std::to_string(output));
    numbered_classes_ = Symbols(numbers);
  }
  if (task_.IsHybrid()) {
    graph_ = std::make_unique<GraphPlan>(model.CheckedHybrid(), options_.graph,
                                         [this](const std::string& name) { return Open(name); });
  }
  if (task_.IsTransducer()) {
    hot_words_ = HotWords(HotPhrases());
  } else if (WantsBeamSearch(options_)) {
    PrepareBeamSearch();
  }
  if (kind_ == Kind::kSentences) PrepareGrammar();
  if (!options_.vad.empty()) {
    vad_ = ReadVad();
    vad_task_ = Task::Of(*vad_, Task::Kind::kFrameClasses);
  }
  options_.contents.clear();
  NewSearch();  // So that a bad keyword is refused before any audio is read.
}

std::unique_ptr<Model> SearchPlan::ReadVad() const {
  Input input =
      Open(options_.contents.contains(options_.vad) ? options_.vad : ModelPath(options_.vad));
  auto vad = std::make_unique<Model>(Model::ReadForInference(input, Device::Cpu()));
  AtPosition(input.Name(), [&] {
    WithContext("--vad", [&] { vad->CheckAsDetector(); });
    SpeechClass(vad->symbols);
  });
  return vad;
}

void SearchPlan::PrepareDecoder() {
  hot_words_ = HotWords(HotPhrases());
  if (!options_.vad.empty()) other_detector_ = ReadVad();
  const Model* detector = other_detector_ ? other_detector_.get() : model_.detector.get();
  if (detector != nullptr) SpeechClass(detector->symbols);
  decoder_ = std::make_unique<DecoderPlan>(model_, options_.decoder, hot_words_, detector);
  options_.contents.clear();
}

Input SearchPlan::Open(const std::string& name) const {
  const auto bytes = options_.contents.find(name);
  return bytes != options_.contents.end() ? Input(bytes->second, name) : Input(name);
}

std::vector<HotPhrase> SearchPlan::HotPhrases() const {
  std::vector<HotPhrase> phrases;
  if (!options_.hot_words_file.empty()) {
    Input input = Open(options_.hot_words_file);
    phrases = ReadHotPhrases(input, options_.hot_word_bonus);
  }
  for (const std::string& text : Split(options_.hot_words, ","))
    phrases.push_back({text, options_.hot_word_bonus});
  if (task_.HasDecoder()) return phrases;  // Its bytes spell anything.
  for (const HotPhrase& phrase : phrases) {
    WithContext("the hot word " + Quoted(Trim(phrase.text)), [&] {
      for (const std::string& word : Split(phrase.text)) model_.symbols.InKnownCase(word);
    });
  }
  return phrases;
}

void SearchPlan::PrepareBeamSearch() {
  const std::vector<HotPhrase> hot_phrases = HotPhrases();
  hot_words_ = HotWords(hot_phrases);
  if (!options_.lm.empty()) {
    Input input = Open(options_.lm);
    lm_ = NgramModel(input);
  }
  if (!options_.words.empty()) {
    Input input = Open(options_.words);
    lexicon_ = std::make_unique<Lexicon>(&input, model_.symbols, lm_, hot_phrases);
  } else if (!options_.lm.empty()) {
    lexicon_ = std::make_unique<Lexicon>(nullptr, model_.symbols, lm_, hot_phrases);
  } else {
    lexicon_ = std::make_unique<Lexicon>(model_.symbols);
  }
}

void SearchPlan::PrepareGrammar() {
  std::vector<WordListLine> word_list;
  if (!options_.words.empty()) {
    Input input = Open(options_.words);
    word_list = ReadWordList(input, model_.symbols);
  }
  Input input = Open(options_.grammar);
  grammar_ = std::make_unique<Grammar>(ReadJsgf(input), model_.symbols, word_list);
}

std::unique_ptr<Search> SearchPlan::NewSearch(const BeamOptions& beam, double offset) const {
  const Symbols& symbols = Classes();
  const FrameTimes times = FrameTimes::Of(model_, offset);
  const float threshold = options_.segment.threshold;
  if (task_.IsTransducer()) return NewTransducerSearch(model_, hot_words_, times);
  if (graph_) return NewGraphSearch(*graph_, times);
  if (kind_ == Kind::kLabel) return NewLabelSearch(symbols, times);
  if (kind_ == Kind::kSegments) {
    const std::string list = options_.segments.empty() ? "all" : options_.segments;
    return NewSegmentSearch(ClassesNamed(symbols, list), options_.segment, times);
  }
  if (kind_ == Kind::kKeywords && task_.IsCtc())
    return NewKeywordSearch(symbols, {Split(options_.keywords, ","), threshold, times});
  if (kind_ == Kind::kKeywords)
    return NewPeakSearch(ClassesNamed(symbols, options_.keywords), threshold, times,
                         /*from_rise=*/ends_.has_value());
  if (grammar_) {
    auto search = NewGrammarSearch(*grammar_, options_.grammar_tolerance, times);
    if (options_.has_endpoints_in_files) search->EndSentencesAtPauses(options_.endpoint_seconds);
    return search;
  }
  if (lexicon_) return NewBeamSearch({symbols, *lexicon_, lm_, hot_words_}, beam, times);
  return NewGreedySearch(symbols, times);
}

std::unique_ptr<Search> SearchPlan::NewVadSearch() const {
  SegmentOptions options = options_.segment;
  options.threshold = options_.vad_threshold;
  return NewSegmentSearch({SpeechClass(vad_->symbols)}, options, FrameTimes::Of(*vad_));
}

}  // namespace linnet
