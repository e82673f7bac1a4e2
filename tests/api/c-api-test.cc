#include "linnet/api/c-api.h"

#include <future>

#include "support/tones.h"

namespace linnet::test {
namespace {

TEST_CASE("the C interface streams, and reports failures without throwing", "[api]") {
  const Scratch scratch;
  CHECK(linnet_model_load("gone", nullptr) == nullptr);
  CHECK(Mentions(linnet_last_error(), {"'gone'", "No such file"}));
  WriteFile("model", "<Nnet> <Splice> 2 2 [ 1 ] </Nnet> <Symbols> 2 <blk> yes </Symbols>");
  CHECK(linnet_model_load("model", "fp8") == nullptr);
  linnet_model* model = linnet_model_load("model", "fp32");
  CHECK(linnet_model_input_dim(model) + linnet_model_output_dim(model) == 4);
  linnet_stream* stream = linnet_stream_new(model);
  linnet_model_free(model);

  const float frames[] = {9, 1, 2, 3, 5, 4};
  for (int utterance = 0; utterance < 2; ++utterance) {
    CHECK(linnet_stream_accept_features(stream, frames, 1) == 0);
    CHECK(std::string(linnet_stream_text(stream)).empty());
    REQUIRE(linnet_stream_accept_features(stream, frames + 2, 2) == 2);
    CHECK(std::equal(frames + 2, frames + 6, linnet_stream_output(stream)));
    CHECK(linnet_stream_finish(stream) == 1);
    CHECK(std::string(linnet_stream_text(stream)) == "yes");
  }
  CHECK(linnet_stream_accept_audio(stream, frames, 0, 0) == -1);
  CHECK(Mentions(linnet_last_error(), {"<Frontend>"}));
  CHECK(linnet_stream_accept_features(stream, nullptr, 1) == -1);
  CHECK(linnet_stream_finish(nullptr) == -1);
  linnet_stream_free(stream);
}

TEST_CASE("eight threads stream audio through one model of the C interface", "[api][threads]") {
  const Scratch scratch;
  WriteFile("proto",
            "<Frontend> <SampleFrequency> 8000 </Frontend>\n<Fsmn>\n<Gru> <OutputDim> 8\n"
            "<AffineTransform> <OutputDim> auto <ParamStddev> 2\n<Symbols> 3 <blk> a b </Symbols>");
  Model::Init("proto", 1).Write("model", /*binary=*/true);
  linnet_model* model = linnet_model_load("model", nullptr);
  std::vector<float> samples = Say("abba", 16000);
  for (float& sample : samples) sample /= 32768;
  const auto hear = [&] {
    linnet_stream* stream = linnet_stream_new(model);
    linnet_stream_accept_audio(stream, samples.data(), static_cast<int>(samples.size()), 16000);
    linnet_stream_finish(stream);
    std::string text = linnet_stream_text(stream);
    linnet_stream_free(stream);
    return text;
  };
  std::vector<std::future<std::string>> heard(8);
  for (auto& text : heard) text = std::async(std::launch::async, hear);
  const std::string alone = hear();
  CHECK_FALSE(alone.empty());
  for (auto& text : heard) CHECK(text.get() == alone);
  linnet_model_free(model);
}

TEST_CASE("the C interface runs no command until it is allowed to", "[api]") {
  const char* name = "echo '<Tanh> 1 1' |";
  CHECK(linnet_model_load(name, nullptr) == nullptr);
  CHECK(Mentions(linnet_last_error(), {"found the command"}));
  linnet_set_allow_pipes(1);
  linnet_model* model = linnet_model_load(name, nullptr);
  linnet_set_allow_pipes(0);
  CHECK(linnet_model_input_dim(model) == 1);
  linnet_model_free(model);
}

}  // namespace
}  // namespace linnet::test
