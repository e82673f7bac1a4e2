// What the runtime library has in place of liblinnet's dependencies, where its public interface
// rarely leads. A cross-build has no Catch2 library, so this is a plain program.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "linnet/base/letter-case.h"
#include "linnet/base/unicode.h"
#include "linnet/matrix/cpu/blas.h"
#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/device.h"

namespace linnet::test {
namespace {

int failures = 0;

void Check(bool holds, const std::string& claim) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim.c_str());
  if (!holds) ++failures;
}

void CheckProducts() {
  const std::vector<float> a = {1, 2, 3, 4, 5, 6};
  const std::vector<float> a_transposed = {1, 4, 2, 5, 3, 6};
  const std::vector<float> b = {1, 0, 0, 1, 2, -1};
  const std::vector<float> b_transposed = {1, 0, 2, 0, 1, -1};

  // The product of a and b is [ 7 -1; 16 -1 ].
  std::vector<float> out = {2, 4, 6, 8};
  cpu::BlasMultiply({2, ViewOf(a).Reshaped(2, 3), Transpose::kNo, ViewOf(b).Reshaped(3, 2),
                     Transpose::kNo, 0.5, ViewOf(out).Reshaped(2, 2)});
  Check(out == std::vector<float>{15, 0, 35, 2}, "a scaled product is added to a scaled output");

  out.assign(4, NAN);
  cpu::BlasMultiply({-1, ViewOf(a_transposed).Reshaped(3, 2), Transpose::kYes,
                     ViewOf(b_transposed).Reshaped(2, 3), Transpose::kYes, 0,
                     ViewOf(out).Reshaped(2, 2)});
  Check(out == std::vector<float>{-7, 1, -16, 1}, "a product of transposes replaces NaN");
}

void CheckText() {
  Check(NormalizeText(" a\t é  ") == "a é", "spaces are evened out");
  Check(LowerCase("AZ É@[") == "az é@[", "letters of any script have a lower case");
  Check(UpperCase("az é`{") == "AZ É`{", "and an upper case");
}

void CheckKindsOfCharacters() {
  const auto are_all = [](std::u32string_view text, CharacterKind kind) {
    return std::ranges::all_of(text, [&](char32_t code) { return KindOfCharacter(code) == kind; });
  };
  Check(are_all(U"azAZéжあ語", CharacterKind::kLetter), "letters of any script are letters");
  Check(are_all(U"09", CharacterKind::kNumber), "digits are numbers");
  Check(are_all(U" /:@[`{¿—€。「！？", CharacterKind::kOther), "signs are neither");
}

void CheckGpu() {
  std::string message;
  try {
    Device::Gpu();
  } catch (const Error& error) {
    message = error.what();
  }
  Check(message.find("only on the CPU") != std::string::npos, "a GPU is refused");
}

}  // namespace
}  // namespace linnet::test

int main() try {
  linnet::test::CheckProducts();
  linnet::test::CheckText();
  linnet::test::CheckKindsOfCharacters();
  linnet::test::CheckGpu();
  return linnet::test::failures > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
