#include <cmath>
#include <filesystem>
#include <set>

#include "linnet/matrix/ops/basic.h"
#include "linnet/train/normalization.h"
#include "linnet/train/trainer.h"
#include "linnet/train/utterance-batches.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

CuMatrix<float> Frames(const Plain& values) {
  return CuMatrix<float>(values.View(), Device::Cpu());
}

/// One batch, as often as asked.
struct Repeated final : BatchSource {
  Repeated(Batch batch, int count) : batch(std::move(batch)), count(count) {}
  bool Next(Batch& next) override {
    next = batch;
    return count-- > 0;
  }

  Batch batch;
  int count;
};

Batch OneFrame(const Plain& features, int target) {
  return {.features = Frames(features),
          .layout = SequenceLayout::Single(1),
          .keys = {"utt"},
          .targets = {{{target, 1}}},
          .weights = {1}};
}

TEST_CASE("cross-entropy weighs each frame, and gives the derivative at the logits", "[train]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const Batch batch{.targets = {{{0, 1}}, {{0, 0.5}, {1, 0.5}}, {}}, .weights = {2, 1, 1}};
  const double three = std::log(3);
  Framed diff(setup, 3, 2);
  const LossTotals totals =
      CrossEntropyLoss(CrossEntropyLoss::Input::kLogits)
          .Evaluate(batch, setup.Make({{three, 0}, {0, three}, {5, 1}}), diff);
  CHECK(Distance(diff.Result(), {{-0.5, 0.5}, {-0.25, 0.25}, {0, 0}}) < 1e-6);
  CHECK(Distance({{totals.loss, totals.target_entropy, totals.weight, totals.errors}},
                 {{-2.5 * std::log(0.75) - 0.5 * std::log(0.25), std::log(2), 3, 1}}) < 1e-6);
}

TEST_CASE("the rate rises in a line and falls along a cosine", "[train]") {
  const Schedule schedule{.peak = 2, .warmup_steps = 4, .total_steps = 14, .final_share = 0.1};
  CHECK(
      Distance({{schedule.At(0), schedule.At(3), schedule.At(4), schedule.At(9), schedule.At(14)}},
               {{0.5, 2, 2, 1.1, 0.2}}) < 1e-12);
  CHECK(Schedule{.peak = 3}.At(1000) == 3);
}

TEST_CASE("optimisers take their worked steps", "[train]") {
  const Setup setup = GENERATE(from_range(Setups()));
  Nnet nnet = setup.Init(
      "<AddShift> <InputDim> 1 <InitParam> 5 <LearnRateCoef> 0\n<AffineTransform> "
      "<BiasLearnRateCoef> 0.5");
  const std::vector<ParameterSlot> slots = nnet.Parameters();
  Fill(1, slots[1].parameter->Edit());
  Fill(1, slots[2].parameter->Edit());
  const auto step = [&](Optimizer& optimizer) {
    Fill(4, optimizer.GetGradients().All());
    optimizer.Step({.learn_rate = 0.1, .gradient_scale = 0.5});
    return Plain(1, 3, [&](int, int c) { return Plain(slots[c].parameter->Value())(0, 0); });
  };
  SECTION("AdamW first moves by the rate, and decays only matrices") {
    AdamW adam(nnet.Parameters(), 0.5);
    CHECK(Distance(step(adam), {{5, 0.85, 0.95}}) < 1e-6);
    CHECK(Distance(step(adam), {{5, 0.7075, 0.9}}) < 1e-6);
  }
  SECTION("momentum adds up the gradients") {
    Sgd sgd(nnet.Parameters(), {.momentum = 0.5});
    CHECK(Distance(step(sgd), {{5, 0.8, 0.9}}) < 1e-6);
    CHECK(Distance(step(sgd), {{5, 0.5, 0.75}}) < 1e-6);
  }
}

TEST_CASE("a long gradient is clipped to the limit", "[train]") {
  const Setup setup = GENERATE(from_range(Setups()));
  Nnet nnet = setup.Init("<LinearTransform> <InputDim> 2 <ParamStddev> 0");
  Sgd sgd(nnet.Parameters(), {});
  Repeated source(OneFrame({{30, 40}}, 0), 1);
  CrossEntropyLoss loss(CrossEntropyLoss::Input::kLogits);
  Trainer(nnet, &sgd, {.schedule = {1}, .max_gradient_norm = std::sqrt(2)}).RunEpoch(source, loss);
  CHECK(Distance(nnet.Parameters()[0].parameter->Value(), {{0.6, 0.8}, {-0.6, -0.8}}) < 1e-6);
}

