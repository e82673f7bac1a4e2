#include "linnet/feat/frontend.h"

#include <cmath>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/feat/frontend-stream.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// A rising tone over noise.
std::vector<float> Chirp(float scale = 1) {
  std::vector<float> samples(300);
  for (int i = 0; i < 300; ++i) {
    samples[i] = scale * static_cast<float>(std::lround(3000 * std::sin(0.0006 * i * i)) +
                                            i * i * 7919 % 601 - 300);
  }
  return samples;
}

Frontend With(const std::string& settings) {
  Input input("<Dither> 0 <NumMelBins> 5 <NumCeps> 4 " + settings + " </Frontend>", "");
  Reader reader(input);
  return Frontend(FrontendOptions::Read(reader, [] { return 8000.0F; }));
}

Plain Features(const std::string& settings, const std::vector<float>& samples = Chirp()) {
  return With(settings).Features(samples).View();
}

// The figures are those of Kaldi 5.5's compute-fbank-feats and compute-mfcc-feats.
Audio DecodeAudio(const std::string& bytes) {
  Input input(bytes, "");
  return AudioReader(input).ReadRest();
}

TEST_CASE("features are Kaldi's", "[feat]") {
  CHECK(Distance(Features(""), {{19.91027, 15.81187, 17.4078, 18.45267, 19.56722},
                                {21.32311, 18.81544, 17.53394, 18.4182, 19.42908}}) < 1e-5);
  CHECK(Distance(Features("<UseEnergy> T <HtkCompat> T <RawEnergy> F <WindowType> hamming "
                          "<UsePower> F <RemoveDcOffset> F"),
                 {{10.75131, 9.057665, 10.01994, 10.65888, 11.4587, 16.15913},
                  {11.57004, 9.976602, 10.06103, 10.62257, 11.32785, 16.8264}}) < 1e-5);
  CHECK(Distance(
            Features(
                "<SnipEdges> F <RoundToPowerOfTwo> F <LowFreq> 50 <HighFreq> -200 <VtlnWarp> 0.9"),
            {{17.35784, 16.38191, 16.95122, 18.06357, 18.94417},
             {19.88063, 15.81258, 17.37739, 18.55577, 19.18294},
             {21.26221, 18.01487, 17.312, 18.26624, 19.00621},
             {21.64489, 20.71317, 18.14302, 18.79195, 18.647}}) < 1e-5);
  CHECK(Distance(Features("<Type> mfcc"), {{20.47144, -1.989179, 10.21909, 9.55717},
                                           {20.62133, 3.301577, 10.18698, 2.590749}}) < 3e-5);
  CHECK(Distance(Features("<Type> mfcc <UseEnergy> F <HtkCompat> T <CepstralLifter> 0 <WindowType> "
                          "blackman <PreemphasisCoefficient> 0.5"),
                 {{1.361544, 3.802208, 2.505006, 57.77984},
                  {3.315285, 3.043057, 0.2982191, 60.76121}}) < 3e-5);
}

TEST_CASE("a louder recording moves the features by the stated change", "[feat]") {
  const std::string settings =
      GENERATE("", "<UseEnergy> T <UsePower> F <HtkCompat> T", "<Type> mfcc",
               "<Type> mfcc <UseEnergy> F", "<SubtractMean> T");
  const std::vector<float> change = With(settings).ChangePerDecibel();
  const Plain quiet = Features(settings);
  CHECK(Distance(Features(settings, Chirp(10)), Plain(quiet.rows, quiet.cols, [&](int r, int c) {
                   return quiet(r, c) + 20 * change[c];
                 })) < 1e-4);
}

TEST_CASE("stacking joins frames, and repeats the last to fill a row", "[feat]") {
  const Plain single = Features("<SnipEdges> F");
  REQUIRE(single.rows == 4);
  CHECK(Features("<SnipEdges> F <StackFrames> 3") ==
        Plain(2, 15, [&](int r, int c) { return single(std::min(3 * r + c / 5, 3), c % 5); }));
  CHECK(Features("<StackFrames> 3", std::vector<float>(199)).rows == 0);
}

