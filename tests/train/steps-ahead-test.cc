// Training that seldom waits for its device.
#include "linnet/base/checksum.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/train/checkpoint.h"
#include "linnet/train/trainer.h"
#include "support/gpu.h"

namespace linnet::test {
namespace {

constexpr const char* kNetwork =
    "<BlstmProjected> <InputDim> 3 <OutputDim> 4 <CellDim> 5 <ParamRange> 0.5 <DiffClip> "
    "0.02\n<AffineTransform> <OutputDim> 3";

/// Two streams of random frames, with targets for cross-entropy and for CTC.
struct RandomBatches final : BatchSource {
  int left;
  double spread = 1;

  explicit RandomBatches(int count) : left(count) {}

  bool Next(Batch& batch) override {
    if (left == 0) return false;
    const Plain frames = RandomPlain(13, 3, left--, spread);
    batch.features.Assign(frames.View());
    batch.layout = SequenceLayout({9, 4});
    batch.labels = {{1, 2}, {2}};
    for (int row = 0; row < frames.rows; ++row)
      batch.targets.push_back({{frames(row, 0) > 0 ? 1 : 2, 1}});
    batch.weights.assign(frames.rows, 1);
    return true;
  }
};

struct Run {
  Run(Device device, TrainerOptions options, const char* network = kNetwork)
      : nnet(Setup{device, DataType::kFloat}.Init(network)), trainer(nnet, &sgd, [&] {
          options.schedule = {0.3};
          return options;
        }()) {}

  Run& Train(int steps) {
    RandomBatches batches(steps);
    totals = trainer.RunEpoch(batches, loss, [&](const LossTotals&) { ++reads; });
    return *this;
  }
  Plain FirstWeights() { return nnet.Parameters().front().parameter->Value(); }

