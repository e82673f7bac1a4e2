// Which card a program opens, and what it says when it opens none. emulated-gpu/machine.h has the
// settings.
#include "linnet/app/model-trial.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/model.h"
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

TEST_CASE("a GPU is used only if it gives the CPU's results", "[.emulated]") {
  CHECK_FALSE(Mentions(Forward("", "optional").err, {"WARNING"}));
  const std::string machine =
      GENERATE("LINNET_EMULATED_FAULT=products", "LINNET_EMULATED_FAULT=idle");
  const Outcome optional = Forward(machine, "optional");
  CHECK(Words(optional.out) == "key [ 6 ]");
  CHECK(Mentions(optional.err, {"WARNING", "Running on the CPU", "trial"}));
  const Outcome insisting = Forward(machine, "yes");
  CHECK(insisting.out.empty());
  CHECK(Mentions(insisting.err, {"ERROR", "no usable GPU", "trial"}));
}

/// Trains a wide layer for two steps, on this machine and on the CPU. Gives the first run's log.
std::string TrainsAsTheCpuDoes(const std::string& fault, const std::string& flags,
                               const std::string& machine = "LINNET_REQUIRE_GPU=0") {
  const Scratch scratch;
  WriteFile("proto", R"(<AffineTransform> <InputDim> 2 <OutputDim> 210 <Xavier> 1
      <Tanh>
      <AffineTransform> <OutputDim> 2 <Xavier> 1
      <Softmax>)");
  WriteFile("feats",
            "a [ 1 2 ; 0 -1 ; 3 1 ; -2 1 ; 1 1 ; 2 0 ]\nb [ 2 2 ; 1 0 ; 0 3 ; 1 -1 ; 0 1 ]");
  WriteFile("targets", "a 0 1 0 1 1 0\nb 1 0 1 0 0\n");
  const Outcome outcome = Shell(fmt::format(R"(nnet-initialize proto start
      train() {{ nnet-train-perutt --learn-rate=0.1 "${{@:2}}" ark:feats ark:targets start $1; }}
      train want --use-gpu=no 2>/dev/null
      {} LINNET_EMULATED_FAULT={} train got {})",
                                            machine, fault, flags));
  if (outcome.status != 0) {
    CHECK(!std::filesystem::exists("got"));
    return outcome.err;
  }
  const auto weights = [](const char* file) {
    return Plain(Model::Read(file, Device::Cpu()).Parameters().front().parameter->Value());
  };
  CHECK(Distance(weights("got"), weights("want")) < 1e-5);
  return outcome.err;
}

TEST_CASE("a faulty GPU steps down as far as it must, and trains as the CPU does", "[.emulated]") {
  const auto [fault, flags, last_step] = GENERATE(table<std::string, std::string, std::string>({
      {"capture", "", "Going on without graphs"},
      {"graphs", "", "Going on without graphs"},
      {"lost-packets", "", "Going on with the time loop on a grid"},
      {"cooperative", "", "Going on with the time loop step by step"},
      {"narrow", "--precision=bf16", "Going on in fp32"},
      {"no-narrow", "--precision=fp16", "Going on in fp32"},
      {"wide", "--use-gpu=optional", "Running on the CPU"},
  }));
  const std::string log = TrainsAsTheCpuDoes(fault, flags);
  CAPTURE(fault, log);
  CHECK(!Mentions(log, {"ERROR"}));
  const size_t step = log.find(last_step);
  REQUIRE(step != std::string::npos);
  CHECK(!Mentions(log.substr(step + last_step.size()), {"Going on"}));
}

TEST_CASE("a GPU that gets the user's own network wrong writes no model", "[.emulated]") {
  CHECK(Mentions(TrainsAsTheCpuDoes("wide", ""), {"ERROR", "no usable GPU for this model"}));
  CHECK(!Mentions(TrainsAsTheCpuDoes("none", ""), {"WARNING"}));
}

TEST_CASE("a GPU that goes wrong during an epoch writes no model", "[.emulated]") {
  CHECK(Mentions(TrainsAsTheCpuDoes("late-products", ""), {"TRAINING STARTED", "ERROR", "trial"}));
}

TEST_CASE("a GPU on which the job's own optimiser goes wrong is not used", "[.emulated]") {
  const auto try_training = [](double share_of_rate_on_gpu) {
    const Scratch scratch;
    WriteFile("proto", "<AffineTransform> <InputDim> 3 <OutputDim> 4");
    Model model = Model::Init("proto", 0, Device::Cpu());
    MoveToTriedDevice(model, ModelUse::kTraining, [&](Model& copy, BatchSource& batches) {
      AdamW optimizer(copy.Parameters(), /*weight_decay=*/0);
      CtcLoss loss;
      const double share = copy.nnet.GetDevice().IsGpu() ? share_of_rate_on_gpu : 1;
      return Trainer(copy.nnet, &optimizer, {.schedule = {1e-4 * share}}).RunEpoch(batches, loss);
    });
  };
  Device::SetDefault(Device::Gpu());
  CHECK_NOTHROW(try_training(1));
  CHECK_REFUSES(try_training(0.5), "no usable GPU", "the change that those steps make");
  Device::SetDefault(Device::Cpu());
}

TEST_CASE("each model of card is used within its own limits", "[.emulated]") {
  const std::string machine =
      fmt::format("LINNET_EMULATED_MODEL={}", GENERATE("t4", "a100", "rtx4090"));
  CAPTURE(machine);
  // Here any refusal is an error.
  CHECK(!Mentions(TrainsAsTheCpuDoes("none", "", machine), {"ERROR"}));
  CHECK(Mentions(TrainsAsTheCpuDoes("boasts", "", machine), {"ERROR", "time loop"}));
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
