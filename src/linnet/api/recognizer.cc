#include "linnet/api/recognizer.h"

#include <algorithm>
#include <array>

#include "linnet/base/text.h"
#include "linnet/decode/word-stream.h"
#include "linnet/io/model-name.h"
#include "linnet/model/look-ahead.h"

namespace linnet {
namespace {

constexpr double kLongestResultSeconds = 30;

void RequireFileOption(std::string name) {
  const std::vector<std::string> known =
      Split("words lm grammar vad hot-words-file graph graph-words graph-lexicon");
  std::ranges::replace(name, '_', '-');
  if (std::ranges::count(known, name) == 0)
    throw Error("{}", Mismatch(name, "a file for one of " + Join(known, ", ")));
}

struct RecognizerSettings {
  explicit RecognizerSettings(const RecognizerOptions& given) {
    Options options;
    search.Register(options);
    options.Add("precision", &precision, "");
    options.Add("look-ahead", &look_ahead, "");
    std::vector<std::string> flags;
    for (const auto& [name, value] : given.values) {
      Require(name != "config", "found the option config, expected the options themselves");
      flags.push_back(fmt::format("--{}={}", name, value));
    }
    for (const auto& [name, bytes] : given.files) {
      RequireFileOption(name);
      const std::string stand_in = fmt::format("the {} in memory", name);
      flags.push_back(fmt::format("--{}={}", name, stand_in));
      search.contents[stand_in] = bytes;
    }
    options.Parse(flags);
    search.Complete(options);
  }

  SearchOptions search;
  std::string precision = "fp32";
  float look_ahead = kOwnLookAhead;
};

Result ResultOf(std::vector<Word> words) {
  std::string text = TextOf(words);
  return {std::move(text), std::move(words)};
}

Model ReadForAudio(Input& input, const RecognizerSettings& settings) {
  Model model =
      Model::ReadForInference(input, Device::Cpu().At(ParsePrecision(settings.precision)));
  model.CheckedFrontend();
  SetLookAhead(model, settings.look_ahead);
  return model;
}

}  // namespace

struct Recognizer::Impl {
  Impl(Input& input, RecognizerSettings settings)
      : model(ReadForAudio(input, settings)), plan(model, std::move(settings.search)) {}

  Model model;
  SearchPlan plan;
};

Recognizer Recognizer::Load(const std::string& path, const RecognizerOptions& options) {
  Input input(ModelPath(path));
  return Recognizer(std::make_shared<Impl>(input, RecognizerSettings(options)));
}

Recognizer Recognizer::FromMemory(std::string_view model, const RecognizerOptions& options) {
  Input input(std::string(model), "the model in memory");
  return Recognizer(std::make_shared<Impl>(input, RecognizerSettings(options)));
}

int Recognizer::SampleRate() const {
  return static_cast<int>(impl_->model.CheckedFrontend().sample_frequency);
}

bool Recognizer::GainsFromPreview() const { return impl_->plan.GetTask().IsHybrid(); }

struct Session::Impl {
  void Collect() {
    if (recognizer->plan.GetKind() == SearchPlan::Kind::kSentences) {
      CollectSentences();
    } else {
      CollectWords();
    }
  }

  void CollectSentences() {
    stream.TakeFinal();
    for (Sentence& sentence : stream.TakeSentences()) {
      Result& result = results.emplace_back(ResultOf(std::move(sentence.words)));
      result.rule = std::move(sentence.rule);
      result.tags = std::move(sentence.tags);
      result.misfit = sentence.misfit;
    }
  }

  /// Moves the words that are final into results, where a pause follows them.
  void CollectWords() {
    const bool groups = recognizer->plan.GetKind() == SearchPlan::Kind::kWords;
    const bool has_endpoints = recognizer->plan.Settings().beam.nbest == 1;
    const double pause = recognizer->plan.Settings().endpoint_seconds;
    const auto close_before = [&](double start) {
      if (!open.empty() && has_endpoints && start - open.back().end >= pause) Close();
    };
    for (Word& word : stream.TakeFinal()) {
      close_before(word.start);
      // Speech without a pause would make each partial result longer than the last.
      if (has_endpoints && !open.empty() &&
          word.end - open.front().start > std::max(kLongestResultSeconds, pause))
        Close();
      open.push_back(std::move(word));
      if (!groups) Close();
    }
    if (!open.empty()) close_before(stream.QuietUntil());
  }

