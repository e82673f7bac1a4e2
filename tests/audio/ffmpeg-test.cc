// M4A, MP4, WebM and the like. chirps/make made the files.
#include <numbers>

#include "linnet/audio/files/audio-reader.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithChirps : Scratch {
  WithChirps() {
    std::filesystem::copy(TestsFolder() / "audio/chirps", ".");
    std::filesystem::copy(TestsFolder() / "support/pitches.nnet", "model");
  }
};

TEST_CASE_METHOD(WithChirps, "without the FFmpeg module, a file that needs it says so", "[audio]") {
  // The module is found beside the library, so this copy has none.
  ShellOutput(
      "mkdir bin lib; cp $LINNET_PROGRAMS/nnet-{transcribe,score} bin; cp "
      "$LINNET_PROGRAMS/../lib/liblinnet.so lib");
  const Outcome file = Shell("bin/nnet-transcribe model aac.m4a");
  CHECK(Mentions(file.err, {"ERROR", "aac.m4a", "MP4 or M4A", "FFmpeg module", "ffmpeg -v error"}));
  WriteFile("d/1.wav", WavBytes({1, 2, 3}, 8000));
  WriteFile("d/1.txt", "yes");
  WriteFile("d/2.m4a", "");
  const Outcome corpus = Shell("echo 1 yes | bin/nnet-score d -");
  CHECK(Mentions(corpus.err, {"WARNING", "FFmpeg module: d/2.m4a", "ffmpeg -v error"}));
  CHECK(Mentions(corpus.out, {"%WER 0.00 [ 0 / 1,"}));
}

TEST_CASE_METHOD(WithChirps, "a list of other files is not followed", "[audio]") {
  WriteFile("list.mp4", GENERATE("ffconcat version 1.0\nfile aac.m4a\n",
                                 "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nmono.aac\n"));
  CHECK_REFUSES(ReadAudioFile("list.mp4"), "list.mp4", "expected audio");
}

#ifdef LINNET_HAS_FFMPEG

/// The energy of the difference from a chirp that starts then, as a share of the chirp's. At 16
/// kHz, a shift of one sample makes it 0.06.
double ErrorFromChirp(const Audio& audio, double start) {
  double error = 0;
  double energy = 0;
  for (int frame = 0; frame < (start + 1) * audio.rate; ++frame) {
    const double t = std::max(static_cast<double>(frame) / audio.rate - start, 0.0);
    const double wanted =
        0.25 * Audio::kFullScale * std::sin(2 * std::numbers::pi * (200 + 400 * t) * t);
    error += std::pow(audio.samples.at(frame) - wanted, 2);
    energy += wanted * wanted;
  }
  return error / energy;
}

TEST_CASE_METHOD(WithChirps, "each sample of an M4A, MP4 or WebM file is at its time", "[audio]") {
  const WithPipes pipes;
  const auto [file, start] = GENERATE(table<std::string, double>(
      {{"aac.m4a", 0}, {"cat aac.m4a |", 0}, {"aac.mkv", 0}, {"opus.webm", 0}, {"late.mp4", 0.5}}));
  CAPTURE(file);
  const Audio audio = ReadAudioFile(file);
  CHECK(audio.Seconds() < start + 1.07);  // AAC fills its last frame.
  CHECK(ErrorFromChirp(audio, start) < 0.02);
}

TEST_CASE_METHOD(WithChirps, "a stream may change its rate and its channels", "[audio]") {
  WriteFile("both", ReadFile("mono.aac") + ReadFile("stereo.aac"));
  const Audio both = ReadAudioFile("both");
  CHECK(both.rate == 16000);
  CHECK(both.channels == 1);
  const double apart = ReadAudioFile("mono.aac").Seconds() + ReadAudioFile("stereo.aac").Seconds();
  CHECK(std::abs(both.Seconds() - apart) < 0.01);
}

TEST_CASE_METHOD(WithChirps, "a container without sound, or a damaged one, is reported",
                 "[audio]") {
  CHECK_REFUSES(ReadAudioFile("mute.mp4"), "mute.mp4", "no audio stream");
  for (const std::string file : {"aac.m4a", "opus.webm"}) {
    CAPTURE(file);
    CHECK(Shell("nnet-transcribe model " + file).err.empty());
    const std::string bytes = ReadFile(file);
    WriteFile("head", bytes.substr(0, 28));
    CHECK_REFUSES(ReadAudioFile("head"), "head", "damaged or cut short");
    WriteFile("half", bytes.substr(0, bytes.size() / 2));
    const Outcome outcome = Shell("nnet-transcribe model half");
    CHECK(outcome.status == 0);
    CHECK(Mentions(outcome.err, {"WARNING", "half: the audio is cut short or damaged"}));
  }
}

TEST_CASE_METHOD(WithChirps, "a damaged packet does not move the sound after it", "[audio]") {
  std::string bytes = ReadFile("aac.m4a");
  bytes.replace(bytes.size() / 2, 400, 400, '\xff');
  WriteFile("holed", bytes);
  const Audio whole = ReadAudioFile("aac.m4a");
  CHECK(ReadAudioFile("holed").NumFrames() == whole.NumFrames());
  CHECK(Mentions(Shell("nnet-transcribe model holed").err, {"WARNING", "damaged"}));
}

TEST_CASE_METHOD(WithChirps, "a corpus takes M4A files, but not beside their WAV files",
                 "[audio]") {
  WriteFile("d/1.wav", WavBytes(std::vector<float>(800), 8000));
  WriteFile("d/1.m4a", ReadFile("aac.m4a"));
  WriteFile("d/2.m4a", ReadFile("aac.m4a"));
  CHECK(ShellOutput("nnet-transcribe model d | cut -d' ' -f1") == "1\n2\n");
}

#endif

}  // namespace
}  // namespace linnet::test
