#include "linnet/api/recognizer.h"

#include <algorithm>
#include <array>

#include "linnet/api/result-stream.h"
#include "linnet/base/text.h"
#include "linnet/io/model-name.h"
#include "linnet/model/look-ahead.h"

namespace linnet {
namespace {

void RequireFileOption(std::string name) {
  const std::vector<std::string> known = Split(
      "words lm grammar vad hot-words-file graph graph-words graph-lexicon wake-model "
      "weights");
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
    options.Add("wake-model", &wake_model, "");
    options.Add("wake-word", &wake.keywords, "");
    options.Add("wake-threshold", &wake.segment.threshold, "", {1e-6, 1});
    options.Add("wake-timeout", &wake_timeout, "", {0.1, 3600});
    std::vector<std::string> flags;
    for (const auto& [name, value] : given.values) {
      Require(name != "config", "found the option config, expected the options themselves");
      flags.push_back(fmt::format("--{}={}", name, value));
    }
    for (const auto& [name, bytes] : given.files) {
      RequireFileOption(name);
      if (name == "weights") {
        weights = bytes;
        continue;
      }
      const std::string stand_in = fmt::format("the {} in memory", name);
      flags.push_back(fmt::format("--{}={}", name, stand_in));
      search.contents[stand_in] = bytes;
    }
    options.Parse(flags);
    search.Complete(options);
    for (const char* name : {"wake-word", "wake-threshold", "wake-timeout"})
      Require(!wake_model.empty() || !options.WasGiven(name), "found {} without wake-model", name);
    Require(wake_model.empty() || search.beam.nbest == 1,
            "found nbest with wake-model, expected one of them");
  }

  SearchOptions search;
  std::string_view weights;
  std::string precision = "fp32";
  float look_ahead = kOwnLookAhead;
  std::string wake_model;
  SearchOptions wake;
  float wake_timeout = 5;
};

Model ReadForAudio(Input& input, const std::string& precision, float look_ahead = kOwnLookAhead,
                   std::string_view weights = {}) {
  Model model =
      Model::ReadForInference(input, Device::Cpu().At(ParsePrecision(precision)), weights);
  model.CheckedFrontend();
  SetLookAhead(model, look_ahead);
  return model;
}

std::unique_ptr<Model> ReadWakeModel(const RecognizerSettings& settings) {
  const std::string& name = settings.wake_model;
  if (name.empty()) return nullptr;
  const auto bytes = settings.search.contents.find(name);
  Input input =
      bytes != settings.search.contents.end() ? Input(bytes->second, name) : Input(ModelPath(name));
  return std::make_unique<Model>(ReadForAudio(input, "fp32"));
}

std::unique_ptr<SearchPlan> WakePlan(const Model* model, SearchOptions options) {
  if (model == nullptr) return nullptr;
  return WithContext("wake-model", [&] {
    Require(!options.keywords.empty() || !Task::Of(*model).GivesTranscripts(),
            "found a recogniser, for which wake-word must give the words");
    if (options.keywords.empty()) options.keywords = "all";
    return std::make_unique<SearchPlan>(*model, std::move(options));
  });
}

}  // namespace

struct Recognizer::Impl {
  Impl(Input& input, RecognizerSettings settings)
      : model(ReadForAudio(input, settings.precision, settings.look_ahead, settings.weights)),
        wake_model(ReadWakeModel(settings)),
        wake_plan(WakePlan(wake_model.get(), std::move(settings.wake))),
        wake_timeout(settings.wake_timeout),
        plan(model, std::move(settings.search)) {}

  Model model;
  std::unique_ptr<Model> wake_model;
  std::unique_ptr<SearchPlan> wake_plan;
  double wake_timeout;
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
  /// A chunk that is refused changes nothing.
  static void Accept(std::span<Session* const> sessions, int rate, FunctionRef<void()> work) {
    for (const Session* session : sessions) session->impl_->stream.CheckRate(rate);
    Guard(sessions, work);
  }

  /// A failure in the network ends the recording, because its state would spoil all that follows.
  static void Guard(std::span<Session* const> sessions, FunctionRef<void()> work) {
    try {
      work();
    } catch (...) {
      for (const Session* session : sessions) session->impl_->stream.Abandon();
      throw;
    }
  }

  std::shared_ptr<const Recognizer::Impl> recognizer;
  ResultStream stream{recognizer->plan, recognizer->wake_plan.get(), recognizer->wake_timeout};
  std::vector<float> scaled;
};

Session::Session(const Recognizer& recognizer) : impl_(new Impl{recognizer.impl_}) {}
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
  if (!impl_->recognizer->wake_plan) impl_->stream.Words().Preview(impl_->scaled, rate);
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
    streams[index] = &session.stream.Words();
    session.scaled = FromUnitScale(samples[index], std::move(session.scaled));
    scaled[index] = session.scaled;
  }
  // Behind a wake word, each session's recogniser starts at a time of its own.
  const bool are_gated = !sessions.empty() && sessions[0]->impl_->recognizer->wake_plan;
  Impl::Accept(sessions, rate, [&] {
    if (!are_gated) WordStream::AcceptTogether(streams, scaled, rate);
    for (size_t index = 0; are_gated && index < sessions.size(); ++index)
      sessions[index]->impl_->stream.Accept(scaled[index], rate);
  });
}

void Session::ExpectWholeRecordings() {
  // A command still ends at its pause.
  if (!impl_->recognizer->wake_plan) impl_->stream.Words().ExpectLiveAudio(false);
}

void Session::Finish() {
  Impl::Guard(std::array{this}, [&] { impl_->stream.Finish(); });
}

void Session::Reset() {
  impl_->stream.Abandon();
  impl_->stream.TakeResults();
}

std::vector<Result> Session::TakeResults() {
  std::vector<Result> results;
  Impl::Guard(std::array{this}, [&] { results = impl_->stream.TakeResults(); });
  return results;
}

Result Session::Partial() {
  Result result;
  Impl::Guard(std::array{this}, [&] { result = impl_->stream.Partial(); });
  return result;
}

}  // namespace linnet
