// From audio to words through a decoder.
#include <algorithm>
#include <numeric>
#include <set>

#include "linnet/decode/speech-gate.h"
#include "linnet/decode/token-rules.h"
#include "linnet/decode/token-words.h"
#include "linnet/decode/word-stream.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

using Small = SmallDecoder;

std::vector<Reading::Token> TokensOf(const std::vector<int>& ids) {
  std::vector<Reading::Token> tokens;
  for (const int id : ids) tokens.push_back({id, std::log(0.5F), nullptr});
  return tokens;
}

std::string Listed(const std::vector<Word>& words) {
  std::string text;
  for (const Word& word : words)
    text += fmt::format("{}{} {:g}-{:g}", word.joined ? "+" : " ", word.text, word.start, word.end);
  return text;
}

/// Its probability of speech is `loud` for a frame of Babble, and near 0 for silence.
std::shared_ptr<const Model> LoudnessDetector(double loud) {
  Input text(
      fmt::format(R"(<Nnet> <Power> 2 2 <Exponent> 2 <AffineTransform> 1 2 [ 1e12 1e12 ] [ -9 ]
      <Clip> 1 1 <Min> -9 <Max> {} <Sigmoid> 1 1 </Nnet> <Symbols> 1 speech </Symbols>
      <Frontend> <Type> samples <SampleFrequency> 8000 <FrameSamples> 2 <ShiftSamples> 256 </Frontend>)",
                  std::log(loud / (1 - loud))),
      "");
  return std::make_shared<Model>(Model::ReadForInference(text, Device::Cpu()));
}

std::vector<Word> Heard(const SearchPlan& plan, std::span<const float> samples, size_t chunk) {
  WordStream stream(plan);
  std::vector<Word> words;
  for (size_t first = 0; first < samples.size(); first += chunk) {
    stream.Accept(samples.subspan(first, std::min(chunk, samples.size() - first)), Small::kRate);
    const double quiet_until = words.empty() ? 0 : words.back().end;
    for (const Word& word : stream.TakeFinal()) {
      CHECK(word.start >= quiet_until);
      words.push_back(word);
    }
  }
  stream.Finish();
  std::ranges::move(stream.TakeFinal(), std::back_inserter(words));
  return words;
}

void Suppress(Model& model, int token) {
  if (model.decoder) model.decoder->suppress.push_back(token);
}

TEST_CASE("a character that is split over tokens comes out whole", "[decode]") {
  // "ab", 日 in three tokens, 本, a stop, a stray byte, a timestamp, " é," and the end.
  const auto tokens = TokensOf({Small::kSpaceAb, 0xe6, 0x97, 0xa5, 0xe6, 0x9c, 0xac, '.', 0xe6,
                                Small::kFirstTime, ' ', 0xc3, 0xa9, ',', Small::kEnd});
  std::vector<int> starts(tokens.size());
  std::iota(starts.begin(), starts.end(), 0);
  const std::vector<Word> words = WordsOfTokens(Small::Tokens(), tokens, starts);
  CHECK(Listed(words) == " ab 0-1+日 1-4+本. 4-7 é, 11-13");
  CHECK(std::abs(words[1].confidence - 0.5) < 1e-6);
}

TEST_CASE("tokens start where their attention does, whatever strays", "[decode]") {
  const std::vector<int> edges = {0, 7, 12, 30, 40};
  auto tokens = TokensOf({'a', 'b', 'c', Small::kEnd});
  for (int index = 0; Reading::Token & token : tokens) {
    Plain weights(1, 60, [&](int, int row) {
      return row >= edges[index] && row < edges[index + 1] ? 0.1 : 0.001;
    });
    if (index == 1) weights(0, 55) = 0.5;
    token.attention = std::make_shared<CuMatrix<float>>(weights.View(), Device::Cpu());
    token.peak_row = std::array{0, 55, 12, 30}[index++];
  }
  CHECK(TokenStarts(tokens, 0, 40) == std::vector{0, 7, 12, 30});
  CHECK(RowsHeard(tokens, 60) == 31);
}

