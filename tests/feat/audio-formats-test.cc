// Audio as recorders and editors save it.
#include <sndfile.h>

#include "linnet/feat/frontend.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

void Save(const std::string& path, int format, const std::vector<float>& samples,
          int channels = 1) {
  SF_INFO info{.samplerate = kRate, .channels = channels, .format = format};
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  REQUIRE(file != nullptr);
  for (const float sample : samples) {
    const std::vector<float> frame(channels, sample / Audio::kFullScale);
    sf_writef_float(file, frame.data(), 1);
  }
  sf_close(file);
}

double GreatestDifference(const std::vector<float>& a, const std::vector<float>& b) {
  REQUIRE(a.size() == b.size());
  double greatest = 0;
  for (size_t i = 0; i < a.size(); ++i)
    greatest = std::max<double>(greatest, std::abs(a[i] - b[i]));
  return greatest;
}

TEST_CASE("every depth and container gives the same samples, from a file or a pipe", "[feat]") {
  // With the format's step at this loudness, on the scale of 16 bits.
  const auto [format, step] =
      GENERATE(table<int, double>({{SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 300},
                                   {SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1},
                                   {SF_FORMAT_WAV | SF_FORMAT_PCM_24, 0.01},
                                   {SF_FORMAT_WAV | SF_FORMAT_PCM_32, 0.01},
                                   {SF_FORMAT_WAV | SF_FORMAT_FLOAT, 0.01},
                                   {SF_FORMAT_WAV | SF_FORMAT_DOUBLE, 0.01},
                                   {SF_FORMAT_WAV | SF_FORMAT_ULAW, 256},
                                   {SF_FORMAT_WAV | SF_FORMAT_ALAW, 256},
                                   {SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, 0.01},
                                   {SF_FORMAT_WAVEX | SF_FORMAT_FLOAT, 0.01},
                                   {SF_FORMAT_WAV | SF_FORMAT_PCM_16 | SF_ENDIAN_BIG, 1},
                                   {SF_FORMAT_RF64 | SF_FORMAT_PCM_16, 1},
                                   {SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 1},
                                   {SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 0.01},
                                   {SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 1},
                                   {SF_FORMAT_NIST | SF_FORMAT_PCM_16, 1}}));
  const int channels = GENERATE(1, 2);
  CAPTURE(format, channels);
  const Scratch scratch;
  Save("sound", format, Say("ab"), channels);
  for (const char* name : {"sound", "cat sound |"}) {
    const Audio audio = ReadAudioFile(name);
    CHECK(audio.rate == kRate);
    CHECK(audio.channels == channels);
    CHECK(GreatestDifference(audio.Mono(), Say("ab")) <= step);
  }
}

TEST_CASE("chunks before and after the samples are passed over", "[feat]") {
  const Scratch scratch;
  const std::string plain = WavBytes({1, -2, 3}, kRate);
  const std::string odd_chunk = "note" + Raw(3) + std::string("abc\0", 4);
  std::string bytes = plain.substr(0, 12) + "JUNK" + Raw(4) + "data" + plain.substr(12, 24) +
                      odd_chunk + plain.substr(36) + odd_chunk;
  bytes.replace(4, 4, Raw(static_cast<int>(bytes.size()) - 8));
  WriteFile("sound", bytes);
  CHECK(ReadAudioFile("sound").samples == std::vector<float>{1, -2, 3});
}

TEST_CASE("audio that is empty, short or cut off says so", "[feat]") {
  const Scratch scratch;
  const auto features_of = [](const std::string& bytes) {
    WriteFile("sound", bytes);
    return Shell("echo u sound | wav-to-feats --sample-frequency=8000 scp:- ark,t:-");
  };
  CHECK(Mentions(features_of("").err, {"ERROR", "sound", "the file is empty"}));
  for (const int samples : {0, 199}) {
    const Outcome outcome = features_of(WavBytes(std::vector<float>(samples, 1), kRate));
    CHECK(outcome.out == "u  [ ]\n");
    CHECK(Mentions(outcome.err, {"WARNING", "shorter than one frame"}));
  }
  const std::string whole = WavBytes(Say("a"), kRate);
  const Outcome cut = features_of(whole.substr(0, whole.size() - 200));
  CHECK(cut.status == 0);
  CHECK(Mentions(cut.err, {"WARNING", "sound", "ends 100 samples before"}));
}

TEST_CASE("a recording far shorter than a frame is mirrored to fill it", "[feat]") {
  FrontendOptions options{.frame_shift = 0.125, .dither = 0, .snip_edges = false};
  options.Check();
  const Frontend frontend(options);
  std::vector<float> repeated;
  while (repeated.size() < 1200) repeated.insert(repeated.end(), {100, -300, 50, 50, -300, 100});
  // Frame 300 starts 600 samples after frame 0, which is a whole number of repeats.
  CHECK(Plain(frontend.Frames(std::span(repeated).first(3)).View()).Rows(0, 1) ==
        Plain(frontend.Frames(repeated).View()).Rows(300, 1));
}

TEST_CASE("audio where features, a list or a model belong says so", "[feat]") {
  const int format = GENERATE(SF_FORMAT_WAV | SF_FORMAT_PCM_16, SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                              SF_FORMAT_NIST | SF_FORMAT_PCM_16, SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
                              SF_FORMAT_OGG | SF_FORMAT_VORBIS);
  const Scratch scratch;
  Save("sound", format, Say("a"));
  WriteFile("wav.scp", "u sound\n");
  WriteFile("wav.ark", "u " + ReadFile("sound"));
  for (const char* arguments :
       {"/dev/null scp:wav.scp", "/dev/null ark:wav.ark", "/dev/null ark:sound",
        "/dev/null scp:sound", "sound scp:wav.scp"}) {
    const Outcome outcome = Shell(fmt::format("nnet-forward {} ark:out", arguments));
    CAPTURE(format, outcome.err);
    CHECK(Mentions(outcome.err, {"found audio, expected", "wav-to-feats"}));
  }
}

}  // namespace
}  // namespace linnet::test
