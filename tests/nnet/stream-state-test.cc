#include "linnet/nnet/run/nnet-stream.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("a copy of a stream's state goes on by itself", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  const Scratch scratch;
  WriteFile("branch.proto",
            "<Splice> <InputDim> 2 <OutputDim> 4 <ReadVector> [ -2 1 ]\n<Gru> <OutputDim> 3");
  WriteFile("proto", R"(<Convolution> <InputDim> 5 <Channels> 4 <KernelSize> 3 <Stride> 2
      <Keep> <As> x
      <AffineTransform> <OutputDim> 12 <BiasMean> 0 <BiasRange> 1
      <Attention> <Heads> 2 <Past> -1 <Future> 2
      <Add> <From> x
      <ParallelComponent> <OutputDim> 6 <NestedNnetProto> branch.proto branch.proto </NestedNnetProto>
      <Lstm> <OutputDim> 7)");
  const Nnet nnet = Model::Init("proto", 1, setup.device).nnet;
  NnetStream stream(nnet);
  const Plain start = RandomPlain(21, 5, 1);
  NnetState shared;
  const CuMatrix<float> known(stream.Accept(start.View(), /*last=*/false, shared), Device::Cpu());
  REQUIRE(known.NumRows() > 0);

  // Two beams take turns, each with its own frames.
  struct Beam {
    NnetState state;
    CuMatrix<float> inputs;
    CuMatrix<float> outputs;
  };
  std::vector<Beam> beams(2, {shared, CuMatrix<float>(start.View(), Device::Cpu()), known});
  int seed = 2;
  for (int chunk = 0; chunk < 4; ++chunk) {
    for (Beam& beam : beams) {
      const CuMatrix<float> frames(RandomPlain(5, 5, seed++).View(), Device::Cpu());
      beam.inputs.AppendRows(frames);
      beam.outputs.AppendRows(
          CuMatrix<float>(stream.Accept(frames, /*last=*/chunk == 3, beam.state), Device::Cpu()));
    }
  }
  for (const Beam& beam : beams)
    CHECK(Distance(beam.outputs.View(), nnet.Forward(beam.inputs)) < 1e-5);
  CHECK(Distance(beams[0].outputs.View(), beams[1].outputs.View()) > 1e-3);
}

}  // namespace
}  // namespace linnet::test
