#include <cstring>

#include "harness.h"
#include "linnet/base/text.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  // A prototype may rightly ask for a large network. Sizes past the limit are still tried.
  for (const char* digits = bytes.c_str(); digits < bytes.c_str() + bytes.size(); ++digits) {
    const auto size = ParseNumber<int>({digits, std::strspn(digits, "0123456789")});
    if (size && *size > 100 && *size <= kLargestDim) return;
    digits += std::strspn(digits, "0123456789");
  }
  Input input(FileOf(bytes));
  Model model =
      ModelFile(input, ModelFile::Kind::kEither, [] { return 8000.0F; }).Finish({}, Device::Cpu());
  Exercise(model);
}

}  // namespace linnet::fuzz
