#include "linnet/api/recognizer.h"

#include <nanobind/stl/map.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "bindings.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/decode/search.h"

namespace linnet::python {
namespace {

using ModelSource = Typed<nb::detail::const_name("str | os.PathLike[str] | bytes")>;

/// Python's threads may share any object.
struct SharedSession {
  Session session;
  std::mutex mutex;
};

std::string BytesOf(nb::handle bytes) {
  const auto typed = nb::cast<nb::bytes>(bytes);
  return {typed.c_str(), typed.size()};
}

Recognizer NewRecognizer(const ModelSource& model, const nb::kwargs& settings) {
  RecognizerOptions options;
  for (const auto [key, value] : settings) {
    const std::string name = nb::str(key).c_str();
    if (nb::isinstance<nb::bytes>(value)) {
      options.files[name] = BytesOf(value);
    } else if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
      options.values[name] = nb::str(nb::str(",").attr("join")(value)).c_str();
    } else if (!value.is_none()) {
      options.values[name] = nb::str(value).c_str();
    }
  }
  const bool is_path = IsPath(model.object);
  const std::string source =
      is_path ? nb::cast<Path>(model.object).string() : BytesOf(model.object);
  return Released([&] {
    return is_path ? Recognizer::Load(source, options) : Recognizer::FromMemory(source, options);
  });
}

void ReadUnitBlocks(const std::string& path, FunctionRef<void(std::span<const float>, int)> take) {
  ReadMonoBlocks(path, [&](std::span<float> samples, int rate) {
    for (float& sample : samples) sample /= Audio::kFullScale;
    take(samples, rate);
  });
}

Result Joined(const std::vector<Result>& parts) {
  if (parts.size() == 1) return parts[0];
  Result whole;
  for (const Result& part : parts) {
    Require(part.rule.empty(), "found {} sentences, expected one; a session gives them in turn",
            parts.size());
    whole.words.insert(whole.words.end(), part.words.begin(), part.words.end());
    whole.alternatives = part.alternatives;
  }
  whole.text = TextOf(whole.words);
  return whole;
}

Result Transcribe(const Recognizer& recognizer, const AudioSource& audio, std::optional<int> rate) {
  const bool is_path = IsPath(audio.object);
  Require(!is_path || !rate, "a file has its own sample rate; leave out `rate`");
  const std::string path = is_path ? nb::cast<Path>(audio.object).string() : "";
  const std::vector<float> samples = is_path ? std::vector<float>() : MonoSamples(audio.object);
  return Released([&] {
    Session session(recognizer);
    session.ExpectWholeRecordings();
    const auto read = [&](FunctionRef<void(std::span<const float>, int)> take) {
      is_path ? ReadUnitBlocks(path, take) : take(samples, rate.value_or(0));
    };
    // A pipe can be read only once.
    if (recognizer.GainsFromPreview() && (!is_path || std::filesystem::is_regular_file(path)))
      read([&](std::span<const float> block, int its_rate) { session.Preview(block, its_rate); });
    read([&](std::span<const float> block, int its_rate) { session.Accept(block, its_rate); });
    session.Finish();
    return Joined(session.TakeResults());
  });
}

void AcceptMany(const std::vector<SharedSession*>& shared, const std::vector<ArrayLike>& arrays,
                std::optional<int> rate) {
  std::vector<std::vector<float>> samples(arrays.size());
  std::ranges::transform(arrays, samples.begin(),
                         [](const ArrayLike& array) { return MonoSamples(array.object); });
  Released([&] {
    std::vector<std::unique_lock<std::mutex>> locks;
    std::vector<Session*> sessions;
    // In one order in every thread, and each once.
    for (SharedSession* each : std::set(shared.begin(), shared.end())) {
      Require(each != nullptr, "found None, expected a session");
      locks.emplace_back(each->mutex);
    }
    sessions.reserve(shared.size());
    for (SharedSession* each : shared) sessions.push_back(&each->session);
    const std::vector<std::span<const float>> chunks(samples.begin(), samples.end());
    Session::AcceptMany(sessions, chunks, rate.value_or(0));
  });
}

template <auto kMethod>
auto Locked(SharedSession& self) {
  const std::scoped_lock lock(self.mutex);
  return (self.session.*kMethod)();
}

void BindResults(nb::module_& module) {
  nb::class_<Result::Word>(module, "Word", "A word, a keyword or a segment. Times are in seconds.")
      .def_ro("text", &Result::Word::text)
      .def_ro("start", &Result::Word::start)
      .def_ro("end", &Result::Word::end)
      .def_ro("confidence", &Result::Word::confidence)
      .def("__repr__", [](const Result::Word& word) {
        return nb::str("Word({!r}, {:.2f}, {:.2f}, {:.3f})")
            .format(word.text, word.start, word.end, word.confidence);
      });
  nb::class_<Result::Alternative>(module, "Alternative")
      .def_ro("text", &Result::Alternative::text)
      .def_ro("score", &Result::Alternative::score);
  nb::class_<Result>(module, "Result")
      .def_ro("text", &Result::text)
      .def_ro("words", &Result::words)
      .def_ro("alternatives", &Result::alternatives)
      .def_ro("rule", &Result::rule)
      .def_ro("tags", &Result::tags)
      .def_ro("misfit", &Result::misfit)
      .def_ro("is_wake_word", &Result::is_wake_word)
      .def("__repr__",
           [](const Result& result) { return nb::str("Result({!r})").format(result.text); });
}

}  // namespace

void BindRecognizer(nb::module_& module) {
  BindResults(module);
  nb::class_<SharedSession>(module, "Session", "One stream of audio, in chunks of any size.")
      .def(
          "accept",
          [](SharedSession& self, const ArrayLike& array, std::optional<int> rate) {
            const std::vector<float> samples = MonoSamples(array.object);
            Released([&] {
              const std::scoped_lock lock(self.mutex);
              self.session.Accept(samples, rate.value_or(0));
            });
          },
          "samples"_a, "rate"_a = nb::none())
      .def_static("accept_many", AcceptMany, "sessions"_a, "samples"_a, "rate"_a = nb::none())
      .def("finish", Locked<&Session::Finish>, WithoutGil())
      .def("reset", Locked<&Session::Reset>, WithoutGil())
      .def("take_results", Locked<&Session::TakeResults>, WithoutGil())
      .def("partial", Locked<&Session::Partial>, WithoutGil());
  nb::class_<Recognizer>(module, "Recognizer",
                         "A model and a search. The options are nnet-transcribe's.")
      .def(
          "__init__",
          [](Recognizer* self, const ModelSource& model, const nb::kwargs& options) {
            new (self) Recognizer(NewRecognizer(model, options));
          },
          "model"_a, "options"_a)
      .def_prop_ro("sample_rate", &Recognizer::SampleRate)
      .def(
          "session", [](const Recognizer& self) { return new SharedSession{Session(self)}; },
          nb::rv_policy::take_ownership)
      .def("transcribe", Transcribe, "audio"_a, "rate"_a = nb::none(),
           "A whole file or array, as one result.");
}

}  // namespace linnet::python
