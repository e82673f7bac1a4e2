// What models of full size ask of a GPU, on a card that executes nothing.
#include "linnet/matrix/gpu-module.h"
#include "linnet/matrix/ops/products.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/model/model.h"
#include "linnet/train/trainer.h"
#include "support/gpu.h"

namespace linnet::test {
namespace {

/// A card of 16 GB, less the driver's share. It would fail the trial that Device::Gpu makes.
Device NullCard() {
  setenv("LINNET_EMULATED_FAULT", "idle", /*replace=*/1);
  setenv("LINNET_EMULATED_CARDS", "14", /*replace=*/0);
  return OpenGpu(/*wait=*/false);
}

/// Batches of 8 utterances, each of this many seconds of samples.
class SilentBatches final : public BatchSource {
 public:
  SilentBatches(const Nnet& nnet, std::vector<double> seconds)
      : frame_map_(nnet.GetFrameMap()), seconds_(std::move(seconds)) {}

  bool Next(Batch& batch) override {
    if (next_ == seconds_.size()) return false;
    batch.layout = SequenceLayout(std::vector(8, static_cast<int>(16000 * seconds_[next_++])));
    batch.frame_map = frame_map_;
    batch.features.Resize(batch.layout.NumRows(), 1);
    batch.labels.assign(8, std::vector(200, 1));
    return true;
  }

 private:
  FrameMap frame_map_;
  std::vector<double> seconds_;
  size_t next_ = 0;
};

TEST_CASE("wav2vec2 is fine-tuned on 8 utterances of 15 s within 16 GB", "[.null-card]") {
  const Precision precision = GENERATE(Precision::kFp32, Precision::kBf16, Precision::kFp16);
  CAPTURE(NameOf(precision));
  Model model =
      Model::Init(LINNET_TESTS_FOLDER "/../tools/wav2vec2-base.proto", 0, NullCard().At(precision));
  AdamW optimizer(model.Parameters(), /*weight_decay=*/0);
  CtcLoss loss;
  Trainer trainer(model.nnet, &optimizer, {.omitted = 1, .max_gradient_norm = 1});
  const auto train = [&](std::vector<double> seconds) {
    SilentBatches batches(model.nnet, std::move(seconds));
    return CountsOf([&] { trainer.RunEpoch(batches, loss); });
  };
  // Buffers that grow leave blocks behind. A card without room throws.
  train({9, 12, 14.5, 15});

  const emulated::Counts step = train({15});
  CHECK(step.allocations == 0);
  CHECK(step.waits <= 2);  // For the loss, and for whether the gradient was finite.
  // Its 12 blocks and 8 convolutions, forward and backward, and a margin.
  CHECK(step.kernels + step.products < 2500);
}

TEST_CASE("16-bit copies of a long run's operands share their memory", "[.null-card]") {
  const Device device = NullCard().At(Precision::kBf16);
  // 11 GB of operands, whose copies would take over 5 more.
  const std::vector layers(88, CuMatrix<float>(1 << 15, 1024, device));
  const CuMatrix<float> weights(1024, 1024, device);
  CuMatrix<float> out(1 << 15, 1024, device);
  const emulated::Counts counts = CountsOf([&] {
    device.GetBackend().RunTogether([&] {
      for (const auto& layer : layers)
        MatrixProduct(1, layer, Transpose::kNo, weights, Transpose::kNo, 1, out);
    });
  });
  CHECK(counts.products == 88);
  CHECK(counts.peak_bytes <= int64_t{14} << 30);
}

TEST_CASE("sums over a long utterance are spread over many threads", "[.null-card]") {
  constexpr int kFrames = 48'000;
  constexpr int kChannels = 512;
  const SequenceLayout layout = SequenceLayout::Single(kFrames);
  const SequenceLayout pooled = layout.Mapped(FrameMap::Pooled());
  const CuMatrix<float> frames(kFrames, kChannels, NullCard());
  CuMatrix<float> out(kFrames, kChannels, NullCard());
  const auto last_grid = [](const std::function<void()>& work) {
    return CountsOf(work).grids.back();
  };
  const MatrixView row = out.View().Rows(0, 1);
  for (const auto [blocks, threads] : {
           last_grid([&] {
             SequencePools{layout, pooled}.Reduce(kernels::Reduction::kMean, frames, {}, row);
           }),
           last_grid([&] { AddFilterGradient(frames, frames, layout, {0, 1}, row); }),
           last_grid([&] { PoolSequences(frames, layout, {}, out); }),
       }) {
    CHECK(blocks >= 64);
    CHECK(int64_t{kFrames} * kChannels / threads <= 1000);
  }
}

}  // namespace
}  // namespace linnet::test
