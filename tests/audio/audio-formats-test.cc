// Audio as recorders and editors save it.
#include <sndfile.h>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/audio/polyphase-resampler.h"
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

TEST_CASE("every depth and container gives the same samples, from a file or a pipe", "[audio]") {
  const WithPipes pipes;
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

TEST_CASE("chunks before and after the samples are passed over", "[audio]") {
  const Scratch scratch;
  const std::string plain = WavBytes({1, -2, 3}, kRate);
  const std::string odd_chunk = "note" + Raw(3) + std::string("abc\0", 4);
  std::string bytes = plain.substr(0, 12) + "JUNK" + Raw(4) + "data" + plain.substr(12, 24) +
                      odd_chunk + plain.substr(36) + odd_chunk;
  bytes.replace(4, 4, Raw(static_cast<int>(bytes.size()) - 8));
  WriteFile("sound", bytes);
  CHECK(ReadAudioFile("sound").samples == std::vector<float>{1, -2, 3});
}

TEST_CASE("audio that is empty, short or cut off says so", "[audio]") {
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

struct Reading {
  double seconds;
  std::string err;
};

Reading ReadBytes(const std::string& bytes) {
  WriteFile("sound", bytes);
  const Outcome outcome = Shell(
      "echo u sound | wav-to-feats --sample-frequency=8000 --channel=0 --write-utt2dur=ark,t:- "
      "scp:- ark:/dev/null");
  return {outcome.status == 0 ? std::stod(outcome.out.substr(2)) : -1, outcome.err};
}

TEST_CASE("files joined with cat are read whole, and a cut one says so", "[audio]") {
  const int format =
      GENERATE(SF_FORMAT_WAV | SF_FORMAT_PCM_16, SF_FORMAT_OGG | SF_FORMAT_VORBIS,
               SF_FORMAT_OGG | SF_FORMAT_OPUS, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III,
               SF_FORMAT_FLAC | SF_FORMAT_PCM_16, SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
               SF_FORMAT_AU | SF_FORMAT_PCM_16, SF_FORMAT_NIST | SF_FORMAT_PCM_16);
  const Scratch scratch;
  Save("sound", format, Say(std::string(25, 'a')));
  const std::string bytes = ReadFile("sound");
  const Reading whole = ReadBytes(bytes);
  const Reading twice = ReadBytes(bytes + bytes);
  const Reading cut = ReadBytes(bytes.substr(0, bytes.size() * 9 / 10));
  CAPTURE(format, whole.err, twice.err, twice.seconds, cut.err);
  CHECK(whole.seconds == 3);
  CHECK_FALSE(Mentions(whole.err, {"WARNING"}));
  const auto is_told = [](const Reading& reading) {
    return reading.seconds < 0 || Mentions(reading.err, {"WARNING"});
  };
  const int container = format & SF_FORMAT_TYPEMASK;
  const bool goes_on =
      container == SF_FORMAT_WAV || container == SF_FORMAT_OGG || container == SF_FORMAT_MPEG;
  CHECK((std::abs(twice.seconds - 6) < 0.1 || (!goes_on && is_told(twice))));
  CHECK(is_told(cut));
}

TEST_CASE("a header that counts too few samples does not hide the rest", "[audio]") {
  const Scratch scratch;
  const Reading wav = ReadBytes(WavBytes(Say("ab"), kRate).replace(40, 4, Raw(100)));
  CHECK(wav.seconds == 0.24);
  CHECK(Mentions(wav.err, {"WARNING", "fewer samples"}));
  Save("sound", SF_FORMAT_FLAC | SF_FORMAT_PCM_16, Say("ab"));
  CHECK(ReadBytes(ReadFile("sound").replace(24, 2, "\0\7", 2)).seconds == 0.24);
}

TEST_CASE("samples keep their scale in wider places, and as floats of 16-bit numbers", "[audio]") {
  const Scratch scratch;
  const auto samples_of = [](int16_t tag, int16_t bits, const std::string& data) {
    WriteFile("sound", "RIFF" + Raw(44) + "WAVEfmt " +
                           Raw(16, tag, int16_t{1}, kRate, 4 * kRate, int16_t{4}, bits) + "data" +
                           Raw(8) + data);
    return ReadAudioFile("sound").samples;
  };
  const std::vector<float> want = {1000.5, -3};
  CHECK(samples_of(1, 24, Raw(2001 * 32768, -3 * 65536)) == want);
  CHECK(samples_of(1, 24, Raw(2001 * 128, -3 * 256)) == want);
  CHECK(samples_of(3, 32, Raw(1000.5F, -3.0F)) == want);
  CHECK_REFUSES(samples_of(3, 32, Raw(1e9F, 0.0F)), "expected -1 to 1");
}

TEST_CASE("channels that cancel give the first, and others their mean", "[audio]") {
  CHECK(Audio{kRate, 2, {5, -5, 2, -2}}.Mono() == std::vector<float>{5, 2});
  CHECK(Audio{kRate, 2, {6, 0, 2, 0}}.Mono() == std::vector<float>{3, 1});
}

TEST_CASE("the runtime's resampler agrees with soxr, in any chunks", "[audio]") {
  const auto [from, to] =
      GENERATE(table<int, int>({{48000, 16000}, {44100, 16000}, {8000, 16000}, {22051, 8000}}));
  std::vector<float> sound(from / 5);
  for (size_t i = 0; i < sound.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / from;
    // The last tone lies above the lower rate's band.
    const double tones = std::sin(300 * angle) + std::sin(3100 * angle) +
                         (from > to ? std::sin(0.53 * to * angle) : 0);
    sound[i] = static_cast<float>(tones * std::pow(std::sin(2.5 * angle), 2));
  }
  PolyphaseResampler resampler(from, to);
  std::vector<float> ours;
  for (size_t first = 0; first < sound.size(); first += 97)
    resampler.Accept(std::span(sound).subspan(first, std::min<size_t>(97, sound.size() - first)),
                     false, ours);
  resampler.Accept({}, true, ours);
  CHECK(GreatestDifference(ours, Resample(sound, from, to)) < 5e-4);
}

TEST_CASE("a recording far shorter than a frame is mirrored to fill it", "[audio]") {
  FrontendOptions options{.frame_shift = 0.125, .dither = 0, .snip_edges = false};
  options.Check();
  const Frontend frontend(options);
  std::vector<float> repeated;
  while (repeated.size() < 1200) repeated.insert(repeated.end(), {100, -300, 50, 50, -300, 100});
  // Frame 300 starts 600 samples after frame 0, which is a whole number of repeats.
  CHECK(Plain(frontend.Frames(std::span(repeated).first(3)).View()).Rows(0, 1) ==
        Plain(frontend.Frames(repeated).View()).Rows(300, 1));
}

TEST_CASE("audio where features, a list or a model belong says so", "[audio]") {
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
    const bool is_model = std::string_view(arguments).starts_with("sound");
    CHECK(Mentions(outcome.err, {"found audio, expected",
                                 is_model ? "The model comes before" : "wav-to-feats"}));
  }
}

}  // namespace
}  // namespace linnet::test