TEST_CASE("a recurrent network learns a transcript by CTC", "[train]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  Nnet nnet = setup.Init(
      "<Gru> <InputDim> 6 <OutputDim> 24 <Bidirectional> T\n<AffineTransform> <OutputDim> "
      "4\n<Softmax>");
  const Batch batch{.features = Frames(RandomPlain(19, 6, 1, 2)),
                    .layout = SequenceLayout({12, 7}),
                    .labels = {{1, 3, 3, 2}, {2, 1}}};
  CtcLoss loss;
  const auto run = [&](Optimizer* optimizer, int count) {
    Repeated source(batch, count);
    return Trainer(nnet, optimizer, {.schedule = {0.03}, .omitted = 1}).RunEpoch(source, loss);
  };
  CHECK(run(nullptr, 1).errors > 0);
  AdamW adam(nnet.Parameters(), 0);
  run(&adam, 80);
  CHECK(run(nullptr, 1).errors == 0);
  CHECK(run(nullptr, 1).Mean() < 0.02);
}

TEST_CASE("divergence is an error that says where", "[train]") {
  Nnet nnet = CpuFloat().Init("<LinearTransform> <InputDim> 2\n<LinearTransform>");
  Sgd sgd(nnet.Parameters(), {});
  Repeated source(OneFrame({{1, 2}}, 0), 9);
  CrossEntropyLoss loss(CrossEntropyLoss::Input::kLogits);
  CHECK_REFUSES(Trainer(nnet, &sgd, {.schedule = {1e30}}).RunEpoch(source, loss), "batch 2",
                "'utt'", "--learn-rate");
}

TEST_CASE("each kind of augmentation does only its own change", "[train]") {
  const CuMatrix<float> ramp = Frames(Plain(100, 8, [](int r, int) { return r + 1; }));
  Random random(GENERATE(range(0, 20)));
  const auto apply = [&](const AugmentOptions& options) {
    const Augmenter augmenter(options, std::vector<float>(8, -1), std::vector<float>(8, 0.5));
    return Plain(augmenter.Apply(ramp, augmenter.DrawLength(100, random), random).View());
  };
  CHECK(apply({.time_stretch = 0, .freq_masks = 0}) == Plain(ramp.View()));

  const Plain stretched = apply({.time_stretch = 0.2F, .freq_masks = 0});
  CHECK((stretched.rows >= 80 && stretched.rows <= 120));
  CHECK(std::abs(stretched(51, 0) - stretched(50, 0) - 100.0 / stretched.rows) < 1e-4);

  const Plain louder = apply({.time_stretch = 0, .gain = 6, .freq_masks = 0});
  const double shift = louder(0, 0) - 1;
  CHECK((shift != 0 && std::abs(shift) <= 3));
  CHECK(Distance(louder, Plain(100, 8, [&](int r, int) { return r + 1 + shift; })) < 1e-5);

  const Plain masked =
      apply({.time_stretch = 0, .freq_mask_width = 3, .time_masks = 4, .time_mask_width = 9});
  const auto hidden = std::ranges::count(masked.values, -1);
  CHECK((hidden > 0 && hidden <= 3 * 100 + 4 * 9 * 8));
  CHECK(masked == Plain(100, 8, [&](int r, int c) { return masked(r, c) == -1 ? -1 : r + 1; }));
}

TEST_CASE("a change of spectrum treats every frame of a stacked row alike", "[train]") {
  constexpr int kBands = 8;
  // At one unit a decibel, the bands fall from 100 dB by 10 each.
  const Plain falling(30, 2 * kBands, [](int, int c) { return 100 - 10 * (c % kBands); });
  Random random(GENERATE(range(0, 20)));
  const auto apply = [&](AugmentOptions options) {
    options.freq_masks = 0;
    const Augmenter augmenter(options, {}, std::vector<float>(falling.cols, 1), kBands);
    return Plain(augmenter.Apply(Frames(falling), falling.rows, random).View());
  };
  const auto like = [&](auto value) {
    return Plain(falling.rows, falling.cols, [&](int, int c) { return value(c % kBands); });
  };

  const Plain warped = apply({.freq_warp = 0.2F});
  const double slope = warped(0, 0) - warped(0, 1);
  CHECK((slope != 10 && slope >= 8 && slope <= 12));
  CHECK(Distance(warped, like([&](int band) { return std::max(100 - slope * band, 30.0); })) <
        1e-4);

  const Plain coloured = apply({.equalizer = 6});
  CHECK(coloured == like([&](int band) { return coloured(0, band); }));
  double sum = 0;
  for (int band = 0; band < kBands; ++band) {
    const double change = coloured(0, band) - falling(0, band);
    CHECK((change != 0 && std::abs(change) <= 6 * (1 + 1 / 2.0 + 1 / 3.0 + 1 / 4.0)));
    sum += change;
  }
  CHECK(std::abs(sum) < 1e-3);

  // Noise adds power, and stays under the peak.
  const Plain noisy = apply({.noisy_share = 1});
  CHECK(std::ranges::equal(noisy.values, falling.values, std::greater_equal()));
  CHECK(std::abs(noisy(0, 0) - 100) < 0.3);
  CHECK(noisy != falling);
}

