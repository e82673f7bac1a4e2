// Inputs so long that a convolution reads its patches in place, and does not keep them.
#include "linnet/nnet/run/nnet-pass.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("long convolutions and group norms in float match those in double", "[nnet][cpu]") {
  const std::string options =
      GENERATE("<KernelSize> 3 <Stride> 2", "<KernelSize> 1 <Stride> 3",
               "<KernelSize> 4 <PadLeft> 2 <PadRight> 1", "<KernelSize> 3 <Dilation> 2");
  CAPTURE(options);
  Nnet nnet =
      Setup{Device::Cpu(), DataType::kDouble}.Init("<Convolution> <InputDim> 128 <Channels> 360 " +
                                                   options + "\n<GroupNorm> <Groups> 4\n<Gelu>");
  const SequenceLayout layout({1500, 0, 9, 1301});
  const Plain in = RandomPlain(layout.NumRows(), 128, 1);
  // A pass that keeps its values gathers them all, and merges no step into another.
  const Plain want = NnetPass(nnet, {.keep_for_backward = true}).Forward(in.View(), layout);
  nnet.MoveTo(Device::Cpu());
  CHECK(Distance(NnetPass(nnet).Forward(in.View(), layout), want) < 1e-4);
}

TEST_CASE("a batch too large to keep its patches gives the sum of its halves' gradients",
          "[nnet][cpu]") {
  constexpr int kFrames = 1100;  // With patches of 8,192 values, twice this passes 2^24.
  const Setup setup{Device::Cpu(), DataType::kFloat};
  const Nnet nnet = setup.Init(
      "<Convolution> <InputDim> 64 <Channels> 4 <Groups> 2 <KernelSize> 128 <PadLeft> 127");
  const Plain in = RandomPlain(2 * kFrames, 64, 1);
  const MatrixBuffer out_diff = setup.Make(RandomPlain(2 * kFrames, 4, 2, 0.01));
  const auto derivatives = [&](int sequences_at_once) {
    Gradients gradients(nnet.GetComponent(0).Parameters());
    CuMatrix<float> in_diff(2 * kFrames, 64, Device::Cpu());
    const int rows = sequences_at_once * kFrames;
    for (int first = 0; first < 2 * kFrames; first += rows) {
      NnetPass pass(nnet, {.training = true, .keep_for_backward = true});
      pass.Forward(in.View().Rows(first, rows),
                   SequenceLayout(std::vector(sequences_at_once, kFrames)));
      pass.Backward(out_diff.View().Rows(first, rows), gradients, in_diff.View().Rows(first, rows));
    }
    return std::pair(Plain(gradients.All()), Plain(in_diff.View()));
  };
  const auto [gradient, in_diff] = derivatives(2);
  const auto [want_gradient, want_in_diff] = derivatives(1);
  CHECK(Distance(gradient, want_gradient) < 1e-4);
  CHECK(Distance(in_diff, want_in_diff) < 1e-6);
}

}  // namespace
}  // namespace linnet::test
