// The front ends of the types samples and spectrum.
#include <cmath>
#include <complex>

#include "linnet/feat/frontend-stream.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

FrontendOptions Parsed(const std::string& settings) {
  Input input(settings + " </Frontend>", "");
  Reader reader(input, Reader::Content::kModel);
  return FrontendOptions::Read(reader, [] { return 8000.0F; });
}

Plain FeaturesOfBlock(const std::string& settings, const std::vector<float>& unit_samples) {
  return Frontend(Parsed(settings)).Features(FromUnitScale(unit_samples)).View();
}

TEST_CASE("samples are cut, padded and standardised as asked", "[feat]") {
  const std::vector<float> samples = {1, 2, 3, 4, 5};
  CHECK(FeaturesOfBlock("<Type> samples", samples).values == std::vector<double>{1, 2, 3, 4, 5});
  const std::string frames =
      "<Type> samples <FrameSamples> 4 <ShiftSamples> 3 <PadLeft> 2 <PadRight> 3 ";
  CHECK(FeaturesOfBlock(frames + "<FullScale> 2", samples) ==
        Plain{{0, 0, 2, 4}, {4, 6, 8, 10}, {10, 0, 0, 0}});
  CHECK(FeaturesOfBlock(frames + "<PadMode> reflect", samples) ==
        Plain{{3, 2, 1, 2}, {2, 3, 4, 5}, {5, 4, 3, 2}});
  CHECK(FeaturesOfBlock(frames, {}).rows == 0);
  CHECK(FeaturesOfBlock("<Type> samples <SubtractMean> T <DivideByDeviation> T <VarianceEpsilon> 2",
                        samples)
            .values == std::vector<double>{-1, -0.5, 0.0, 0.5, 1.0});
}

TEST_CASE("a frame is padded by itself, and gives short spectra", "[feat]") {
  const std::vector<float> samples = ToVector<float>(RandomPlain(1, 64, 1).View());
  const Plain got = FeaturesOfBlock(
      "<Type> spectrum <FrameSamples> 36 <ShiftSamples> 32 <PadLeft> 4 <FramePadRight> 4 "
      "<FramePadMode> reflect <SpectrumSamples> 16 <SpectrumShift> 8 <UsePower> F",
      samples);
  const Plain want(2, 4 * 9, [&](int frame, int col) {
    std::complex<double> sum;
    for (int i = 0; i < 16; ++i) {
      const int padded = col / 9 * 8 + i;
      const int index = 32 * frame - 4 + (padded < 36 ? padded : 70 - padded);
      const double hann = std::pow(std::sin(M_PI * i / 16), 2);
      if (index >= 0) sum += hann * samples[index] * std::polar(1.0, 2 * M_PI * (col % 9) * i / 16);
    }
    return std::abs(sum);
  });
  CHECK(Distance(got, want) < 1e-5);
}

constexpr const char* kOwnTables =
    "<Type> spectrum <FrameSamples> 4 <ShiftSamples> 4 <UseLogFbank> T <LogOffset> 1 "
    "<Window> [ 1 2 0 1 ] <Filters> [ 0 1 0\n 1 0 2\n 0 0 0 ]";

TEST_CASE("any window and filters can be given, and are stored", "[feat]") {
  // The tapered samples are 1 4 0 4, whose bins have the powers 81, 1 and 49.
  const Plain want = {{std::log(2), std::log(180), 0}};
  CHECK(Distance(FeaturesOfBlock(kOwnTables, {1, 2, 3, 4}), want) < 1e-6);

  const Scratch scratch;
  const bool binary = GENERATE(false, true);
  const std::string settings =
      GENERATE(as<std::string>(), kOwnTables, "<Type> samples",
               "<Type> samples <FrameLength> 25 <FrameShift> 10 <Dither> 1");
  const Model model{CpuFloat().Init("<Tanh> <InputDim> 3"), Parsed(settings)};
  model.Write("model", binary);
  const std::vector<float> samples = ToVector<float>(RandomPlain(1, 400, 1).View());
  const Frontend read(Model::Read("model").frontend.value_or(FrontendOptions()));
  CHECK(Plain(read.Features(FromUnitScale(samples)).View()) == FeaturesOfBlock(settings, samples));
}

TEST_CASE("padded audio in any chunks gives the whole recording's features", "[feat]") {
  const std::string settings =
      GENERATE("<Type> samples",
               "<Type> samples <FrameSamples> 3 <ShiftSamples> 9 <PadLeft> 2 <StackFrames> 2",
               "<Type> spectrum <FrameSamples> 16 <ShiftSamples> 5 <PadLeft> 15 <PadRight> 15 "
               "<PadMode> reflect",
               "<Type> spectrum <FrameSamples> 16 <ShiftSamples> 5 <PadLeft> 15 <PadRight> 15 "
               "<PadMode> reflect <PreemphasisCoefficient> 0.9 <PadAfterPreemphasis> T",
               "<Type> fbank <PadLeft> 100 <PadRight> 100 <PadMode> reflect");
  const int length = GENERATE(1, 7, 500);
  CAPTURE(settings, length);
  const Frontend frontend(Parsed(settings));
  const std::vector<float> samples = ToVector<float>(RandomPlain(1, length, 1, 3000).View());
  for (const int chunk : {1, 11}) {
    FrontendStream stream(frontend, 8000);
    CuMatrix<float> got(0, frontend.Settings().Dim(), Device::Cpu());
    for (int first = 0; first < length; first += chunk)
      got.AppendRows(stream.Accept(
          std::span(samples).subspan(first, std::min(chunk, length - first)), /*last=*/false));
    got.AppendRows(stream.Accept({}, /*last=*/true));
    CHECK(Plain(got.View()) == Plain(frontend.Features(samples).View()));
  }
}

TEST_CASE("a setting that would have no effect, or does not fit, is refused", "[feat]") {
  CHECK_REFUSES(Parsed("<Type> spectrum <NumMelBins> 40"), "num-mel-bins", "spectrum");
  CHECK_REFUSES(Parsed("<Type> samples <UsePower> F"), "use-power", "samples");
  CHECK_REFUSES(Parsed("<Filters> [ 1 ]"), "<Filters>");
  CHECK_REFUSES(Parsed("<Type> spectrum <Filters> [ 1 2 ]"), "2 columns", "101 bins");
  CHECK_REFUSES(Parsed("<Window> [ 1 2 ]"), "2 values", "200 samples");
  CHECK_REFUSES(Parsed("<FrameSamples> 64 <FrameLength> 8"), "frame-length", "both");
  CHECK_REFUSES(Parsed("<PadLeft> 200"), "200 samples", "0 to 199");
  CHECK_REFUSES(Parsed("<PadMode> edge"), "'edge'", "reflect");
  CHECK_REFUSES(Parsed("<DivideByDeviation> T"), "subtract-mean");
  CHECK_REFUSES(Parsed("<Type> spectrum <SpectrumSamples> 300"), "300 samples", "200");
}

}  // namespace
}  // namespace linnet::test