  void Close() {
    if (!open.empty()) results.push_back(ResultOf(std::exchange(open, {})));
  }

  /// A chunk that is refused changes nothing.
  static void Accept(std::span<Session* const> sessions, int rate, FunctionRef<void()> work) {
    for (const Session* session : sessions) session->impl_->stream.CheckedRate(rate);
    Guard(sessions, work);
  }

  /// A failure in the network ends the recording, because its state would spoil all that follows.
  static void Guard(std::span<Session* const> sessions, FunctionRef<void()> work) {
    try {
      work();
    } catch (...) {
      for (const Session* session : sessions) {
        session->impl_->Close();
        session->impl_->stream.Reset();
      }
      throw;
    }
  }

  std::shared_ptr<const Recognizer::Impl> recognizer;
  WordStream stream{recognizer->plan};
  std::vector<float> scaled;
  std::vector<Word> open;  // Final, but before their endpoint.
  std::vector<Result> results;
};

Session::Session(const Recognizer& recognizer) : impl_(new Impl{recognizer.impl_}) {
  impl_->stream.EndSentencesAtPauses(true);
}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::Accept(std::span<const float> samples, int rate) {
  impl_->scaled = FromUnitScale(samples, std::move(impl_->scaled));
  Impl::Accept(std::array{this}, rate, [&] { impl_->stream.Accept(impl_->scaled, rate); });
}

void Session::Accept(std::span<const int16_t> samples, int rate) {
  impl_->scaled.assign(samples.begin(), samples.end());
  Impl::Accept(std::array{this}, rate, [&] { impl_->stream.Accept(impl_->scaled, rate); });
}

void Session::Preview(std::span<const float> samples, int rate) {
  impl_->scaled = FromUnitScale(samples, std::move(impl_->scaled));
  impl_->stream.Preview(impl_->scaled, rate);
}

void Session::AcceptMany(std::span<Session* const> sessions,
                         std::span<const std::span<const float>> samples, int rate) {
  Require(sessions.size() == samples.size(),
          "found {} chunks, expected one for each of the {} sessions", samples.size(),
          sessions.size());
  std::vector<Session*> sorted(sessions.begin(), sessions.end());
  std::ranges::sort(sorted);
  Require(std::ranges::adjacent_find(sorted) == sorted.end(),
          "found a session twice, expected each once");
  std::vector<WordStream*> streams(sessions.size());
  std::vector<std::span<const float>> scaled(sessions.size());
  for (size_t index = 0; index < sessions.size(); ++index) {
    Impl& session = *sessions[index]->impl_;
    Require(session.recognizer == sessions[0]->impl_->recognizer,
            "found sessions of two recognisers, expected those of one");
    streams[index] = &session.stream;
    session.scaled = FromUnitScale(samples[index], std::move(session.scaled));
    scaled[index] = session.scaled;
  }
  Impl::Accept(sessions, rate, [&] { WordStream::AcceptTogether(streams, scaled, rate); });
}

void Session::ExpectWholeRecordings() { impl_->stream.EndSentencesAtPauses(false); }

void Session::Finish() {
  Impl::Guard(std::array{this}, [&] { impl_->stream.Finish(); });
  impl_->Collect();
  const std::vector<Hypothesis> ranked = impl_->stream.Alternatives();
  if (ranked.empty()) {
    impl_->Close();
    return;
  }
  Result& result = impl_->results.emplace_back(ResultOf(std::exchange(impl_->open, {})));
  for (const Hypothesis& hypothesis : ranked)
    result.alternatives.push_back({TextOf(hypothesis.words), hypothesis.score});
}

void Session::Reset() {
  impl_->stream.Reset();
  impl_->open.clear();
  impl_->results.clear();
}

std::vector<Result> Session::TakeResults() {
  impl_->Collect();
  return std::exchange(impl_->results, {});
}

Result Session::Partial() {
  impl_->Collect();
  std::vector<Word> words = impl_->open;
  for (Word& word : impl_->stream.Partial()) words.push_back(std::move(word));
  return ResultOf(std::move(words));
}

}  // namespace linnet
