#include "linnet/interop/state-dict.h"

#include <fmt/format.h>

#include "linnet/tensor/network-access.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace linnet::test {
namespace {

void Add(Safetensors& file, const std::string& prefix, const std::vector<NamedTensor>& tensors) {
  for (const auto& [name, tensor] : tensors)
    file.tensors.push_back({prefix + name, tensor.Detach()});
}

std::vector<NamedTensor> Linear(int inputs, int outputs) {
  return {{"weight", RandomTensor({outputs, inputs}, outputs)},
          {"bias", RandomTensor({outputs}, 2)}};
}

Tensor Apply(const std::vector<NamedTensor>& linear, const Tensor& x) {
  return Matmul(x.To(DType::kFloat64), linear[0].tensor.Transpose()) + linear[1].tensor;
}

Network Imported(const Safetensors& file, const std::string& layers = "") {
  return NetworkAccess::Wrap({ImportStateDict(file, {.layers = layers})});
}

TEST_CASE("safetensors keep every type, and have the published layout", "[interop]") {
  const Scratch scratch;
  Safetensors file{.metadata = {{"by", "me"}}};
  for (int code = 0; code < static_cast<int>(DType::kQUInt8); ++code)
    file.tensors.push_back(
        {std::to_string(code),
         Tensor::Of({{1, 0, 3}, {4, 5, 6}}).To(static_cast<DType>(code)).Transpose()});
  file.Write("all");
  const Safetensors read = Safetensors::Read("all");
  CHECK(read.metadata == file.metadata);
  for (const auto& [name, tensor] : file.tensors) {
    CHECK(Named(read.tensors, name) == tensor);
    CHECK(Named(read.tensors, name).Type() == tensor.Type());
  }

  const auto stored = [](const std::string& entry, const std::string& data) {
    const std::string header = "{\"a\":{" + entry + "}}";
    WriteFile("file", Raw(uint64_t{header.size()}) + header + data);
    return Safetensors::Read("file").tensors.at(0).tensor;
  };
  const std::string good = R"("dtype":"F16","shape":[2],"data_offsets":[0,4])";
  CHECK(stored(good, Raw(uint16_t{0x3c00}, uint16_t{0xc100})) == Tensor::Of({1.0, -2.5}));
  CHECK_REFUSES(stored(good, "ab"), "file", "'a'", "ends early");
  CHECK_REFUSES(stored(R"("dtype":"F16","shape":[3],"data_offsets":[0,4])", "abcd"), "expected 6");
  CHECK_REFUSES(stored(R"("dtype":"F8","shape":[],"data_offsets":[0,1])", "a"), "'F8'", "F32");
  CHECK_REFUSES(stored(R"("dtype":"F16","shape":[-1],"data_offsets":[0,4])", "abcd"), "'a'", "-1");
  for (const char* size : {"1e86", "2.5", "-4", "99999999999999999999"}) {
    CHECK_REFUSES(stored(fmt::format(R"({},"shape":[{}])", good, size), "abcd"), "expected a size");
    CHECK_REFUSES(stored(fmt::format(R"({},"data_offsets":[0,{}])", good, size), "abcd"),
                  "expected a size");
  }
  CHECK_REFUSES(stored(good + R"(,"shape":[{}])", "abcd"), "too deep");
  CHECK_REFUSES(stored(good + R"(,"shape":[[2]])", "abcd"), "too deep");
  CHECK_REFUSES(stored(good + R"(},"b":7,"c":{)" + good, "abcd"), "damaged");
  CHECK_REFUSES(stored(R"("dtype":3)", ""), "damaged");
  WriteFile("zip", "PK\3\4 and so on");
  CHECK_REFUSES(Safetensors::Read("zip"), "torch.save");
}

TEST_CASE("safetensors are found by their offsets, in a file or a pipe", "[interop]") {
  const Scratch scratch;
  const WithPipes pipes;
  const std::string source = GENERATE("file", "cat file |");
  const auto read = [&](int start_of_a, int start_of_b) {
    const auto entry = [](int start) {
      return fmt::format(R"({{"dtype":"U8","shape":[2],"data_offsets":[{},{}]}})", start,
                         start + 2);
    };
    const std::string header =
        fmt::format(R"({{"a":{},"b":{}}})", entry(start_of_a), entry(start_of_b));
    WriteFile("file", Raw(uint64_t{header.size()}) + header + "\1\2\3\4\5\6");
    return Safetensors::Read(source).tensors;
  };
  const std::vector<NamedTensor> tensors = read(4, 1);
  CHECK(tensors.at(0).name == "a");
  CHECK(tensors.at(0).tensor.To(DType::kFloat32) == Tensor::Of({5, 6}));
  CHECK(tensors.at(1).tensor.To(DType::kFloat32) == Tensor::Of({2, 3}));
  CHECK_REFUSES(read(0, 1), "'b'", "overlap");
  CHECK_REFUSES(read(5, 0), "'a'", "ends early");
}

TEST_CASE("shapes put prefixed modules in order, and --layers settles the rest", "[interop]") {
  const nn::Gru gru(3, 4, {.layers = 2});
  const Tensor in = RandomTensor({5, 1, 3}, 1);
  const Tensor hidden = gru.Seq(in).output;
  Safetensors file;
  Add(file, "model.rnn.", gru.Parameters());
  Add(file, "fc10.", Linear(4, 3));
  Add(file, "fc9.", Linear(4, 4));
  CHECK(Near(Imported(file).Forward(in), Apply(Linear(4, 3), Apply(Linear(4, 4), hidden))));
  CHECK(Near(Imported(file, "model.rnn,relu,fc10,softmax").Forward(in),
             Apply(Linear(4, 3), hidden.Relu()).Softmax()));
  CHECK_REFUSES(Imported(file, "model.rnn,gelu"), "'gelu'", "fc9", "relu");
  CHECK_REFUSES(Imported(file, "fc10,fc9"), "'fc9'", "4 inputs", "3 outputs");

  Add(file, "other.", Linear(4, 4));
  CHECK_REFUSES(Imported(file), "several orders", "--layers");
  file.tensors.push_back({"conv.weight", Tensor::Ones({4, 4, 3})});
  CHECK_REFUSES(Imported(file), "'conv'", "(4, 4, 3)");
}

TEST_CASE("an exported state_dict has nn.Sequential's names, and comes back whole", "[interop]") {
  const Network network = Network::FromText(
      "<AddShift> <InputDim> 3 <InitParam> 1\n<Rescale> <InitParam> 2\n<Lstm> <OutputDim> "
      "4\n<Dropout>\n<Lstm>\n"
      "<RecurrentComponent>\n<LayerNorm>\n<ReLU>\n<AffineTransform> <OutputDim> 2\n<LogSoftmax>");
  const Nnet& nnet = NetworkAccess::ModelOf(network).nnet;
  const Safetensors file = ExportStateDict(nnet, {});
  CHECK(file.metadata.at(kLayersKey) == "0,1,2,3,4,relu,6,log-softmax");
  CHECK(Named(file.tensors, "2.weight_hh_l1") == Named(network.Parameters(), "5.weight_hh"));
  const Tensor in = RandomTensor({5, 3}, 1);
  CHECK(Near(Imported(file).Forward(in), network.Forward(in)));
  CHECK(Named(ExportStateDict(nnet, {"a", "b", "c", "d", "e", "fc"}).tensors, "fc.bias").Shape() ==
        Sizes{2});
  CHECK_REFUSES(ExportStateDict(nnet, {"a"}), "--names", "expected 6");
  CHECK_REFUSES(ExportStateDict(CpuFloat().Init("<LstmProjected> <InputDim> 2 <CellDim> 3"), {}),
                "component 1 <LstmProjected>", "ONNX");
}

TEST_CASE("a small tensor cannot make a recurrent module large", "[interop]") {
  const auto [name, shape] = GENERATE(table<std::string, Sizes>(
      {{"weight_hh_l1", {4, 1}}, {"weight_static_l0", {1, 999}}, {"weight_ho_l1", {999, 1}}}));
  std::map<std::string, Sizes> shapes = {{"weight_ih_l0", {4, 4}},
                                         {"weight_hh_l0", {4, 4}},
                                         {"weight_ih_l1", {4, 4}},
                                         {"weight_hh_l1", {4, 4}}};
  shapes[name] = shape;
  Safetensors file;
  for (const auto& [key, sizes] : shapes) file.tensors.push_back({key, Tensor::Ones(sizes)});
  const std::string wanted = "expected " + name;
  CHECK_REFUSES(Imported(file), wanted);
}

}  // namespace
}  // namespace linnet::test
