// Recognisers and sessions of the C interface, with a model whose answers are known.
#include <array>
#include <memory>

#include "linnet/api/c-api.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// Options, and sessions of pitches.nnet with them.
struct WithCOptions {
  Owned<linnet_recognizer> Load() const {
    return {linnet_recognizer_load(path.c_str(), options.get()), linnet_recognizer_free};
  }

  static Owned<linnet_session> SessionOf(const Owned<linnet_recognizer>& recognizer) {
    INFO(linnet_last_error());
    REQUIRE(recognizer != nullptr);
    return {linnet_session_new(recognizer.get()), linnet_session_free};
  }

  /// Between -1 and 1.
  static std::vector<float> UnitPitches(std::string_view pattern, int rate = 8000) {
    std::vector<float> samples = Pitches(pattern, rate);
    for (float& sample : samples) sample /= 32768;
    return samples;
  }

  static void Play(const Owned<linnet_session>& session, std::string_view pattern) {
    const std::vector<float> samples = UnitPitches(pattern);
    const int count = static_cast<int>(samples.size());
    REQUIRE(linnet_session_accept(session.get(), samples.data(), count, 0) == 0);
  }

  static std::string FinalTexts(const Owned<linnet_session>& session) {
    REQUIRE(linnet_session_finish(session.get()) == 0);
    std::string texts;
    while (const linnet_result* result = linnet_session_next_result(session.get()))
      texts += fmt::format("{};", result->text);
    return texts;
  }

  std::string path = TestsFolder() / "support/pitches.nnet";
  Owned<linnet_options> options{linnet_options_new(), linnet_options_free};
};

TEST_CASE_METHOD(WithCOptions, "a C result has its grammar's rule and tags", "[api]") {
  const std::string grammar = "public <go> = a (b {2}) {level};";
  linnet_options_set_file(options.get(), "grammar", grammar.data(), grammar.size());
  const auto session = SessionOf(Load());
  Play(session, ".a. .b.");
  REQUIRE(linnet_session_finish(session.get()) == 0);
  const linnet_result* result = linnet_session_next_result(session.get());
  REQUIRE(result != nullptr);
  CHECK(std::string(result->rule) == "go");
  REQUIRE(result->tag_count == 1);
  CHECK(std::string(linnet_result_tag(result, "level")) == "2");
  CHECK(linnet_result_tag(result, "other") == nullptr);
}

TEST_CASE_METHOD(WithCOptions, "a C session gives partial words, then final ones with their times",
                 "[api]") {
  CHECK(linnet_recognizer_sample_rate(Load().get()) == 8000);
  const auto session = SessionOf(Load());  // It outlives its recogniser.
  const std::vector<float> sound = Pitches("..ab b.", 16000);
  const std::vector<int16_t> samples(sound.begin(), sound.end());
  const int count = static_cast<int>(samples.size());
  REQUIRE(linnet_session_accept_int16(session.get(), samples.data(), count, 16000) == 0);
  CHECK(linnet_session_next_result(session.get()) == nullptr);
  CHECK(std::string(linnet_session_partial(session.get())->text) == "ab b");

  REQUIRE(linnet_session_finish(session.get()) == 0);
  const linnet_result* result = linnet_session_next_result(session.get());
  REQUIRE(result != nullptr);
  REQUIRE(result->word_count == 2);
  CHECK(std::string(result->words[1].text) == "b");
  CHECK(std::abs(result->words[0].start - 0.2) < 0.03);
  CHECK(std::abs(result->words[1].end - 0.6) < 0.03);
  CHECK(result->words[1].confidence > 0.5);
}

TEST_CASE_METHOD(WithCOptions, "resetting a C session drops the results that were not taken",
                 "[api]") {
  const auto session = SessionOf(Load());
  Play(session, "a.......... b.......... a");
  CHECK(std::string(linnet_session_next_result(session.get())->text) == "a");
  REQUIRE(linnet_session_reset(session.get()) == 0);
  Play(session, "ba");
  CHECK(FinalTexts(session) == "ba;");
}

TEST_CASE_METHOD(WithCOptions, "a C recogniser takes a model and a word list from memory",
                 "[api]") {
  const std::string model = ReadFile(path);
  const std::string words = "AB\nBA\n";
  REQUIRE(linnet_options_set_file(options.get(), "words", words.data(), words.size()) == 0);
  REQUIRE(linnet_options_set(options.get(), "nbest", "2") == 0);
  const auto session =
      SessionOf({linnet_recognizer_from_memory(model.data(), model.size(), options.get()),
                 linnet_recognizer_free});
  Play(session, ".b.a.");
  REQUIRE(linnet_session_finish(session.get()) == 0);
  const linnet_result* result = linnet_session_next_result(session.get());
  REQUIRE(result != nullptr);
  CHECK(std::string(result->text) == "BA");
  REQUIRE(result->alternative_count == 2);
  CHECK(std::string(result->alternatives[0].text) == "BA");
  CHECK(result->alternatives[0].score > result->alternatives[1].score);
}

TEST_CASE_METHOD(WithCOptions, "C sessions that are fed together keep their own words", "[api]") {
  const auto recognizer = Load();
  const std::array sessions = {SessionOf(recognizer), SessionOf(recognizer), SessionOf(Load())};
  const std::array sounds = {UnitPitches("ab a"), UnitPitches(".b")};
  const std::array samples = {sounds[0].data(), sounds[1].data()};
  const std::array counts = {3200, 1600};
  const auto accept_with = [&](linnet_session* second) {
    const std::array both = {sessions[0].get(), second};
    return linnet_session_accept_many(both.data(), 2, samples.data(), counts.data(), 0);
  };
  CHECK(accept_with(nullptr) == -1);
  CHECK(accept_with(sessions[0].get()) == -1);
  CHECK(Mentions(linnet_last_error(), {"a session twice"}));
  CHECK(accept_with(sessions[2].get()) == -1);
  CHECK(Mentions(linnet_last_error(), {"two recognisers"}));
  REQUIRE(accept_with(sessions[1].get()) == 0);
  CHECK(FinalTexts(sessions[0]) == "ab a;");
  CHECK(FinalTexts(sessions[1]) == "b;");
}

TEST_CASE_METHOD(WithCOptions, "a C recogniser's bad options are named when it loads", "[api]") {
  CHECK(linnet_options_set(options.get(), "beam", nullptr) == -1);
  REQUIRE(linnet_options_set_file(options.get(), "lexicon", "a", 1) == 0);
  CHECK(Load() == nullptr);
  CHECK(Mentions(linnet_last_error(), {"'lexicon'", "words, lm, grammar, vad"}));
  CHECK(linnet_session_new(nullptr) == nullptr);
}

}  // namespace
}  // namespace linnet::test
