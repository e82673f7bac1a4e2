#include "linnet/audio/sample-queue.h"

#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("a queue's samples keep their places in the recording", "[audio]") {
  SampleQueue queue(-2);
  const auto between = [&](int first, int end) {
    const std::span<const float> part = queue.Between(first, end);
    return std::vector<float>(part.begin(), part.end());
  };
  queue.PushZeros(2);
  queue.Push(std::vector<float>{10, 11, 12, 13});
  CHECK(between(-1, 2) == std::vector<float>{0, 10, 11});
  queue.DropBefore(2);
  queue.DropBefore(1);
  queue.Push(std::vector<float>{14});
  CHECK(between(0, 99) == std::vector<float>{12, 13, 14});
  CHECK(between(4, 3).empty());
  queue.DropBefore(99);
  CHECK(queue.Begin() == 5);
  CHECK(queue.End() == 5);
}

}  // namespace
}  // namespace linnet::test