TEST_CASE("dither lifts digital silence, the same way each time", "[feat]") {
  const std::vector<float> silence(300);
  CHECK(Features("", silence)(0, 4) < -15);
  CHECK(Features("<Dither> 1", silence)(0, 4) > 0);
  CHECK(Features("<Dither> 1", silence) == Features("<Dither> 1", silence));
}

TEST_CASE("settings that cannot work are refused", "[feat]") {
  CHECK_REFUSES(With("<Type> plp"), "'plp'", "fbank, mfcc, spectrum or samples");
  CHECK_REFUSES(With("<NumMelBins> 200"), "covers no bin");
  CHECK_REFUSES(With("<HighFreq> 5000"), "5000", "4000");
  CHECK_REFUSES(With("<FrameShift> 0"), "0 ms");
  CHECK_REFUSES(With("<Type> mfcc <NumCeps> 6"), "6 cepstra");
  CHECK_REFUSES(With("<WindowType> kaiser"), "'kaiser'");
}

TEST_CASE("audio keeps the scale of 16-bit samples", "[feat]") {
  const Audio audio = DecodeAudio(WavBytes({1, -32768, 32767, 3}, 11025, 2));
  CHECK(audio.rate == 11025);
  CHECK(audio.Channel(1) == std::vector<float>{-32768, 3});
  CHECK(audio.Mono() == std::vector<float>{-16383.5, 16385});
  CHECK_REFUSES(audio.Channel(2), "channel 2");
  CHECK_REFUSES(DecodeAudio("utt1 hello world"), "'utt1 hello w'", "expected audio");
  CHECK_REFUSES(DecodeAudio(""), "empty");
}

TEST_CASE("resampling keeps a tone", "[feat]") {
  const auto tone = [](int rate) {
    std::vector<float> samples(rate / 4);
    for (size_t i = 0; i < samples.size(); ++i)
      samples[i] = static_cast<float>(std::sin(3000.0 * static_cast<double>(i) / rate));
    return samples;
  };
  const std::vector<float> got = Resample(tone(44100), 44100, 8000);
  const std::vector<float> want = tone(8000);
  REQUIRE(got.size() == want.size());
  CHECK(Distance(ViewOf(got).Cols(300, 1400), ViewOf(want).Cols(300, 1400)) < 1e-3);
}

TEST_CASE("audio in any chunks gives the whole recording's features", "[feat]") {
  FrontendOptions options{.sample_frequency = 8000,
                          .frame_shift = GENERATE(10.0F, 40.0F),
                          .snip_edges = GENERATE(true, false),
                          .subtract_mean = GENERATE(false, true),
                          .stack_frames = GENERATE(1, 3)};
  const int rate = GENERATE(8000, 11025);
  const int length = GENERATE(0, 90, 3217);
  CAPTURE(options.frame_shift, options.snip_edges, options.subtract_mean, options.stack_frames,
          rate, length);
  options.Check();
  const Frontend frontend(options);
  const Audio audio{rate, 1, ToVector<float>(RandomPlain(1, length, 1, 3000).View())};
  const Plain want = frontend.Features(frontend.Adapt(audio)).View();
  for (const size_t chunk : {1, 133, 5000}) {
    FrontendStream stream(frontend, rate);
    CuMatrix<float> got(0, options.Dim(), Device::Cpu());
    for (std::span rest(audio.samples); !rest.empty();
         rest = rest.subspan(std::min(chunk, rest.size())))
      got.AppendRows(stream.Accept(rest.first(std::min(chunk, rest.size())), /*last=*/false));
    got.AppendRows(stream.Accept({}, /*last=*/true));
    CHECK(Distance(got.View(), want) < 1e-5);
  }
}

}  // namespace
}  // namespace linnet::test
