// What the tests of a tag need. run-if-possible asks these hidden ones first.
#include <cstdlib>
#include <filesystem>

#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("there is a GPU", "[.][needs-gpu]") { CHECK(Device::Gpu().IsGpu()); }

TEST_CASE("the build has MPI", "[.][needs-mpi]") {
  CHECK(std::filesystem::exists(ProgramsFolder() / "../lib/liblinnet_mpi.so"));
}

TEST_CASE("the CPU has bf16 and int8", "[.][needs-quantized]") {
  CHECK(Device::Cpu().Precisions().size() > 1);
}

TEST_CASE("LINNET_TORCH_CASES names a folder of PyTorch's results", "[.][needs-torch]") {
  CHECK(std::getenv("LINNET_TORCH_CASES") != nullptr);
}

}  // namespace
}  // namespace linnet::test
