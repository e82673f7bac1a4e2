
#include "harness.h"
#include "linnet/io/matrix-io.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  using namespace std::string_literals;
  for (const char* kind : {"CM ", "CM2 ", "CM3 "}) {
    Attempt([&] {
      Input input("\0B"s + kind + bytes, "");
      Reader reader(input);
      ToVector<float>(ReadMatrix<float>(reader));
    });
  }
}

}  // namespace linnet::fuzz
