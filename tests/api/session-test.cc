#include "linnet/api/recognizer.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Recognizer OfPitches(const RecognizerOptions& options = {}) {
  return Recognizer::Load(TestsFolder() / "support/pitches.nnet", options);
}

std::vector<float> Sound(std::string_view pattern) {
  std::vector<float> samples = Pitches(pattern);
  for (float& sample : samples) sample /= 32768;
  return samples;
}

std::string Taken(Session& session) {
  std::string text;
  for (const Result& result : session.TakeResults()) text += "[" + result.text + "]";
  return text;
}

TEST_CASE("a refused chunk changes nothing, in its own session or the others of a batch", "[api]") {
  const Recognizer recognizer = OfPitches();
  Session first(recognizer);
  Session second(recognizer);
  const std::vector<float> start = Sound(".a.b. .b.");
  first.Accept(start, 8000);
  CHECK_REFUSES(first.Accept(start, 48000), "48000", "8000");
  CHECK_REFUSES(first.Accept(std::vector<float>{99}, 8000), "99");
  CHECK_REFUSES(second.Accept(start, 1), "cannot resample");
  const std::vector<std::span<const float>> chunks(2, start);
  CHECK_REFUSES(Session::AcceptMany(std::array{&second, &first}, chunks, 16000), "16000");
  for (Session* session : {&first, &second}) {
    session->Accept(Sound(".a."), 8000);
    session->Finish();
  }
  CHECK(Taken(first) == "[ab ba]");
  CHECK(Taken(second) == "[a]");
}

TEST_CASE("a grammar's sentence is final in the pause after it, and other speech is no match",
          "[api]") {
  Session session(OfPitches({.files = {{"grammar", "public <go> = ab (a | b) {where};"}}}));
  const std::string pause(12, '.');
  session.Accept(Sound(pause + "a.b. ."));
  CHECK(session.Partial().text == "ab");
  CHECK(Taken(session).empty());
  session.Accept(Sound("b" + pause));
  const std::vector<Result> results = session.TakeResults();
  REQUIRE(results.size() == 1);
  CHECK(results[0].rule == "go");
  CHECK(results[0].tags.at("where") == "b");
  session.Accept(Sound("b. .a.b. .b" + pause + pause + "a.b. .a"));
  session.Finish();
  CHECK(Taken(session) == "[][ab a]");
  session.ExpectWholeRecordings();
  session.Accept(Sound("a.b. " + pause + "a"));
  session.Finish();
  CHECK(Taken(session) == "[ab a]");
}

TEST_CASE("a word that is being spelt is no pause", "[api]") {
  Session session(OfPitches({.files = {{"words", "ab\nabababab\n"}}}));
  std::string results;
  for (const char sound : std::string_view(".a.b. .a.b.a.b.a.b.a.b. .a.b....................")) {
    session.Accept(Sound(std::string(1, sound)));
    results += Taken(session);
  }
  CHECK(results == "[ab abababab ab]");
}

TEST_CASE("speech without a pause comes in results of limited length", "[api]") {
  Session session(OfPitches());
  const std::vector<float> word = Sound("a.b. ");
  for (int count = 0; count < 130; ++count) session.Accept(word);
  CHECK(session.Partial().words.size() <= 61);
  session.Finish();
  const std::vector<Result> results = session.TakeResults();
  REQUIRE(results.size() == 3);
  CHECK(results[0].words.size() + results[1].words.size() + results[2].words.size() == 130);
}

}  // namespace
}  // namespace linnet::test
