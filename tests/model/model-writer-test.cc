#include "linnet/model/full/model-writer.h"

#include "linnet/base/random.h"
#include "linnet/model/full/synthetic-voice.h"
#include "support/small-decoder.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

constexpr int kWidth = 128;

/// Its first output is always 0, so the next layer's first weights may be as large as they like.
std::string LayerText(Random& random, int inputs, double first_weight) {
  std::string text = fmt::format("<AffineTransform> {} {} [", kWidth, inputs);
  for (int row = 0; row < kWidth; ++row) {
    text += fmt::format("\n{}", row == 0 ? 0 : first_weight);
    for (int col = 1; col < inputs; ++col)
      text += fmt::format(" {:.3f}", row == 0 ? 0 : random.Uniform(-0.1, 0.1));
  }
  text += " ] [";
  for (int row = 0; row < kWidth; ++row) text += " 0";
  return text + " ]\n";
}

/// Eight bits on one scale for a row cannot hold its other weights beside a large `outlier`.
Model ModelWithOutlier(double outlier) {
  Random random(1);
  std::string text = "<Nnet>\n" + LayerText(random, 80, 0);
  for (const double first_weight : {0.0, outlier, 0.0})
    text += LayerText(random, kWidth, first_weight);
  Input input(text + "</Nnet> <Frontend> <NumMelBins> 80 <Dither> 0 </Frontend>", "model");
  const auto rate = [] { return FrontendOptions::kDefaultRate; };
  return ModelFile(input, ModelFile::Kind::kStored, rate).Finish({}, Device::Cpu());
}

TEST_CASE("int8 spares the one matrix that needs more bits", "[model]") {
  std::optional<Audio> audio;
  if (GENERATE(false, true)) audio = SyntheticVoice(1, 8000);

  Output plain_file;
  const QuantizationReport plain = WriteInt8Model(ModelWithOutlier(0), plain_file, audio);
  CHECK(plain.matrices == 3);  // The first takes raw features.
  CHECK(plain.in_fp16 == 0);
  CHECK(plain.difference > 0);

  Output spared_file;
  const QuantizationReport spared = WriteInt8Model(ModelWithOutlier(100), spared_file, audio);
  CHECK(spared.in_fp16 == 1);
  CHECK(spared.difference.value_or(1) < 0.05);
  // One more byte for each of its weights, and no scales.
  const int64_t growth = spared_file.Offset() - plain_file.Offset();
  CHECK(growth > kWidth * (kWidth - 8));
  CHECK(growth <= kWidth * kWidth);
}

/// In int8, its encoder's first `frames` outputs are wholly wrong, and the others are exact.
Model DecoderModelHarmedIn(int frames) {
  const Setup setup{Device::Cpu(), DataType::kFloat};
  Model model = SmallDecoder::Make(setup);
  model.nnet = setup.Init(R"(
    <Convolution> <InputDim> 9 <Channels> 1024 <KernelSize> 1 <Stride> 2
    <Positions> <Size> 50
    <AffineTransform> <OutputDim> 8)");
  const std::vector<ParameterSlot> slots = model.nnet.Parameters();
  for (const ParameterSlot& slot : slots) Fill(0, slot.parameter->Edit());
  const MatrixView positions = slots.at(2).parameter->Edit();
  const MatrixView weights = slots.at(3).parameter->Edit();
  Fill(10, positions.Rows(0, frames).Cols(1, 1023));
  Fill(0.01, weights);
  Fill(100, weights.Cols(0, 1));  // Beside these, the others round to zero.
  Fill(1, slots.at(4).parameter->Edit());
  return model;
}

TEST_CASE("a few stray frames of an encoder do not take it out of int8", "[model]") {
  Output file;
  CHECK(WriteInt8Model(DecoderModelHarmedIn(4), file).in_fp16 == 0);
  CHECK(WriteInt8Model(DecoderModelHarmedIn(50), file).in_fp16 > 0);

  Model without_decoder = DecoderModelHarmedIn(4);
  without_decoder.decoder.reset();
  CHECK(WriteInt8Model(without_decoder, file).in_fp16 > 0);
}

TEST_CASE("audio that gives a model no outputs cannot calibrate it", "[model]") {
  Output file;
  CHECK_REFUSES(WriteInt8Model(ModelWithOutlier(0), file, SyntheticVoice(0.001, 16000)),
                "no outputs");
}

}  // namespace
}  // namespace linnet::test
