// Comparisons with PyTorch's results, from the folder that LINNET_TORCH_CASES names.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "linnet/io/tables/table-reader.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace linnet::test {
namespace {

namespace fs = std::filesystem;

fs::path CasesFolder() {
  const char* folder = std::getenv("LINNET_TORCH_CASES");
  REQUIRE(folder != nullptr);
  return folder;
}

std::vector<fs::path> ModuleFolders() {
  std::vector<fs::path> folders;
  const fs::path root = CasesFolder();
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  CHECK_FALSE(folders.empty());
  return folders;
}

/// Finds a file's tensors by name, on the default device.
auto TensorsIn(const fs::path& path) {
  return [file = Safetensors::Read(path)](const std::string& name) {
    const Tensor tensor = Named(file.tensors, name);
    return tensor.Defined() ? tensor.To(Device::Default()) : tensor;
  };
}

nn::Recurrent ModuleIn(const fs::path& folder, DType type) {
  const auto config = nlohmann::json::parse(ReadFile(folder / "config.json"));
  const nn::RecurrentOptions options{.layers = config.value("num_layers", 1),
                                     .bias = config.value("bias", true),
                                     .bidirectional = config.value("bidirectional", false),
                                     .nonlinearity = config.value("nonlinearity", "tanh"),
                                     .projection_size = config.value("proj_size", 0),
                                     .type = type};
  if (config["cell"] == "LSTM")
    return nn::Lstm(config["input_size"], config["hidden_size"], options);
  if (config["cell"] == "GRU") return nn::Gru(config["input_size"], config["hidden_size"], options);
  return nn::Rnn(config["input_size"], config["hidden_size"], options);
}

TEST_CASE("CTC gives PyTorch's losses and gradient", "[torch]") {
  const fs::path folder = CasesFolder();
  ON_EACH_DEVICE;
  const auto want = TensorsIn(folder / "ctc.safetensors");
  auto labels = want("targets").As<std::vector<std::vector<int>>>();
  for (int index = 0; const int count : want("target_lengths").ToVector<int>())
    labels[index++].resize(count);
  const Tensor logits =
      want("logits").To(GENERATE(DType::kFloat32, DType::kFloat64)).SetRequiresGrad();
  const Tensor losses = CtcLosses(Pack(logits, want("lengths").ToVector<int>()), labels);
  CHECK(AllClose(losses, want("loss")));
  CHECK(Near(Grad(losses.Sum(), {logits})[0], want("grad.logits")));
}

TEST_CASE("the modules give PyTorch's outputs, states and gradients", "[torch]") {
  ON_EACH_DEVICE;
  const DType type = GENERATE(DType::kFloat32, DType::kFloat64);
  for (const fs::path& folder : ModuleFolders()) {
    CAPTURE(folder, type);
    const nn::Recurrent module = ModuleIn(folder, type);
    module.LoadParameters(Safetensors::Read(folder / "weights.safetensors").tensors);
    const auto want = TensorsIn(folder / "packed.safetensors");
    std::vector<NamedTensor> inputs = module.Parameters();
    for (const char* name : {"x", "h_0", "c_0"}) {
      if (want(name).Defined()) inputs.push_back({name, want(name).SetRequiresGrad()});
    }
    const auto [packed, state] =
        module.Seq(Pack(Named(inputs, "x"), want("lengths").ToVector<int>()),
                   {{Named(inputs, "h_0"), Named(inputs, "c_0")}});
    Tensor loss = Tensor::Of(0.0);
    for (const auto& [name, output] :
         {NamedTensor{"y", Unpack(packed)}, {"h_n", state.h}, {"c_n", state.c}}) {
      if (!want(name).Defined()) continue;
      CHECK(Near(output, want(name)));
      loss += (output * want("grad." + name)).Sum();
    }
    loss.Backward();
    for (const auto& [name, tensor] : inputs) {
      CAPTURE(name);
      CHECK(Near(tensor.Grad(), want("grad." + name)));
    }
  }
}

TEST_CASE("PyTorch's weights are imported, run and exported again", "[torch]") {
  for (const fs::path& folder : ModuleFolders()) {
    CAPTURE(folder);
    const Scratch scratch;
    fs::create_directory_symlink(folder, "case");
    const bool relu = Mentions(ReadFile(folder / "config.json"), {"relu"});
    ShellOutput(fmt::format(
        "nnet-import {} case/weights.safetensors m.nnet\n"
        "nnet-forward m.nnet ark:case/input.ark ark:out; nnet-export m.nnet m.safetensors",
        relu ? "--nonlinearity=relu" : ""));
    TableLookup<CuMatrix<float>> got("ark:out");
    for (TableReader<CuMatrix<float>> want("ark:case/output.ark"); want.Next();)
      CHECK(Distance(got.Find(want.Key())->View(), want.Value().View()) < 1e-5);
    const auto original = Safetensors::Read("case/weights.safetensors").tensors;
    const auto exported = Safetensors::Read("m.safetensors").tensors;
    CHECK(exported.size() == original.size());
    for (const auto& [name, tensor] : original) CHECK(Named(exported, name) == tensor);
  }
}

}  // namespace
}  // namespace linnet::test
