// Transducers, through the programs and the streaming interface.
#include <boost/algorithm/string/replace.hpp>

#include "linnet/api/recognizer.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/text.h"
#include "linnet/decode/output-stream.h"
#include "linnet/decode/transducer-words.h"
#include "support/pitch-transducer.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithPitchTransducer : Scratch {
  WithPitchTransducer() { WriteFile("model", std::string(kPitchTransducer)); }

  static void Edit(const std::string& from, const std::string& to) {
    REQUIRE(Mentions(ReadFile("model"), {from}));
    WriteFile("model", boost::replace_all_copy(ReadFile("model"), from, to));
  }

  /// The joiner then always chooses the second.
  static void AddDurations(const std::string& two) {
    Edit("<Durations> [ ]", "<Durations> [ " + two + " ]");
    Edit("<AffineTransform> 5 5", "<AffineTransform> 7 5");
    Edit("1 ] [ 0 0 0 0 0 ]", "1 ; 0 0 0 0 0 ; 0 0 0 0 0 ] [ 0 0 0 0 0 0 99 ]");
  }

  static void Say(Session& session, std::string_view pattern) {
    const std::vector<float> sound = Pitches(pattern);
    session.Accept(std::vector<int16_t>(sound.begin(), sound.end()));
  }

  static Result Heard(std::string_view pattern, const RecognizerOptions& options = {}) {
    Session session(Recognizer::Load("model", options));
    Say(session, pattern);
    session.Finish();
    return session.TakeResults().at(0);
  }
};

TEST_CASE_METHOD(WithPitchTransducer,
                 "a transducer writes what its predictor allows, when it is heard", "[app]") {
  // CTC would write the second a.
  const Result result = Heard(".a.a.b. .b.a.");
  REQUIRE(result.text == "ab ba");
  CHECK(std::abs(result.words[0].start - 0.1) < 0.03);
  CHECK(std::abs(result.words[1].start - 0.9) < 0.03);
  CHECK(std::abs(result.words[1].end - 1.11) < 0.03);
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer skips the rows of a symbol's duration",
                 "[app]") {
  CHECK(Heard(".bba......b").text == "bab");
  AddDurations("0 35");
  const Result result = Heard(".bba......b");
  REQUIRE(result.text == "ab");
  CHECK(std::abs(result.words[0].start - 0.35) < 1e-6);
  // The last duration reaches past the last of 108 rows.
  CHECK(std::abs(result.words[0].end - 1.08) < 1e-6);
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer that would stay at a row is moved on",
                 "[app]") {
  Edit("-24", "0");
  if (GENERATE(false, true)) AddDurations("5 0");
  const size_t with_three = Heard(".a.").text.size();
  Edit("<MostPerRow> 3", "<MostPerRow> 1");
  CHECK(with_three == 3 * Heard(".a.").text.size());
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer's hot word counts only if it is finished",
                 "[app]") {
  const auto heard = [](const char* hot_words) {
    return Heard(".a.b. .b.a.b.", {{{"hot-words", hot_words}}}).text;
  };
  CHECK(heard("ac") == "ac bab");
  CHECK(heard("AC CAB") == "ac cab");
  CHECK(heard("cac") == "ab cac");
  CHECK(heard("aca,ca,cabb") == "ab bab");
  CHECK(Heard(".a.b.", {{{"hot-words", "ac"}, {"hot-word-bonus", "0.4"}}}).text == "ab");
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer's words are partial until a pause", "[app]") {
  const std::string hot_words = GENERATE("", "aca");
  Session session(Recognizer::Load("model", {{{"hot-words", hot_words}}}));
  Say(session, ".a.");
  CHECK(session.Partial().text == "a");
  Say(session, "b.");
  CHECK(session.Partial().text == "ab");
  CHECK(session.TakeResults().empty());
  Say(session, std::string(20, '.'));
  CHECK(session.TakeResults().at(0).text == "ab");
  CHECK(session.Partial().text.empty());
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer's windows are pieces that end in pauses",
                 "[app]") {
  WriteFile("1.wav", WavBytes(Pitches("aaaaaaaaaaaaaaaaaaaaaa....aaaaaaaabbb"), 8000));
  CHECK(ShellOutput("nnet-transcribe model 1.wav") == "1 ab\n");
  CHECK(ShellOutput("nnet-transcribe --window-seconds=3 model 1.wav") == "1 a ab\n");
}

TEST_CASE("a transducer's words do not overlap, and late punctuation adds no time", "[app]") {
  const Symbols symbols({"<blk>", "▁no", "w", "."});
  TransducerWords joiner(symbols, {.step = 1});
  std::vector<Word> words;
  for (const Emission& emission : {Emission{1, 2, 1, 0}, {2, 3, 0, 0}, {1, 3, 2, 0}, {3, 9, 4, 0}})
    joiner.Add(emission, words);
  joiner.Close(20, words);
  REQUIRE(TextOf(words) == "now no.");
  CHECK(std::vector{words[0].start, words[0].end, words[1].start, words[1].end} ==
        std::vector<double>{2, 3, 3, 5});
}

