// Audio to timed words, keywords or segments: all that nnet-transcribe does, as a library. It is in
// liblinnet and in liblinnet-runtime. Failures are thrown as std::exception.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/base/word.h"

namespace linnet {

/// Words up to an endpoint, or one keyword, segment or label. With a grammar it is one sentence, or
/// it is empty where speech matched none.
struct Result {
  using Word = linnet::Word;
  struct Alternative {
    std::string text;
    double score = 0;
  };

  std::string text;
  std::vector<Word> words;
  std::vector<Alternative> alternatives;  // With the option nbest.
  // With a grammar: the public rule, the tags' names and values, and how far the sentence's
  // log-probability lies under that of the best free reading.
  std::string rule;
  std::map<std::string, std::string> tags;
  double misfit = 0;
  /// With the option wake-model. The next result is then the command, which is empty if none came.
  bool is_wake_word = false;
};

struct RecognizerOptions {
  /// The search options of nnet-transcribe without their dashes, such as {"keywords", "alexa"}, and
  /// precision, wake-model, wake-word, wake-threshold and wake-timeout.
  std::map<std::string, std::string> values;
  /// For words, lm, grammar, vad, hot-words-file, graph, graph-words, graph-lexicon and wake-model:
  /// the file's bytes, in place of its name among the values.
  std::map<std::string, std::string> files;
};

/// A model and a search, on the CPU. Copies are handles to the same one, and threads may share it.
class Recognizer {
 public:
  static Recognizer Load(const std::string& path, const RecognizerOptions& options = {});
  static Recognizer FromMemory(std::string_view model, const RecognizerOptions& options = {});

  int SampleRate() const;
  /// Whether Session::Preview makes a difference, as it does to a hybrid model.
  bool GainsFromPreview() const;

 private:
  friend class Session;
  struct Impl;
  explicit Recognizer(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

/// One stream of audio, in chunks of any size. It keeps its recogniser alive, and belongs to one
/// thread at a time.
class Session {
 public:
  explicit Session(const Recognizer& recognizer);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// One channel, between -1 and 1 or in 16 bits, at one rate throughout. 0 is the model's. A
  /// chunk that is refused changes nothing.
  void Accept(std::span<const float> samples, int rate = 0);
  void Accept(std::span<const int16_t> samples, int rate = 0);
  /// Where a recording is at hand before its first Accept, this takes all of it, in chunks between
  /// -1 and 1. A hybrid model then treats it as nnet-transcribe treats a file, not as live audio.
  void Preview(std::span<const float> samples, int rate = 0);
  /// A chunk for each of several sessions of one recogniser, batched. Each gets the results that it
  /// would get alone.
  static void AcceptMany(std::span<Session* const> sessions,
                         std::span<const std::span<const float>> samples, int rate = 0);
  /// With a grammar, pauses no longer end sentences, as in nnet-transcribe's files. It holds from
  /// the next recording on.
  void ExpectWholeRecordings();
  /// Ends the recording. The next chunk starts another.
  void Finish();
  /// Drops the recording, and the results that were not taken.
  void Reset();

  /// Those that have become final since the last call.
  std::vector<Result> TakeResults();
  /// The best guess at the words after those, which later audio may change. For a model that
  /// needs whole windows, such as Whisper, asking makes it run again over the latest audio.
  Result Partial();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace linnet
