#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

#include "linnet/api/c-api.h"
#include "linnet/api/recognizer.h"
#include "support/pitches.h"

namespace linnet::test {
namespace {

int failures = 0;

void Check(bool holds, const std::string& claim) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim.c_str());
  if (!holds) ++failures;
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

/// An archive's one matrix, in text or in binary.
std::vector<float> ReadArchive(const std::string& path) {
  const std::string bytes = ReadFile(path);
  const size_t token = bytes.find("FM ");
  if (token == std::string::npos) {
    std::istringstream text(bytes.substr(bytes.find('[') + 1));
    return {std::istream_iterator<float>(text), {}};
  }
  const size_t first = token + 13;  // After the token and the two sizes.
  std::vector<float> values((bytes.size() - first) / sizeof(float));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float), first);
  return values;
}

/// Empty if the model is refused.
std::vector<float> Outputs(const std::string& bytes, const char* precision,
                           const std::vector<float>& features) {
  linnet_model* model = linnet_model_from_memory(bytes.data(), bytes.size(), precision);
  if (model == nullptr) return {};
  linnet_stream* stream = linnet_stream_new(model);
  std::vector<float> outputs;
  const auto keep = [&](int rows) {
    std::copy_n(linnet_stream_output(stream), std::max(rows, 0) * linnet_model_output_dim(model),
                std::back_inserter(outputs));
  };
  keep(linnet_stream_accept_features(
      stream, features.data(), static_cast<int>(features.size()) / linnet_model_input_dim(model)));
  keep(linnet_stream_finish(stream));
  linnet_stream_free(stream);
  linnet_model_free(model);
  return outputs;
}

double Distance(const std::vector<float>& a, const std::vector<float>& b) {
  double distance = a.size() == b.size() && !a.empty() ? 0 : HUGE_VAL;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    distance = std::max<double>(distance, std::abs(a[i] - b[i]));
  return distance;
}

void CheckStoredModels(const std::string& tests) {
  for (const char* release : {"/stored/0.1/", "/stored/0.2/"}) {
    for (const char* file : {"components.txt", "components.nnet"}) {
      const std::string folder = tests + release;
      const auto outputs =
          Outputs(ReadFile(folder + file), nullptr, ReadArchive(folder + "input.ark"));
      Check(Distance(outputs, ReadArchive(folder + "output.ark")) < 1e-4,
            folder + file + " gives its stored output");
    }
  }
}

void CheckInt8() {
  constexpr int kInputs = 67;
  constexpr int kOutputs = 21;
  std::string model = "<LinearTransform> 21 67 [";
  std::vector<float> features(size_t{7} * kInputs);
  for (size_t i = 0; i < features.size(); ++i) features[i] = static_cast<float>(0.3 + std::sin(i));
  for (int i = 0; i < kInputs * kOutputs; ++i)
    model += (i % kInputs == 0 ? "\n" : " ") + std::to_string(std::sin(i * i) / 8);
  model += " ]";
  const std::vector<float> quantized = Outputs(model, "int8", features);
  if (const char* expected = std::getenv("LINNET_HAS_INT8"))
    Check(quantized.empty() == (*expected == '0'), "int8 follows the CPU");
  if (quantized.empty()) return;
  const double distance = Distance(quantized, Outputs(model, "fp32", features));
  Check(distance > 0 && distance < 0.03, "int8 is near fp32: " + std::to_string(distance));
}

std::string Heard(const Recognizer& recognizer, int rate) {
  const std::vector<float> sound = Pitches(".a.b. .b.a............ .b.", rate);
  const std::vector<int16_t> samples(sound.begin(), sound.end());
  Session session(recognizer);
  for (size_t first = 0; first < samples.size(); first += 100)
    session.Accept(std::span(samples).subspan(first, std::min<size_t>(100, samples.size() - first)),
                   rate);
  session.Finish();
  std::string text;
  for (const Result& result : session.TakeResults()) text += result.text + ";";
  return text;
}

void CheckSearches(const std::string& tests) {
  const std::string path = tests + "/support/pitches.nnet";
  for (const int rate : {8000, 16000, 44100})
    Check(Heard(Recognizer::Load(path), rate) == "ab ba;b;", "words at " + std::to_string(rate));
  Check(Heard(Recognizer::Load(path, {{{"keywords", "ba"}}}), 8000) == "ba;", "a keyword");
  Check(Heard(Recognizer::FromMemory(ReadFile(path), {.files = {{"words", "AB\nBA\nB\n"}}}),
              8000) == "AB BA;B;",
        "a word list");
  for (const char* file : {"words.arpa", "words.lm"}) {
    const std::string lm = tests + "/stored/0.3-lm/" + file;
    Check(Heard(Recognizer::Load(path, {{{"lm", lm}}}), 8000) == "AB BA;B;", lm);
    Check(Heard(Recognizer::Load(path, {.files = {{"lm", ReadFile(lm)}}}), 8000) == "AB BA;B;",
          lm + " from memory");
  }
  linnet_set_allow_pipes(1);
  Check(linnet_model_load(("cat " + path + " |").c_str(), nullptr) == nullptr &&
            std::string(linnet_last_error()).find("no commands") != std::string::npos,
        "a command is refused");
}

std::vector<int16_t> ReadWav(const std::string& path) {
  constexpr size_t kWavHeader = 44;
  const std::string wav = ReadFile(path);
  std::vector<int16_t> samples((wav.size() - kWavHeader) / 2);
  wav.copy(reinterpret_cast<char*>(samples.data()), 2 * samples.size(), kWavHeader);
  return samples;
}

void CheckTransducer(const std::string& tests) {
  const std::string folder = tests + "/stored/0.3-transducer/";
  Session session(Recognizer::Load(folder + "nemotron.nnet", {{{"endpoint-seconds", "100"}}}));
  session.Accept(ReadWav(folder + "audio.wav"));
  session.Finish();
  Check("audio " + session.TakeResults().at(0).text + "\n" == ReadFile(folder + "nemotron.text"),
        "a transducer gives transformers' text");
}

void CheckHybrid(const std::string& tests) {
  const std::string folder = tests + "/stored/0.3-hybrid/";
  Session session(Recognizer::Load(folder + "model.nnet", {{{"graph", folder + "graph"}}}));
  session.Accept(ReadWav(folder + "data/loud-1.wav"));
  session.Finish();
  const std::vector<Result> results = session.TakeResults();
  Check(results.size() == 1 && results[0].text == "abc ab cb" &&
            std::abs(results[0].words[1].start - 0.49) < 1e-6,
        "a Kaldi system gives Kaldi's words");
}

}  // namespace
}  // namespace linnet::test

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  linnet::test::CheckStoredModels(argv[1]);
  linnet::test::CheckInt8();
  linnet::test::CheckSearches(argv[1]);
  linnet::test::CheckHybrid(argv[1]);
  linnet::test::CheckTransducer(argv[1]);
  return linnet::test::failures > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
