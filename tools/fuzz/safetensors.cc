
#include "harness.h"
#include "linnet/interop/state-dict.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  std::string file = bytes;
  // A change to the header's text moves its end, so the size before it is set to match.
  if (const size_t end = bytes.rfind("}}"); end != std::string::npos && end > 8) {
    Attempt([&] { Safetensors::Read(FileOf(bytes)); });
    const uint64_t size = std::min(bytes.find_first_not_of(' ', end + 2), bytes.size()) - 8;
    file.replace(0, sizeof(size), reinterpret_cast<const char*>(&size), sizeof(size));
  }
  Model model{ImportStateDict(Safetensors::Read(FileOf(file)), {})};
  Exercise(model);
}

}  // namespace linnet::fuzz
