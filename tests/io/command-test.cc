#include "linnet/io/input.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("a command that the system will not start is an error with the reason", "[io]") {
  const WithPipes pipes;
  // Linux takes at most 32 pages in one argument.
  const std::string command = "echo " + std::string(3 << 20, 'a') + " |";
  const std::string message = ErrorOf([&] { Input(command).Peek(); });
  CHECK(Mentions(message, {"cannot start /bin/bash", "Argument list too long"}));
}

}  // namespace
}  // namespace linnet::test
