// Every interface gives the text that a Session gives.
#include "linnet/api/c-api.h"
#include "linnet/api/recognizer.h"
#include "linnet/base/random.h"
#include "linnet/linnet.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

constexpr int kModelRate = 8000;

/// An untrained recogniser whose attention sees the whole utterance, so that windows change its
/// text. A row is 40 ms.
struct WithAttention : Scratch {
  WithAttention() {
    Network::FromText(R"(<Frontend> <SampleFrequency> 8000 <NumMelBins> 8 <Dither> 0 </Frontend>
        <Subsample> <Stride> 4
        <GroupNorm> <Groups> 8
        <Keep> <As> x
        <AffineTransform> <OutputDim> 24 <ParamStddev> 1 <BiasMean> 0 <BiasRange> 0
        <Attention>
        <Add> <From> x
        <AffineTransform> <OutputDim> auto <ParamStddev> 1 <BiasMean> 0 <BiasRange> 0
        <Symbols> 5 <blk> <space> a b c </Symbols>)",
                      /*seed=*/1, Device::Cpu())
        .Save("model");
  }

  /// Noise that grows louder, in whole steps of 16 bits.
  static std::vector<float> Noise(double seconds, int rate) {
    std::vector<float> samples(std::llround(seconds * rate));
    Random random(1);
    for (size_t index = 0; index < samples.size(); ++index) {
      const double level = 100 + 100.0 * static_cast<double>(index) / rate;
      samples[index] = static_cast<float>(std::round(level * random.Uniform(-1, 1)) / 32768);
    }
    return samples;
  }

  static std::string SessionText(std::span<const float> samples, int rate,
                                 const std::string& window_seconds = "-1") {
    Session session(Recognizer::Load(
        "model", {{{"window-seconds", window_seconds}, {"endpoint-seconds", "3600"}}}));
    session.Accept(samples, rate);
    session.Finish();
    return session.TakeResults().at(0).text;
  }
};

void ForEachSecond(std::span<const float> samples, int rate,
                   FunctionRef<void(std::span<const float>)> take) {
  for (size_t first = 0; first < samples.size(); first += rate)
    take(samples.subspan(first, std::min<size_t>(rate, samples.size() - first)));
}

TEST_CASE_METHOD(WithAttention, "long audio gets the same text from every interface", "[api]") {
  const auto [seconds, rate] = GENERATE(
      table<double, int>({{3, kModelRate}, {20, kModelRate}, {45, kModelRate}, {23, 11025}}));
  CAPTURE(seconds, rate);
  const std::vector<float> samples = Noise(seconds, rate);
  const std::string expected = SessionText(samples, rate);
  if (seconds > 21) REQUIRE(expected != SessionText(samples, rate, "0"));

  const Network network = Network::Load("model", Device::Cpu());
  CHECK(network.Transcribe(Samples{samples, rate}) == expected);
  std::vector<float> whole_numbers = samples;
  for (float& sample : whole_numbers) sample *= 32768;
  WriteFile("noise.wav", WavBytes(whole_numbers, rate));
  CHECK(network.Transcribe("noise.wav") == expected);
  CHECK(ShellOutput("nnet-transcribe --use-gpu=no model noise.wav") == "noise " + expected + "\n");

  linnet_model* model = linnet_model_load("model", nullptr);
  linnet_stream* stream = linnet_stream_new(model);
  linnet_model_free(model);
  ForEachSecond(samples, rate, [&, rate = rate](std::span<const float> chunk) {
    linnet_stream_accept_audio(stream, chunk.data(), static_cast<int>(chunk.size()), rate);
  });
  linnet_stream_finish(stream);
  CHECK(linnet_stream_text(stream) == expected);
  linnet_stream_free(stream);
}

TEST_CASE_METHOD(WithAttention, "asking for a stream's text changes neither its rows nor its text",
                 "[api]") {
  const std::vector<float> samples = Noise(45, kModelRate);
  const std::string expected = SessionText(samples, kModelRate);
  const Network network = Network::Load("model", Device::Cpu());
  Stream stream = network.NewStream();
  std::string so_far;
  ForEachSecond(samples, kModelRate, [&](std::span<const float> chunk) {
    CHECK(stream.Accept(Samples{chunk}).Size(0) == 0);
    so_far = stream.Text();
    CHECK(expected.starts_with(so_far));
  });
  CHECK(so_far.size() > expected.size() / 2);
  const NoGrad no_grad;
  const Tensor one_pass = network.Forward(network.Features(Samples{samples}));
  CHECK(Distance(stream.Finish().AsMatrix(), one_pass.AsMatrix()) < 1e-4);
  CHECK(stream.Text() == expected);
  CHECK(stream.Text() == expected);

  // Nothing of it stays for the next utterance.
  const auto next = std::span(samples).first(2 * kModelRate);
  stream.Accept(Samples{next});
  CHECK(stream.Text().empty());
  stream.Finish();
  CHECK(stream.Text() == SessionText(next, kModelRate));
}

}  // namespace
}  // namespace linnet::test
