// Partial results from a model that takes windows, and commands after a wake word.
#include "linnet/api/recognizer.h"
#include "linnet/base/random.h"
#include "linnet/decode/agreement.h"
#include "linnet/decode/search.h"
#include "linnet/decode/update-pacer.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithLiveSession {
  void Open(const RecognizerOptions& options) {
    session = std::make_unique<Session>(Recognizer::Load(path, options));
  }

  void Play(std::string_view pattern) const {
    const std::vector<float> sound = Pitches(pattern);
    session->Accept(std::vector<int16_t>(sound.begin(), sound.end()));
  }

  /// A wake word has an exclamation mark.
  std::string Texts() const {
    std::string texts;
    for (const Result& result : session->TakeResults())
      texts += fmt::format("[{}{}]", result.text, result.is_wake_word ? "!" : "");
    return texts;
  }

  std::string path = TestsFolder() / "support/pitches.nnet";
  std::string pause = std::string(20, '.');
  std::unique_ptr<Session> session;
};

TEST_CASE_METHOD(WithLiveSession, "a model with windows gives partial words, and then final ones",
                 "[api]") {
  Open({{{"window-seconds", "20"}}});
  Play(".a.b. .b.");
  CHECK(Texts().empty());
  CHECK(session->Partial().text == "ab b");
  Play("a" + pause);
  CHECK(Texts().empty());  // Only the wish for partial words runs the model again.
  std::string texts;
  // A slow machine runs less often, and gets there all the same.
  for (int step = 0; step < 8 && texts.empty(); ++step) {
    Play(pause);
    session->Partial();
    texts = Texts();
  }
  CHECK(texts == "[ab ba]");
}

TEST_CASE_METHOD(WithLiveSession, "running again loses and doubles nothing, wherever it cuts",
                 "[api]") {
  const std::string words = GENERATE("", "a\nb\nab\nba\n");
  RecognizerOptions options{{{"window-seconds", "8"}}};
  if (!words.empty()) options.files["words"] = words;
  const std::vector<std::string> sounds = {"a. ", "b. ", "a.b. ", "b.a. ", "..", "........."};
  std::string pattern;
  for (int index = 0; index < 60; ++index) pattern += sounds[RandomBits(3, index) % sounds.size()];
  std::vector<std::string> heard;
  for (const bool asks_for_partials : {false, true}) {
    Open(options);
    for (const char sound : pattern) {
      Play({&sound, 1});
      if (asks_for_partials) session->Partial();
    }
    session->Finish();
    std::string& timed = heard.emplace_back();
    for (const Result& result : session->TakeResults()) {
      for (const Word& word : result.words)
        timed += fmt::format("{}:{:.2f} ", word.text, word.start);
    }
  }
  CHECK(heard[0].size() > 200);
  CHECK(heard[1] == heard[0]);
}

TEST_CASE("live rows become final between words that two runs agree on", "[api]") {
  const std::vector<Word> words = {{"a", 1, 1.2}, {"b", 1.6, 2}, {"c", 2.05, 2.4}, {"d", 2.8, 3}};
  const auto cut = [&](size_t agreed, double heard_until) {
    return std::lround(100 * SafeCut({0.9, heard_until, words, agreed}));
  };
  CHECK(CountAgreedWords(std::vector<Word>{{"a"}, {"b"}, {"k"}, {"d"}}, words) == 2);
  CHECK(cut(0, 3.1) == 90);
  CHECK(cut(1, 3.1) == 130);
  CHECK(cut(2, 3.1) == 200);
  CHECK(cut(4, 3.1) == 250);
  CHECK(cut(0, 4) == 370);  // After a pause.
}

TEST_CASE("a run's time is paid off by the audio that follows", "[api]") {
  UpdatePacer pacer;
  CHECK(!pacer.IsDue());
  pacer.Hear(1);
  CHECK(pacer.IsDue());
  pacer.Run([] {});
  CHECK(!pacer.IsDue());
  CHECK(pacer.MayHurry());
  pacer.Hear(100);
  CHECK(pacer.IsDue());
}

TEST_CASE_METHOD(WithLiveSession, "a session hears only the command after a wake word", "[api]") {
  Open({{{"wake-model", path}, {"wake-word", "bab"}, {"wake-timeout", "3"}},
        {{"grammar", "public <go> = a b | ab;"}}});
  Play(".a.b. " + pause);
  CHECK(Texts().empty());
  Play("b.a.b a. b." + pause);
  const std::vector<Result> results = session->TakeResults();
  REQUIRE(results.size() == 2);
  CHECK(results[0].is_wake_word);
  CHECK(results[1].text == "a b");
  CHECK(std::abs(results[1].words.at(0).start - 3.2) < 0.05);
  Play(".a.b. " + pause + "b.a.b " + pause + pause + "a.b. " + pause);
  CHECK(Texts() == "[bab!][]");
  Play("b.a.b .b.a.b a.b");
  session->Finish();
  CHECK(Texts() == "[bab!][][bab!][ab]");
  CHECK_REFUSES(Open({{{"wake-model", path}}}), "wake-word");
  CHECK_REFUSES(Open({{{"wake-word", "a"}}}), "without wake-model");
}

}  // namespace
}  // namespace linnet::test