  Nnet nnet;
  Sgd sgd{nnet.Parameters(), {.momentum = 0.5F}};
  CrossEntropyLoss loss{CrossEntropyLoss::Input::kLogits};
  Trainer trainer;
  LossTotals totals;
  int reads = 0;
};

TEST_CASE("reading the results seldom changes none of them", "[train]") {
  const Device device = GENERATE(from_range(Devices()));
  Run each(device, {.max_gradient_norm = 0.1, .steps_ahead = 1});
  Run seldom(device, {.max_gradient_norm = 0.1, .steps_ahead = 4});
  CHECK(each.Train(6).reads == 6);
  CHECK(seldom.Train(6).reads == 2);
  CHECK(seldom.FirstWeights() == each.FirstWeights());
  CHECK(std::abs(seldom.totals.loss - each.totals.loss) < 1e-9);
  CHECK(seldom.totals.errors == each.totals.errors);

  RandomBatches overflowing(6);
  overflowing.spread = HUGE_VAL;
  CHECK_REFUSES(seldom.trainer.RunEpoch(overflowing, seldom.loss), "the loss is",
                "in batches 7 to 8");
}

TEST_CASE("a loss scale changes nothing, Kaldi's clips included, until it overflows", "[train]") {
  const Device device = GENERATE(from_range(Devices()));
  Run plain(device, {.kaldi_habits = true});
  Run scaled(device, {.kaldi_habits = true});
  scaled.trainer.Resume(0, {1024, LossScale::kCalmStepsToGrow - 2});
  CHECK(Distance(scaled.Train(3).FirstWeights(), plain.Train(3).FirstWeights()) < 1e-6);
  CHECK(scaled.trainer.GetLossScale().factor == 2048);

  // The squares of such a gradient are beyond a float, so these steps are skipped.
  const Plain before = scaled.FirstWeights();
  scaled.trainer.Resume(3, {0x1p100F});
  CHECK(scaled.Train(3).FirstWeights() == before);
  CHECK(scaled.trainer.GetLossScale().factor == 0x1p97F);
  scaled.trainer.Resume(3, {1024});
  CHECK(Distance(scaled.Train(2).FirstWeights(), plain.Train(2).FirstWeights()) < 1e-6);

  const std::string stored =
      Checkpoint::Encode({}, {}, {.loss_scale = {512, 7}}, plain.nnet.Parameters(), plain.sgd);
  CHECK(Checkpoint::Decode(stored).progress.loss_scale.factor == 512);
}

TEST_CASE("a checkpoint's counts are whole and in range", "[train]") {
  const auto decode = [](std::string_view steps, std::string_view calm_steps) {
    const std::string body = fmt::format(
        R"({{"identity":{{}},"loss":0,"weight":0,"seconds":0,"metrics":[],"matrices":[],)"
        R"("steps":{},"loss_scale":[2,{}]}})",
        steps, calm_steps);
    return Checkpoint::Decode(
        fmt::format("linnet-checkpoint 1 {:08x}\n{}", ChecksumOf(body), body));
  };
  CHECK(decode("5000000000", "7").progress.steps == 5'000'000'000);
  CHECK_REFUSES(decode("1", "5000000000"), "expected a count");
  for (const char* bad : {"1e86", "2.5", "-1", "18446744073709551615", "[]"}) {
    CHECK_REFUSES(decode(bad, "7"), "expected a count");
    CHECK_REFUSES(decode("1", bad), "expected a count");
  }
}

TEST_CASE(
    "a GPU trains as the CPU does at each precision, with the same bits with or without graphs",
    "[gpu][small][trains]") {
  const Plain want = Run(Device::Cpu(), {.max_gradient_norm = 0.1}).Train(6).FirstWeights();
  for (const Precision precision : Device::Gpu().Precisions()) {
    CAPTURE(NameOf(precision));
    Run run(Device::Gpu().At(precision), {.max_gradient_norm = 0.1});
    const Plain got = run.Train(6).FirstWeights();
    CHECK(Distance(got, want) < (precision == Precision::kFp32 ? 1e-6 : 1e-3));
    CHECK((run.trainer.GetLossScale().factor > 0) == (precision == Precision::kFp16));
    const UseSetting setting("LINNET_GPU_GRAPHS", "0");
    CHECK(Run(Device::Gpu().At(precision), {.max_gradient_norm = 0.1}).Train(6).FirstWeights() ==
          got);
  }
}

TEST_CASE("a step on a GPU allocates nothing, seldom waits, and is mostly graphs", "[.emulated]") {
  Run run(Device::Gpu(), {.max_gradient_norm = 0.1});
  CtcLoss ctc;
  Loss& loss = GENERATE(false, true) ? static_cast<Loss&>(ctc) : run.loss;
  const auto train = [&] {
    RandomBatches batches(32);
    run.trainer.RunEpoch(batches, loss);
  };
  for (int epoch = 0; epoch < 3; ++epoch) train();  // An epoch's first step differs.
  const emulated::Counts counts = CountsOf(train);
  CHECK(counts.allocations == 0);
  CHECK(counts.waits == 2);       // For the loss, and for the gradients' verdicts.
  CHECK(counts.loops == 2 * 32);  // Both directions are one launch.
  // Only this makes every repeated command equal, byte for byte.
#if __has_builtin(__builtin_clear_padding)
  CHECK(counts.graphs == 2 * 32);  // The passes with the loss, and the update.
  CHECK(counts.kernels == 32);     // Each batch's uploads.
#else
  CHECK(counts.graphs > 32);
#endif
}

TEST_CASE("an optimiser's step on a GPU is one launch", "[.emulated]") {
  std::string layers = "<Tanh> <InputDim> 3\n";
  for (int layer = 0; layer < 100; ++layer) layers += "<AffineTransform>\n";
  Nnet nnet = Setup{Device::Gpu(), DataType::kFloat}.Init(layers);
  AdamW adam(nnet.Parameters(), /*weight_decay=*/0);
  const auto step = [&] {
    Fill(1, adam.GetGradients().All());
    return CountsOf(
        [&] { Device::Gpu().GetBackend().RunTogether([&] { adam.Step({.learn_rate = 0.5}); }); });
  };
  const Plain before = nnet.Parameters().back().parameter->Value();
  step();
  CHECK(step().kernels == 1);
  // Under a constant gradient, each of Adam's steps is the learning rate.
  CHECK(Distance(nnet.Parameters().back().parameter->Value(),
                 Plain(1, 3, [&](int, int col) { return before(0, col) - 1; })) < 1e-5);
}

TEST_CASE("a frame of a stream on a GPU is one graph", "[.emulated]") {
  const Nnet nnet = Setup{Device::Gpu(), DataType::kFloat}.Init(
      "<Gru> <InputDim> 3\n<Lstm>\n<AffineTransform>\n<Softmax>");
  NnetPass pass(nnet, {.carry_state = true});
  const SequenceLayout layout = SequenceLayout::Single(1);
  const auto frame = [&] { pass.Forward(RandomPlain(1, 3, 1).View(), layout); };
  CHECK(CountsOf(frame).kernels == 1 + 4);  // The upload, and the layers.
  for (int warm = 0; warm < 8; ++warm) frame();
  const emulated::Counts counts = CountsOf(frame);
  CHECK(counts.graphs == 1);
  CHECK(counts.kernels == 1);
  CHECK(counts.waits + counts.allocations == 0);
}

}  // namespace
}  // namespace linnet::test