TEST_CASE("an epoch holds each utterance once, beside others of about its length", "[train]") {
  UtteranceStore store(std::filesystem::temp_directory_path());
  const std::vector labels = {1};
  std::vector<Utterance> utterances;
  for (int i = 0; i < 10; ++i)
    utterances.push_back({std::to_string(i),
                          store.Put(Frames(Plain(i % 5 < 2 ? 90 + i : 10 + i, 2))),
                          store.Put(ViewOf(labels))});
  const Augmenter augmenter({}, {0, 0}, {});
  UtteranceBatches batches(store, utterances, {.batch_size = 3, .stack_frames = 2}, &augmenter);
  batches.StartEpoch(GENERATE(1, 2, 3));
  std::multiset<std::string> keys;
  for (Batch batch; batches.Next(batch); batch.Clear()) {
    keys.insert(batch.keys.begin(), batch.keys.end());
    CHECK(batch.features.NumCols() == 4);
    for (const auto& sequence : batch.layout.Sequences())
      CHECK((sequence.length > 25) == (batch.layout.Sequences()[0].length > 25));
  }
  CHECK(keys == std::multiset<std::string>{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"});
}

TEST_CASE("a stacked frame takes the target of its middle", "[train]") {
  UtteranceStore store(std::filesystem::temp_directory_path());
  const std::vector labels = {0, 1, 2, 3, 4, 5, 6};
  const std::vector<Utterance> utterances = {
      {"a", store.Put(Frames(Plain(7, 1))), store.Put(ViewOf(labels))}};
  UtteranceBatches batches(store, utterances,
                           {.stack_frames = 3, .targets = Targets::kFrameClasses}, nullptr);
  batches.StartEpoch(0);
  Batch batch;
  REQUIRE(batches.Next(batch));
  CHECK(batch.targets == Posterior{{{1, 1}}, {{4, 1}}, {{6, 1}}});
}

TEST_CASE("an utterance's label is scored on its mean logits, less the margin", "[train]") {
  Batch batch = OneFrame({{0}, {0}}, 0);
  batch.layout = SequenceLayout(std::vector{2});
  batch.labels = {{0}};
  batch.targets = {{{0, 1}}, {{0, 1}}};
  batch.weights = {0.5, 0.5};
  CuMatrix<float> diff(2, 2, Device::Cpu());
  const LossTotals totals =
      PooledLoss(/*margin=*/1).Evaluate(batch, Frames({{3, 0}, {1, 2}}), diff);
  CHECK(std::abs(totals.Mean() - std::log(2)) < 1e-6);
  CHECK(Distance(diff.View(), {{-0.25, 0.25}, {-0.25, 0.25}}) < 1e-6);
}

TEST_CASE("fitted normalisation standardises each column", "[train]") {
  FeatureStats stats;
  stats.Add(Frames({{1, 10}, {5, 11}}));
  CHECK(Distance(NormalizationLayers(stats, {.repeats = 2}).Forward(Plain{{1, 10, 5, 11}}.View()),
                 {{-1, -1, 1, 1}}) < 1e-6);
}

TEST_CASE("an error in reading ahead reaches the trainer's caller", "[train][threads]") {
  struct Failing final : BatchSource {
    bool Next(Batch& next) override {
      Require(++calls < 3, "no third batch");
      next = OneFrame({{1, 2}}, 0);
      return true;
    }
    int calls = 0;
  } source;
  const UseThreads threads(GENERATE(1, 2));
  const Nnet nnet = CpuFloat().Init("<LinearTransform> <InputDim> 2");
  CrossEntropyLoss loss(CrossEntropyLoss::Input::kLogits);
  Trainer trainer(nnet, nullptr, {});
  CHECK_REFUSES(trainer.RunEpoch(source, loss), "no third batch");
  CHECK(trainer.Steps() == 2);
}

}  // namespace
}  // namespace linnet::test
