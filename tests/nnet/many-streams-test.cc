#include "linnet/base/random.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "support/networks.h"

namespace linnet::test {
namespace {

TEST_CASE("streams that step together give what each gives alone", "[nnet]") {
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(blueprint);
  const Nnet nnet = blueprint.Build(CpuFloat());
  std::array together = {NnetStream(nnet), NnetStream(nnet), NnetStream(nnet)};
  std::array alone = {NnetStream(nnet), NnetStream(nnet), NnetStream(nnet)};
  const std::array pointers = {together.data(), &together[1], &together[2]};
  Random random(1);
  for (int step = 0; step < 8; ++step) {
    std::vector<Plain> chunks;
    std::array<ConstMatrixView, 3> rows;
    for (ConstMatrixView& own : rows) {
      Plain& chunk = chunks.emplace_back(
          RandomPlain(step < 2 ? 1 : random.Below(4), nnet.InputDim(), random.Bits()));
      for (double& value : chunk.values)
        value = std::abs(value);  // Some components take probabilities.
      own = chunk.View();
    }
    NnetStream::AcceptTogether(pointers, rows);
    for (size_t index = 0; index < rows.size(); ++index)
      CHECK(Distance(rows[index], alone[index].Accept(chunks[index].View(), /*last=*/false)) <
            1e-5);
    if (step != 4) continue;
    CHECK(Distance(together[1].Accept({}, /*last=*/true), alone[1].Accept({}, /*last=*/true)) <
          1e-5);
  }
}

TEST_CASE("CTC's gradient keeps its digits on a long utterance", "[nnet]") {
  constexpr int kFrames = 4000;
  Random random(1);
  std::vector<int> labels(kFrames / 4);
  for (int& label : labels) label = 1 + random.Below(8);
  const auto gradient_in = [&](DataType type) {
    const Setup setup{Device::Cpu(), type};
    Framed loss(setup, 1, 1);
    Framed diff(setup, kFrames, 9);
    Ctc().Evaluate(setup.Make(RandomPlain(kFrames, 9, 2)), SequenceLayout::Single(kFrames),
                   {labels}, loss, diff);
    return diff.Result();
  };
  CHECK(Distance(gradient_in(DataType::kFloat), gradient_in(DataType::kDouble)) < 2e-3);
}

}  // namespace
}  // namespace linnet::test
