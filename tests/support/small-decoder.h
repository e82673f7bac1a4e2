// A model with Whisper's parts, at a size that takes no time.
#pragma once

#include "linnet/matrix/ops/basic.h"
#include "support/testing.h"

namespace linnet::test {

/// With random weights. Its window has 4 s at 8 kHz, in 50 rows.
struct SmallDecoder {
  // After a token for each byte.
  enum Token : uint16_t {
    kAb = 256,
    kSpaceAb,
    kEnd,
    kStart,
    kEnglish,
    kGerman,
    kTranslate,
    kTranscribe,
    kPrevious,
    kNoTimestamps,
    kFirstTime
  };
  static constexpr int kRate = 8000;
  static constexpr int kTokens = kFirstTime + 51;

  static BytePieces Tokens() {
    std::vector<std::string> names;
    for (int byte = 0; byte < kAb; ++byte)
      names.push_back(BytePieces::NameOfByte(static_cast<char>(byte)));
    names.insert(names.end(), {"ab", "Ġab", "<|end|>", "<|start|>", "<|en|>", "<|de|>",
                               "<|translate|>", "<|transcribe|>", "<|previous|>", "<|notimes|>"});
    while (names.size() < kTokens)
      names.push_back(fmt::format("<|{}|>", names.size() - kFirstTime));
    return BytePieces(names);
  }

  static Model Make(const Setup& setup, uint64_t seed = 1) {
    Model model{setup.Init(R"(
      <Convolution> <InputDim> 9 <Channels> 8 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1
      <Positions> <Size> 50
      <Keep> <As> x
      <AffineTransform> <OutputDim> 24 <Xavier> 1
      <Attention> <Heads> 2
      <Add> <From> x
      <LayerNorm>)",
                           seed)};
    Input frontend(R"(<Type> spectrum <SampleFrequency> 8000 <FrameSamples> 16 <ShiftSamples> 320
      <UseLogFbank> T <DynamicRange> 60 <LogScale> 0.2 <LeastSeconds> 4 </Frontend>)",
                   "");
    Reader reader(frontend);
    model.frontend = FrontendOptions::Read(reader, [] { return 0.0F; });
    model.decoder = Decoder{.nnet = setup.Init(fmt::format(R"(
      <Embedding> <InputDim> 1 <OutputDim> 32 <Size> {} <ParamStddev> 0.3
      <Positions> <Size> 20 <ParamStddev> 0.5
      <Keep> <As> x
      <AffineTransform> <OutputDim> 96 <ParamStddev> 0.3 <BiasMean> 0
      <Attention> <Heads> 2 <Future> 0
      <Add> <From> x
      <Keep> <As> x
      <CrossAttention> <From> encoder <FromDim> 8 <Heads> 2 <AlignmentHeads> [ 1 ]
      <Add> <From> x <Scale> 4
      <AffineTransform> <Xavier> 1
      <LayerNorm>)",
                                                           kTokens),
                                               seed),
                            .tokens = Tokens(),
                            .start = kStart,
                            .end = kEnd,
                            .previous = kPrevious,
                            .no_timestamps = kNoTimestamps,
                            .transcribe = kTranscribe,
                            .translate = kTranslate,
                            .languages = {kEnglish, kGerman},
                            .suppress_first = {kEnd},
                            .latest_first_timestamp = 5};
    // It writes only small letters and spaces.
    for (int token = 0; token < kAb; ++token) {
      if (token != ' ' && (token < 'a' || token > 'z')) model.decoder->suppress.push_back(token);
    }
    // The last layer's outputs sum to its biases, so the others' logits are always low.
    const std::vector<ParameterSlot> slots = model.decoder->nnet.Parameters();
    Fill(0.5, slots.back().parameter->Edit());
    for (const int token : model.decoder->suppress)
      Fill(-0.3, slots.front().parameter->Edit().Rows(token, 1));
    return model;
  }

  /// Noise whose loudness and colour keep changing, on Audio's scale.
  static std::vector<float> Babble(double seconds, uint64_t seed) {
    Random random(seed);
    std::vector<float> samples(static_cast<size_t>(seconds * kRate));
    for (size_t index = 1; index < samples.size(); ++index) {
      Random style(RandomBits(seed, index / 1000));
      const double loudness = style.Uniform(100, 3000);
      samples[index] = static_cast<float>(style.Uniform(-0.8, 0.8) * samples[index - 1] +
                                          loudness * random.Uniform(-1, 1));
    }
    return samples;
  }
};

}  // namespace linnet::test
