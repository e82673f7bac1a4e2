// Inference over frames and bands, directly and by Winograd's method, against gathered windows.
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

std::string RandomImageLayer(Random& random) {
  const auto pick = [&](std::vector<int> choices) {
    return choices[static_cast<size_t>(random.Uniform(0, 1) * static_cast<double>(choices.size()))];
  };
  const int bands = pick({11, 16, 21});
  const int taps = pick({1, 2, 3});
  const int band_taps = pick({1, 3, 3, 3, 4});
  return fmt::format(
      "<Convolution> <InputDim> {} <Bands> {} <Channels> {} <KernelSize> {} <Stride> {} "
      "<PadLeft> {} <PadRight> {} <BandKernelSize> {} <BandStride> {} <PadLow> {} <PadHigh> {}\n"
      "<RectifiedLinear>",
      bands * pick({1, 5, 16, 35}), bands, pick({16, 24, 29, 50}), taps, pick({1, 1, 1, 2}),
      pick({0, taps - 1}), pick({0, taps / 2}), band_taps, pick({1, 1, 1, 2}),
      pick({0, band_taps / 2, band_taps - 1}), pick({0, band_taps / 2}));
}

TEST_CASE("packed image filters give the gathered result, and the same bits in any chunk",
          "[nnet][cpu]") {
  const int seed = GENERATE(range(0, 40));
  Random random(seed);
  const std::string prototype = seed > 0 ? RandomImageLayer(random) : R"(
      <Keep> <InputDim> 576 <As> x
      <Convolution> <Bands> 18 <KernelSize> 3 <PadLeft> 2 <BandKernelSize> 3 <PadLow> 1 <PadHigh> 1
      <Gelu>
      <Add> <From> x <Scale> 0.5)";
  const std::vector<Device> targets = Device::CpuTargets();
  const Setup setup{targets[seed % targets.size()], DataType::kFloat};
  CAPTURE(prototype, setup);
  const Nnet gathered = setup.Init(prototype);
  Nnet packed = gathered;
  packed.KeepOnlyForInference();

  constexpr int kLongest = 37;
  const MatrixBuffer in = setup.Make(RandomPlain(kLongest + 5, gathered.InputDim(), 2));
  const SequenceLayout layout({kLongest, 0, 1, 4});
  const Plain want = NnetPass(gathered).Forward(in, layout);
  const UseThreads threads(1 + seed % 2);
  const Plain got = NnetPass(packed).Forward(in, layout);
  CHECK(Distance(got, want) < 1e-5);

  NnetStream stream(packed);
  for (int frame = 0, row = 0; frame < kLongest; ++frame) {
    const Plain rows = stream.Accept(in.View().Rows(frame, 1), /*last=*/frame + 1 == kLongest);
    if (rows.rows > 0) CHECK(rows == got.Rows(row, rows.rows));
    row += rows.rows;
  }
}

}  // namespace
}  // namespace linnet::test
