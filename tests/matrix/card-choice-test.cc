// Which card a program opens, and what it says when it opens none. emulated-gpu/machine.h has the
// settings.
#include "linnet/matrix/ops/basic.h"
#include "support/gpu.h"
#include "support/scratch.h"

namespace linnet::test {
namespace {

/// Runs a network that doubles its input.
Outcome Forward(const std::string& machine, const std::string& use_gpu) {
  const Scratch scratch;
  WriteFile("model", "<Nnet> <LinearTransform> 1 1 [ 2 ] </Nnet>");
  return Shell(
      fmt::format("echo 'key [ 3 ]' | LINNET_REQUIRE_GPU=0 {} nnet-forward --print-args=false "
                  "--use-gpu={} model ark:- ark,t:-",
                  machine, use_gpu));
}

std::string CardsOpened(const std::string& machine) {
  const Outcome outcome = Forward(machine, "yes");
  CHECK(Words(outcome.out) == "key [ 6 ]");
  std::string cards;
  for (size_t at = 0; (at = outcome.err.find("opened card ", at)) != std::string::npos;)
    cards += outcome.err[at += std::string_view("opened card ").size()];
  return cards;
}

TEST_CASE("only the card with the most free memory is opened", "[.emulated]") {
  CHECK(CardsOpened("LINNET_EMULATED_CARDS='2 7 5'") == "1");
  CHECK(CardsOpened("LINNET_EMULATED_CARDS='2 7! 5'") == "2");
  CHECK(CardsOpened("LINNET_EMULATED_CARDS='2! 5 7' LINNET_EMULATED_FAULT=nvml") == "1");
  CHECK(CardsOpened("LINNET_EMULATED_CARDS='7 5' OMPI_COMM_WORLD_LOCAL_RANK=1") == "1");
}

TEST_CASE("a GPU that is present and not used is explained", "[.emulated]") {
  const auto [machine, reason] = GENERATE(table<const char*, const char*>(
      {{"LINNET_EMULATED_CARDS='2! 7!'", "every GPU is taken"},
       {"LINNET_EMULATED_FAULT=kernels", "./configure --cuda-arch=90"},
       {"LINNET_EMULATED_CARDS=", "list the GPUs"}}));
  const Outcome optional = Forward(machine, "optional");
  CHECK(Words(optional.out) == "key [ 6 ]");
  CHECK(Mentions(optional.err, {"WARNING", "Running on the CPU", reason}));
  const Outcome insisting = Forward(machine, "yes");
  CHECK(insisting.status != 0);
  CHECK(Mentions(insisting.err, {"ERROR", reason}));
}

TEST_CASE("an optional GPU is used only if it gives the CPU's results", "[.emulated]") {
  CHECK_FALSE(Mentions(Forward("", "optional").err, {"WARNING"}));
  const Outcome outcome = Forward("LINNET_EMULATED_FAULT=products", "optional");
  CHECK(Words(outcome.out) == "key [ 6 ]");
  CHECK(Mentions(outcome.err, {"WARNING", "Running on the CPU", "where the CPU gives"}));
}

TEST_CASE("the caller's own CUDA context stays current", "[gpu]") {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto* get_context = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  REQUIRE(get_context != nullptr);
  CuMatrix<float> matrix(3, 1001, Device::Gpu());
  Copy(RandomPlain(3, 1001, 1).View(), matrix);
  Fill(2, matrix);
  CHECK(SumOfSquares(matrix) == 4 * 3 * 1001);
  // This thread has never selected a card.
  void* context = &matrix;
  get_context(&context);
  CHECK(context == nullptr);
}

}  // namespace
}  // namespace linnet::test
