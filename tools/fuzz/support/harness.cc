#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>

#include "linnet/base/text.h"
#include "linnet/feat/frontend.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/info.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/nnet-stream.h"

namespace linnet::fuzz {
namespace {

std::string BinaryForm(const Nnet& nnet) {
  Output output;
  Writer writer(output, /*binary=*/true);
  WriteNnet(writer, nnet);
  return output.Text();
}

void RequireRoundTrip(const Nnet& nnet) {
  const std::string first = BinaryForm(nnet);
  Input input(first, "");
  Reader reader(input, Reader::Content::kModel);
  try {
    Expect(BinaryForm(ReadNnet(reader)) == first, "a copy differs from its original");
  } catch (const Error& error) {
    Expect(false, error.what());
  }
}

void RunBothWays(Nnet& nnet) {
  const SequenceLayout layout({2, 1});
  CuMatrix<float> in(layout.NumRows(), nnet.InputDim());
  Fill(0.5, in);
  NnetPass pass(nnet, {.training = true, .keep_for_backward = true});
  const CuMatrix<float> out(pass.Forward(in, layout));
  std::vector<const Parameter*> parameters;
  for (const ParameterSlot& slot : nnet.Parameters()) parameters.push_back(slot.parameter);
  Gradients gradients(parameters);
  pass.Backward(out, gradients, CuMatrix<float>(in.View()).View());
  NnetStream stream(nnet);
  stream.Accept(in, /*last=*/false);
  stream.Accept(in, /*last=*/true);
}

}  // namespace

std::string FileOf(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  Expect(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input could not be stored");
  return fmt::format("/proc/self/fd/{}", file);
}

bool AsksForLargeNetwork(const std::string& text) {
  for (const char* digits = text.c_str(); digits < text.c_str() + text.size(); ++digits) {
    const auto size = ParseNumber<int>({digits, std::strspn(digits, "0123456789")});
    if (size && *size > 100 && *size <= kLargestDim) return true;
    digits += std::strspn(digits, "0123456789");
  }
  return false;
}

void Attempt(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

void Expect(bool condition, std::string_view what) {
  if (!condition) throw std::logic_error(std::string(what));
}

void Exercise(Model& model) {
  constexpr int kSmall = 1000;
  Info(model);
  RequireRoundTrip(model.nnet);
  int widest = 0;
  model.nnet.ForEachComponent([&](const Component& component) {
    widest = std::max({widest, component.InputDim(), component.OutputDim()});
  });
  if (widest > 0 && widest < kSmall) RunBothWays(model.nnet);
  if (model.frontend && model.frontend->FftSize() < 10 * kSmall && model.frontend->Dim() < kSmall)
    Frontend(*model.frontend).Features(std::vector<float>(kSmall / 2, 1));
}

}  // namespace linnet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  linnet::fuzz::Attempt([&] { linnet::fuzz::Try({data, data + size}); });
  return 0;
}
