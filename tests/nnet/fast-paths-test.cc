// Each short cut that is taken for speed gives the plain way's result.
#include <atomic>
#include <cstdlib>

#include "linnet/app/batched-forward.h"
#include "linnet/decode/output-stream.h"
#include "linnet/train/optimizer.h"
#include "support/scratch.h"
#include "support/testing.h"

// The sanitisers have an operator new of their own.
#ifndef LINNET_SANITIZED
namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

// Every matrix's memory has a shared_ptr, so this counts those too.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace linnet::test {
namespace {

constexpr const char* kCausal =
    "<AffineTransform> <InputDim> 9 <OutputDim> 21\n<LayerNorm>\n<Gru> <OutputDim> 67\n"
    "<LstmProjected> <OutputDim> 37 <CellDim> 70 <ParamRange> 0.2\n<Lstm> <OutputDim> 33\n"
    "<AffineTransform> <OutputDim> 5\n<Softmax>";

#ifndef LINNET_SANITIZED
TEST_CASE("a streaming step allocates nothing", "[nnet][cpu]") {
  const Device cpu = GENERATE(from_range(Device::CpuTargets()));
  for (const Precision precision : cpu.Precisions()) {
    const Model model{Setup{cpu.At(precision), DataType::kFloat}.Init(
        std::string(kCausal) + "\n<Fsmn> <LOrder> 4 <ROrder> 2")};
    OutputStream stream(model);
    const Plain frame = RandomPlain(1, 9, 1);
    const auto allocations_in_a_step = [&] {
      const int64_t before = allocations;
      stream.AcceptFeatures(frame.View());
      return allocations - before;
    };
    CHECK(allocations_in_a_step() > 0);
    for (int step = 0; step < 10; ++step) allocations_in_a_step();
    CHECK(allocations_in_a_step() == 0);
  }
}

// No allocation also means constant memory, however long the stream.
TEST_CASE("a steady stream of audio through branches, strides and attention allocates nothing",
          "[nnet][cpu]") {
  const std::string frontend = GENERATE(
      "<Type> fbank <NumMelBins> 12 <StackFrames> 2", "<Type> mfcc <SnipEdges> F",
      "<Type> samples <FrameSamples> 40 <ShiftSamples> 40",
      "<Type> spectrum <FrameSamples> 72 <ShiftSamples> 64 <PadLeft> 8 <SpectrumSamples> 32");
  const auto [chunk, rate] = GENERATE(table<int, int>({{160, 8000}, {333, 8000}, {441, 11025}}));
  CAPTURE(frontend, chunk, rate);
  const Scratch scratch;
  WriteFile(
      "nested.proto",
      "<Splice> <InputDim> 4 <OutputDim> 8 <ReadVector> [ -2 1 ]\n<LinearTransform> <OutputDim> 4");
  WriteFile("proto", "<Frontend> <SampleFrequency> 8000 " + frontend + R"( </Frontend>
      <Convolution> <Channels> 8 <KernelSize> 3 <Stride> 2
      <Keep> <As> x
      <AffineTransform> <OutputDim> 24 <ParamStddev> 0.01
      <Attention> <Heads> 2 <Past> 9 <Future> 2 <RotaryBase> 100
      <BatchNorm>
      <Add> <From> x
      <ParallelComponent> <OutputDim> 8 <NestedNnetProto> nested.proto nested.proto </NestedNnetProto>
      <DeepFsmn> <HidSize> 5 <LOrder> 3 <ROrder> 1
      <MaxPooling> <KernelSize> 2
      <Gru>)");
  const Model model = Model::Init("proto", 1, Device::Cpu());
  OutputStream stream(model);
  const std::vector<float> samples = ToVector<float>(RandomPlain(1, chunk, 1).View());
  const auto allocations_in = [&](int steps) {
    const int64_t before = allocations;
    for (int step = 0; step < steps; ++step) stream.AcceptAudio(samples, rate);
    return allocations - before;
  };
  CHECK(allocations_in(500) > 0);
  CHECK(allocations_in(2000) == 0);
}
#endif

TEST_CASE("inference in runs of steps, on packed weights alone, matches a kept pass",
          "[nnet][threads]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  Nnet nnet = setup.Init(kCausal);
  const SequenceLayout layout({301, 7, 0, 190, 301, 64});
  const Plain in = RandomPlain(layout.NumRows(), 9, 1);
  const Plain want = NnetPass(nnet, {.keep_for_backward = true}).Forward(in.View(), layout);
  nnet.KeepOnlyForInference();
  const UseThreads threads(GENERATE(1, 3));
  CHECK(Distance(NnetPass(nnet).Forward(in.View(), layout), want) < setup.Tolerance());
  if (!setup.device.IsGpu()) CHECK_REFUSES(Nnet(nnet), "only for forward passes");
}

TEST_CASE("updates inside the backward pass, on any threads, match updates after it",
          "[nnet][threads]") {
  const Setup setup = GENERATE(from_range(Setups()));
  CAPTURE(setup);
  const SequenceLayout layout({60, 7, 90, 33});
  const Plain in = RandomPlain(layout.NumRows(), 9, 1);
  const auto train = [&](bool planned, int thread_count) {
    const UseThreads threads(thread_count);
    Nnet nnet = setup.Init(kCausal);
    Sgd sgd(nnet.Parameters(), {.momentum = 0.5F, .l2_penalty = 0.01F});
    NnetPass pass(nnet, {.training = true, .keep_for_backward = true});
    for (int step = 0; step < 3; ++step) {
      pass.Forward(in.View(), layout);
      if (planned) sgd.Plan({.learn_rate = 0.002});
      pass.Backward(setup.Make(RandomPlain(layout.NumRows(), 5, 2)), sgd.GetGradients());
      sgd.Step({.learn_rate = 0.002});
    }
    return Plain(nnet.Forward(in.View()));
  };
  const Plain want = train(false, 1);
  CHECK(Distance(want, setup.Init(kCausal).Forward(in.View())) > 0.005);
  CHECK(Distance(train(true, 1), want) < setup.Tolerance());
  CHECK(Distance(train(true, 3), want) < setup.Tolerance());
}

TEST_CASE("batched utterances come back in order, with the bits that each has alone",
          "[nnet][threads]") {
  const UseThreads threads(GENERATE(1, 2));
  const Nnet nnet =
      CpuFloat().Init(GENERATE(as<std::string>(), kCausal, "<AffineTransform> <InputDim> 9"));
  const auto input = [](int index) { return RandomPlain(1 + index * 37 % 120, 9, index); };
  int seen = 0;
  const auto check = [&](const std::string& key, MatrixView output) {
    CHECK(key == std::to_string(seen));
    CHECK(Plain(output) == Plain(nnet.Forward(input(seen++).View())));
  };
  BatchedForward forward(nnet, check);
  for (int index = 0; index < 70; ++index) forward.Add(std::to_string(index), input(index).View());
  forward.Flush();
  CHECK(seen == 70);

  forward.Add("wide", RandomPlain(2, 10, 1).View());
  CHECK_REFUSES(forward.Flush(), "10 input columns");
}

}  // namespace
}  // namespace linnet::test
