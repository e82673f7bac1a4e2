// The bytes are a model's text if they start as one does, and otherwise its weights.
#include "harness.h"
#include "linnet/io/full/safetensors-writer.h"

namespace linnet::fuzz {
namespace {

constexpr std::string_view kText = R"(<WeightsFile> model.safetensors
<Nnet>
<AffineTransform> 2 2 @1.linearity @1.bias
<Tanh>
</Nnet>)";

std::string UsualWeights() {
  const std::string zeros(4 * sizeof(float), '\0');
  const std::string_view half = std::string_view(zeros).substr(zeros.size() / 2);
  Output file;
  WriteSafetensors(file,
                   {{"1.linearity", "F32", sizeof(float), {2, 2}, zeros},
                    {"1.bias", "F32", sizeof(float), {2}, half}},
                   {});
  return file.Text();
}

}  // namespace

void Try(const std::string& bytes) {
  const bool is_text = bytes.starts_with('<');
  if (is_text && AsksForLargeNetwork(bytes)) return;
  const std::string weights = is_text || bytes.empty() ? UsualWeights() : bytes;
  Input input(is_text ? bytes : std::string(kText), "model.txt");
  Model::ReadForInference(input, Device::Cpu(), weights);
}

}  // namespace linnet::fuzz