TEST_CASE("a loop is cut after its first time, and a repetition is not", "[decode]") {
  const auto length = [](std::vector<int> ids, const std::vector<int>& phrase, int times) {
    for (int time = 0; time < times; ++time) ids.insert(ids.end(), phrase.begin(), phrase.end());
    return LengthBeforeLoop(TokensOf(ids));
  };
  CHECK(length({1, 2}, {3, 4, 5}, 8) == 5);
  CHECK(length({1, 2}, {3, 4, 5}, 7) == 0);
  CHECK(length({}, {3}, 24) == 1);
  CHECK(length({1}, {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, 2) == 0);
  CHECK(length({1}, {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, 3) == 13);
}

TEST_CASE("a phrase that the attention follows through the audio is no loop", "[decode]") {
  std::vector<int> ids;
  for (int time = 0; time < 6; ++time) ids.insert(ids.end(), {1, 2, 3, 4, 5, 6, 7, 8});
  auto tokens = TokensOf(ids);
  for (int index = 0; Reading::Token & token : tokens) token.peak_row = 10 * index++;
  CHECK(LengthBeforeLoop(tokens) == 0);
  // It was said three times, and the attention then stays at the end.
  for (Reading::Token& token : tokens) token.peak_row = std::min(token.peak_row, 230);
  CHECK(LengthBeforeLoop(tokens) == 24);
}

TEST_CASE("a leap of the attention is found, and a stray token is none", "[decode]") {
  const auto count = [](const std::vector<int>& peaks) {
    auto tokens = TokensOf(std::vector<int>(peaks.size(), 'a'));
    for (size_t index = 0; index < peaks.size(); ++index) tokens[index].peak_row = peaks[index];
    return CountBeforeSkip(tokens, [](int first, int end) { return end - first >= 200; });
  };
  CHECK(count({10, 20, 30, 400, 410, 420, 430, 440, 0}) == 3);
  CHECK(count({10, 20, 400, 410, 50, 60, 70, 80, 90, 0}) == 0);
}

TEST_CASE("timestamps come in pairs, and never go back", "[decode]") {
  const Model model = Small::Make(CpuFloat());
  constexpr int kTime = Small::kFirstTime;
  // Of a letter, the end, and the times 3, 4 and 9.
  const auto allowed = [&](const std::vector<int>& written, float logit_of_times = -9) {
    std::vector<float> logits(Small::kTokens);
    std::fill(logits.begin() + kTime, logits.end(), logit_of_times);
    ApplyTokenRules(model.CheckedDecoder(), TokensOf(written), true, ViewOf(logits));
    std::string marks;
    for (const int token : {int{'a'}, int{Small::kEnd}, kTime + 3, kTime + 4, kTime + 9})
      marks += std::isfinite(logits[token]) ? 'y' : '-';
    return marks;
  };
  CHECK(allowed({}) == "--yy-");
  CHECK(allowed({kTime + 3}) == "yy---");
  CHECK(allowed({kTime + 3, 'a'}) == "yy-yy");
  CHECK(allowed({kTime, 'a', kTime + 4}) == "-y-yy");
  CHECK(allowed({kTime, 'a'}, /*logit_of_times=*/-1) == "--yyy");
}

TEST_CASE("a decoder's words do not depend on the chunks, and lie in order inside the audio",
          "[decode]") {
  Model model = Small::Make(CpuFloat());
  model.detector = LoudnessDetector(0.99);
  const SearchPlan plan(
      model, {.decoder = {.guards = GENERATE(true, false), .beam_size = GENERATE(1, 3)}});
  const std::vector<float> samples = Small::Babble(18.3, 1);
  const std::vector<Word> words = Heard(plan, samples, samples.size());
  REQUIRE(!words.empty());
  CHECK(words.back().end > 12);
  CHECK(words.back().end <= 18.3);
  CHECK(Listed(Heard(plan, samples, 777)) == Listed(words));
}

TEST_CASE("recordings that share a decoder's steps get their own words", "[decode]") {
  const Model model = Small::Make({GENERATE(from_range(Device::CpuTargets())), DataType::kFloat});
  const SearchPlan plan(model, {.decoder = {.guards = false}});
  TokenSearch search(*plan.GetDecoderPlan());
  std::deque<WordStream> streams;
  std::vector<WordStream*> all;
  for (int seed = 0; seed < 3; ++seed) {
    WordStream& stream = *all.emplace_back(&streams.emplace_back(plan));
    stream.DeferDecoding(search);
    stream.Accept(Small::Babble(1 + seed, seed), Small::kRate);
    stream.Finish();
    CHECK(stream.NumWaitingWindows() == 1);
  }
  WordStream::DecodeTogether(all);
  std::set<double> confidences;
  for (int seed = 0; seed < 3; ++seed) {
    const std::vector<Word> words = streams[seed].TakeFinal();
    const std::vector<Word> alone = Heard(plan, Small::Babble(1 + seed, seed), 1 << 20);
    CHECK(Listed(words) == Listed(alone));
    CHECK(words.at(0).confidence == alone.at(0).confidence);
    confidences.insert(words.at(0).confidence);
  }
  CHECK(confidences.size() == 3);
}

TEST_CASE("the guards skip what has no speech, and keep the recording's times", "[decode]") {
  Model model = Small::Make(CpuFloat());
  const auto heard = [&](double loud, double seconds) {
    model.detector = loud > 0 ? LoudnessDetector(loud) : nullptr;
    std::vector<float> samples(20 * Small::kRate);
    std::ranges::copy(Small::Babble(seconds, 1), samples.begin() + 10 * Small::kRate);
    return Heard(SearchPlan(model, {}), samples, 5000);
  };
  for (const double loud : {0.99, 0.7, 0.0}) {
    const std::vector<Word> words = heard(loud, 2);
    REQUIRE(!words.empty());
    CHECK(words.front().start >= 9.4);
    CHECK(words.back().end <= 12.6);
  }
  CHECK(heard(0.0, 0).empty());
  CHECK(heard(0.6, 2).empty());
  CHECK(heard(0.8, 0.2).empty());
  CHECK(!heard(0.99, 0.2).empty());

  // Where it would rather write what is suppressed, a short sound is no word. Speech still is.
  for (int token = 'b'; token < Small::kTokens; ++token) {
    if (token != Small::kEnd) Suppress(model, token);
  }
  CHECK(heard(0.99, 1).empty());
  CHECK(!heard(0.99, 3).empty());
}

TEST_CASE("a long pause brings the words of live audio at once", "[decode]") {
  const Model model = Small::Make(CpuFloat());
  const SearchPlan plan(model, {});
  std::vector<float> samples = Small::Babble(1, 1);
  samples.resize(3 * Small::kRate);
  for (const bool is_live : {false, true}) {
    WordStream stream(plan);
    if (is_live) stream.ExpectLiveAudio();
    stream.Accept(samples, Small::kRate);
    stream.Update();
    CHECK(stream.TakeFinal().empty() != is_live);
  }
}

TEST_CASE("a decoder gives partial words while the speech goes on", "[decode]") {
  const Model model = Small::Make(CpuFloat());
  const SearchPlan plan(model, {});
  const std::vector<float> samples = Small::Babble(1, 1);
  WordStream whole(plan);
  whole.Accept(samples, Small::kRate);
  CHECK(whole.Partial().empty());
  whole.Finish();
  const std::string text = TextOf(whole.TakeFinal());
  REQUIRE(!text.empty());
  WordStream live(plan);
  live.ExpectLiveAudio();
  live.Accept(samples, Small::kRate);
  CHECK(TextOf(live.Partial()) == text);
  CHECK(live.TakeFinal().empty());
  live.Finish();
  CHECK(TextOf(live.TakeFinal()) == text);
  CHECK(live.Partial().empty());
}

TEST_CASE("the request's options and hot words steer a decoder", "[decode]") {
  Model model = Small::Make(CpuFloat());
  // Only the likelier tokens are tried, and the letters must be among them.
  for (int time = Small::kFirstTime; time < Small::kTokens; ++time) Suppress(model, time);
  const auto text = [&](SearchOptions options) {
    options.decoder.guards = false;
    return TextOf(Heard(SearchPlan(model, options), Small::Babble(3, 1), 1 << 20));
  };
  // Two requests may give the same letters, but not with the same probabilities.
  const auto confidence = [&](DecoderOptions options) {
    options.guards = false;
    return Heard(SearchPlan(model, {.decoder = options}), Small::Babble(3, 1), 1 << 20)
        .at(0)
        .confidence;
  };
  const std::set<double> confidences = {confidence({.language = "en"}),
                                        confidence({.language = "DE"}),
                                        confidence({.language = "en", .translate = true}),
                                        confidence({.language = "en", .prompt = "ab ab"})};
  CHECK(confidences.size() == 4);
  CHECK(confidences.contains(confidence({})));
  CHECK(!Mentions(text({.decoder = {.beam_size = 5}}), {"zebra"}));
  CHECK(Mentions(text({.hot_words = "Zebra", .hot_word_bonus = 20, .decoder = {.beam_size = 5}}),
                 {"zebra"}));

  CHECK_REFUSES(text({.decoder = {.language = "English"}}), "'English'", "de en");
  CHECK_REFUSES(text({.decoder = {.prompt = "one two three"}}), "--prompt", "at most 9");
  CHECK_REFUSES(text({.lm = "lm.arpa"}), "--lm", "<Decoder>");
  CHECK_REFUSES(SearchPlan(*LoudnessDetector(0.9), {.decoder = {.translate = true}}),
                "--translate");
}

TEST_CASE("a pause is a long run of quiet rows that speech follows", "[decode]") {
  Speech speech;
  for (const char row : std::string("##.#....##....."))
    speech.rows.push_back({.activity = row == '#' ? 0.9F : 0.1F});
  CHECK(speech.ActiveRows(3) == 3);
  CHECK(speech.PauseFrom(0, 4) == 6);
  CHECK(speech.PauseFrom(0, 1) == 2);
  CHECK(!speech.PauseFrom(5, 4));
}

}  // namespace
}  // namespace linnet::test