TEST_CASE_METHOD(WithPitchTransducer, "a transducer whose parts do not fit is refused", "[app]") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>(
      {{"transducer", "other", "attention or transducer"},
       {"<MostPerRow> 3", "<MostPerRow> 0", "<MostPerRow>"},
       {"<Durations> [ ]", "<Durations> [ -1 ]", "found -1 for <Durations>"},
       {"<Durations> [ ]", "<Durations> [ 1 ]", "<Joiner> has 5 outputs"},
       {"<Durations> [ ]", "<ChunkSizes> [ 0 ]", "<ChunkSizes>"},
       {"<Joiner>", "", "<Joiner>"},
       {"<Embedding> 5 1", "<Sigmoid> 1 1 <Embedding> 5 1", "must start with an <Embedding>"},
       {"</Nnet> <Joiner>", "<Splice> 5 5 [ 1 ] </Nnet> <Joiner>", "sees no later ones"},
       {"</Nnet> <Joiner>", "<Splice> 10 5 [ -1 0 ] </Nnet> <Joiner>", "<Predictor> gives 10"},
       {"</Nnet>\n<Frontend>", "<Splice> 10 5 [ -1 0 ] </Nnet> <Frontend>", "the network gives 10"},
       {"<blk>", "d", "of which one is <blk>"},
       {"5 <blk>", "6 <blk> d", "needs 5 <Symbols>"},
       {"[ 1 0 0 0 0 ;", "[ 3e38 0 0 0 0 ;", "NaN or Inf"}}));
  Edit(from, to);
  CHECK_REFUSES(Heard(".a."), message);
}

TEST_CASE_METHOD(WithPitchTransducer, "what a transducer cannot do is refused by name", "[app]") {
  WriteFile("data/1.wav", WavBytes(Pitches(".a."), 8000));
  WriteFile("data/1.txt", "a");
  const auto [command, message] = GENERATE(table<std::string, std::string>(
      {{"nnet-train model data exp", "a transducer, which Linnet runs but does not train"},
       {"nnet-export model out.safetensors", "a transducer"},
       {"nnet-align model data", "trained by CTC"},
       {"nnet-transcribe --keywords=a model data", "--keywords, which is not for a transducer"},
       {"nnet-transcribe --beam-size=3 model data", "greedy"},
       {"nnet-transcribe --look-ahead=0 model data", "streams in chunks"}}));
  const Outcome outcome = Shell(command);
  CAPTURE(outcome.err);
  CHECK(outcome.status == 255);
  CHECK(Mentions(outcome.err, {message}));
}

/// The texts there are those of transformers.
struct WithStoredTransducers : Scratch {
  WithStoredTransducers() { std::filesystem::copy(TestsFolder() / "stored/0.3-transducer", "."); }
};

TEST_CASE_METHOD(WithStoredTransducers, "stored transducers give their stored texts", "[app]") {
  CHECK(ShellOutput("nnet-transcribe tdt.txt audio.wav") == ReadFile("tdt.text"));
  CHECK(ShellOutput("nnet-transcribe nemotron.nnet audio.wav") == ReadFile("nemotron.text"));
  CHECK(ShellOutput("nnet-transcribe --look-ahead=0 nemotron.nnet audio.wav") ==
        ReadFile("nemotron-0.text"));
  CHECK(ShellOutput("nnet-copy tdt.txt - | nnet-copy --binary=false - -") == ReadFile("tdt.txt"));
  CHECK_REFUSES(Recognizer::Load("nemotron.nnet", {{{"look-ahead", "0.1"}}}),
                "trained with: 0.24, 0");
  // Both layers wait for the same chunk of four rows.
  CHECK(Mentions(ShellOutput("nnet-info nemotron.nnet"), {"look-ahead 17 frames", "joiner {"}));
}

TEST_CASE_METHOD(WithStoredTransducers,
                 "a transducer in chunks gives one text however its audio is cut", "[app]") {
  std::vector<float> samples = ReadAudioFile("audio.wav").Mono();
  for (float& sample : samples) sample /= 32768;
  const size_t size = GENERATE(100, 7000);
  const Model model = Model::Read("nemotron.nnet");
  OutputStream rows(model);
  Session session(Recognizer::Load("nemotron.nnet", {{{"endpoint-seconds", "100"}}}));
  for (size_t first = 0; first < samples.size(); first += size) {
    const auto chunk = std::span(samples).subspan(first, std::min(size, samples.size() - first));
    session.Accept(chunk);
    rows.AcceptAudio(chunk, 0);
  }
  const std::string partial = session.Partial().text;
  session.Finish();
  rows.Finish();
  const std::string text = session.TakeResults().at(0).text;
  CHECK("audio " + text + "\n" == ReadFile("nemotron.text"));
  CHECK(rows.Text() == text);
  CHECK(text.starts_with(partial));
  CHECK(partial.size() > text.size() / 2);
}

}  // namespace
}  // namespace linnet::test
