// A detector with a long window answers from the first sample to the last.
#include "linnet/api/recognizer.h"
#include "support/pitches.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// It fires where any of its latest 151 frames is loud, and has no padding.
constexpr const char* kDetector = R"(<Nnet>
    <MaxPooling> 3 3 <KernelSize> 151 <Stride> 2
    <AffineTransform> 1 3 [ 1 0 0 ] [ -10 ]
    </Nnet>
    <Frontend> <SampleFrequency> 8000 <NumMelBins> 3 <Dither> 0 </Frontend>
    <Symbols> 1 hello </Symbols>)";

std::vector<Word> Detections(const RecognizerOptions& options, const std::string& pattern,
                             size_t chunk) {
  std::vector<float> samples = Pitches(pattern);
  for (float& sample : samples) sample /= 32768;
  Session session(Recognizer::FromMemory(kDetector, options));
  session.Accept(samples);
  session.Reset();
  for (size_t first = 0; first < samples.size(); first += chunk)
    session.Accept(std::span(samples).subspan(first, std::min(chunk, samples.size() - first)));
  session.Finish();
  std::vector<Word> words;
  for (const Result& result : session.TakeResults()) words.push_back(result.words.at(0));
  return words;
}

TEST_CASE("a wake word is found wherever it lies, with a time inside it", "[api]") {
  const int before = GENERATE(0, 3, 40);
  const int after = GENERATE(0, 40);
  CAPTURE(before, after);
  const std::string pattern = std::string(before, '.') + "a" + std::string(after, '.');
  const RecognizerOptions options{{{"keywords", "hello"}}};
  const std::vector<Word> found = Detections(options, pattern, 1 << 20);
  REQUIRE(found.size() == 1);
  CHECK(std::abs(found[0].start - 0.1 * before) < 0.03);
  CHECK(found[0].end > found[0].start);
  CHECK(found[0].end <= 0.1 * before + 0.101);

  const std::vector<Word> live = Detections(options, pattern, 77);
  REQUIRE(live.size() == 1);
  CHECK(live[0].start == found[0].start);
  CHECK(live[0].end == found[0].end);
}

TEST_CASE("a windowed detector's segments reach both ends of the recording", "[api]") {
  const std::vector<Word> found = Detections({}, "aaaaa", 800);
  REQUIRE(found.size() == 1);
  CHECK(found[0].start == 0);
  CHECK(std::abs(found[0].end - 0.5) < 0.03);
}

}  // namespace
}  // namespace linnet::test
