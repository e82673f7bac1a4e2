#include <cmath>

#include "support/tensors.h"

namespace linnet::test {
namespace {

using nn::Init;

nn::RecurrentOptions WithOnes(nn::RecurrentOptions options) {
  options.weight_ih = options.weight_hh = options.bias_ih = options.bias_hh = Init::Constant(1);
  return options;
}

nn::Recurrent Make(const std::string& kind, int inputs, int units,
                   nn::RecurrentOptions options = {}) {
  if (kind == "caffe") options.output_size = 2;
  if (kind == "lstm") return nn::Lstm(inputs, units, options);
  if (kind == "gru") return nn::Gru(inputs, units, options);
  return nn::Rnn(inputs, units, options);
}

std::string Listing(const nn::Recurrent& module) {
  std::string text;
  for (const auto& [name, tensor] : module.Parameters())
    text += fmt::format("{} {}x{} ", name, tensor.Size(0), tensor.NumElements() / tensor.Size(0));
  return text;
}

/// A value for each layer, which all five units have.
Tensor Layers(std::initializer_list<double> values) {
  return Tensor::Of(values).View({-1, 1, 1}).Expand({-1, 1, 5});
}

nn::State FromOnes(const nn::Recurrent& module) {
  return module.Seq(Tensor::Ones({1, 1, 10})).state;
}

TEST_CASE("an RNN is tanh, or relu on request", "[tensor]") {
  ON_EACH_DEVICE;
  CHECK(Near(FromOnes(nn::Rnn(10, 5, WithOnes({}))).h, Layers({std::tanh(12)})));
  CHECK(Near(FromOnes(nn::Rnn(10, 5, WithOnes({.nonlinearity = "relu"}))).h, Layers({12})));
  CHECK_REFUSES(nn::Rnn(10, 5, {.nonlinearity = "sigmoid"}), "'sigmoid'", "tanh or relu");
}

TEST_CASE("dropout acts between layers, in training", "[tensor]") {
  ON_EACH_DEVICE;
  const double rate = GENERATE(0.0, 0.276, 0.731, 1.0);
  nn::Rnn rnn(10, 1000,
              WithOnes({.layers = 2, .bias = false, .dropout = rate, .nonlinearity = "relu"}));
  for (const bool training : {true, false}) {
    rnn.SetTraining(training);
    const auto [output, state] = rnn.Seq(Tensor::Ones({1, 1, 10}));
    const auto value = output.At<double>({0, 0, 0});
    CHECK(Eq(output, value).All().As<bool>());
    if (rate == 0 || rate == 1 || !training) {
      CHECK(value == (training && rate == 1 ? 0 : 10000));
    } else {
      CHECK((value > 8000 && value < 12000 && value != 10000));
    }
    CHECK(Eq(state.h[0], 10).All().As<bool>());
    CHECK(state.h[1] == output[0]);
  }
}

TEST_CASE("packed sequences keep their order and their lengths", "[tensor]") {
  ON_EACH_DEVICE;
  const nn::Recurrent module = Make(GENERATE("rnn", "lstm", "gru"), 2, 4);
  const Tensor padded = RandomTensor({4, 3, 2}, 1);
  const auto [packed, state] = module.Seq(Pack(padded, {2, 3, 4}));
  const Tensor output = Unpack(packed);
  CHECK(output.Shape() == Sizes{4, 3, 4});
  CHECK(packed.lengths == std::vector{2, 3, 4});
  const auto alone = module.Seq(padded.Narrow(0, 0, 2).Narrow(1, 0, 1));
  CHECK(Near(output.Narrow(1, 0, 1), Cat({alone.output, alone.output * 0})));
  CHECK(Near(state.h.Narrow(1, 0, 1), alone.state.h));
}

TEST_CASE("the LSTM's parameters and figures", "[tensor]") {
  ON_EACH_DEVICE;
  const nn::Lstm lstm(10, 5, WithOnes({}));
  CHECK(Listing(lstm) == "weight_ih_l0 20x10 weight_hh_l0 20x5 bias_ih_l0 20x1 bias_hh_l0 20x1 ");
  CHECK(Near(FromOnes(lstm).h, Layers({0.7615868}), 1e-6));
  CHECK(Near(FromOnes(lstm).c, Layers({1})));
  const nn::Lstm bare(10, 5, WithOnes({.bias = false}));
  CHECK(Listing(bare) == "weight_ih_l0 20x10 weight_hh_l0 20x5 ");
  CHECK(Near(FromOnes(bare).h, Layers({0.7615405}), 1e-6));
  const nn::Lstm deep(10, 5, WithOnes({.layers = 3}));
  CHECK(deep.Parameters().size() == 12);
  CHECK(Near(FromOnes(deep).h, Layers({0.7616, 0.7580, 0.7580}), 1e-4));
  CHECK(Near(FromOnes(deep).c, Layers({1, 0.9970, 0.9969}), 1e-4));
}

TEST_CASE("the GRU's parameters and figures", "[tensor]") {
  ON_EACH_DEVICE;
  const nn::Gru gru(10, 5, WithOnes({}));
  CHECK(Listing(gru) == "weight_ih_l0 15x10 weight_hh_l0 15x5 bias_ih_l0 15x1 bias_hh_l0 15x1 ");
  // These are 1 - z with z close to 1, where a float's step is 6e-8.
  CHECK(Near(FromOnes(gru).h, Layers({6.1989e-06}), 1e-7));
  CHECK(Near(FromOnes(nn::Gru(10, 5, WithOnes({.bias = false}))).h, Layers({4.5419e-05}), 1e-7));
  CHECK(Near(FromOnes(nn::Gru(10, 5, WithOnes({.layers = 3}))).h,
             Layers({6.1989e-06, 0.11378, 0.070209})));
}

TEST_CASE("a module's named parameters lie in one buffer on any device", "[tensor]") {
  const Device device = GENERATE(from_range(Devices()));
  const nn::Gru gru(3, 2, {.bidirectional = true});
  const nn::Recurrent moved = gru.To(device);
  const nn::Recurrent back = moved.To(Device::Cpu());
  CHECK(Listing(moved) ==
        "weight_ih_l0 6x3 weight_hh_l0 6x2 bias_ih_l0 6x1 bias_hh_l0 6x1 "
        "weight_ih_l0_reverse 6x3 weight_hh_l0_reverse 6x2 bias_ih_l0_reverse 6x1 "
        "bias_hh_l0_reverse 6x1 ");
  CHECK(Listing(back) == Listing(gru));
  const Tensor in = RandomTensor({4, 2, 3}, 1);
  CHECK(Near(moved.Seq(in).output, gru.Seq(in).output));
  CHECK(back.Seq(in).output == gru.Seq(in).output);
  for (auto* next = static_cast<float*>(moved.Parameters()[0].tensor.Lend().data);
       const auto& [name, tensor] : moved.Parameters()) {
    CHECK(tensor.GetDevice() == device);
    CHECK(tensor.Lend().data == std::exchange(next, next + tensor.NumElements()));
  }
}

TEST_CASE("one interface, with every option", "[tensor]") {
  ON_EACH_DEVICE;
  const std::string kind = GENERATE("rnn", "lstm", "gru");
  const bool both = GENERATE(false, true);
  const int directions = both ? 2 : 1;
  const nn::Recurrent module = Make(kind, 3, 4, {.layers = 3, .bidirectional = both});
  const nn::State zero = module.ZeroState(5);
  CHECK(zero.h == Tensor::Zeros({3 * directions, 5, 4}));
  CHECK(zero.c == (kind == "lstm" ? zero.h : Tensor()));
  const Tensor in = RandomTensor({2, 5, 3}, 1);
  const auto [output, state] = module.Seq(in);
  CHECK(output.Shape() == Sizes{2, 5, 4 * directions});
  CHECK(module.Seq(in, {zero}).output == output);
  CHECK(module.Seq(in, {state}).output != output);
  CHECK(module.Step(in[0], {state}).output == module.Seq(in.Narrow(0, 0, 1), {state}).output[0]);
  CHECK(Make(kind, 3, 4, {.layers = 3, .bidirectional = both, .batch_first = true})
            .Seq(in.Transpose(0, 1))
            .output == output.Transpose(0, 1));
  CHECK_REFUSES(module.Seq(in, {module.ZeroState(4)}), "the state h", ", 4, 4)", ", 5, 4)");
  CHECK_REFUSES(module.Seq(in.Narrow(2, 0, 2)), "(10, 2)", "(10, 3)");
  CHECK_REFUSES(Grad(output.Sum(), {module.Parameters()[0].tensor}, /*create_graph=*/true),
                "second-order", "through <");
}

TEST_CASE("each kind of parameter has its initialiser, and seeds repeat", "[tensor]") {
  ON_EACH_DEVICE;
  const auto usual = nn::Lstm(150, 40).Parameters();
  const auto deviation = [](const Tensor& x) { return (x - x.Mean()).Pow(2).Mean().Sqrt(); };
  CHECK(Near(usual[0].tensor.Abs().Max(), Tensor::Of(0.2), 1e-3));
  CHECK(Near(deviation(usual[1].tensor), Tensor::Of(std::sqrt(2.0 / 40)), 5e-3));
  CHECK_FALSE(Cat({usual[2].tensor, usual[3].tensor}).Any().As<bool>());

  nn::RecurrentOptions options{.weight_ih = Init::Gaussian(1, 2),
                               .weight_hh = Init::Orthogonal(3),
                               .bias_ih = Init::Uniform(4, 5),
                               .bias_hh = Init::Constant(6),
                               .seed = 7};
  const auto chosen = nn::Lstm(150, 40, options).Parameters();
  CHECK(Near(Stack({chosen[0].tensor.Mean(), deviation(chosen[0].tensor)}), Tensor::Of({1, 2}),
             0.05));
  CHECK(Near(Matmul(chosen[1].tensor.Transpose(), chosen[1].tensor),
             OneHot(Tensor::Range(40), 40) * 9));
  CHECK(
      Near(Stack({chosen[2].tensor.Max(), (-chosen[2].tensor).Max()}), Tensor::Of({5, -4}), 0.05));
  CHECK(chosen[3].tensor == Tensor::Full({160}, 6));
  for (const int index : {0, 2}) {
    options.seed = 7;
    CHECK(nn::Lstm(150, 40, options).Parameters()[index].tensor == chosen[index].tensor);
    options.seed = 8;
    CHECK(nn::Lstm(150, 40, options).Parameters()[index].tensor != chosen[index].tensor);
  }
}

TEST_CASE("Caffe's layer flattens its input, and follows its equations", "[tensor]") {
  ON_EACH_DEVICE;
  const DType type = GENERATE(DType::kFloat32, DType::kFloat64);
  const nn::Rnn rnn(
      6, 4, {.static_size = 2, .output_size = 7, .bias_ih = Init::Uniform(-1, 1), .type = type});
  const Tensor in = RandomTensor({3, 2, 3, 2}, 1, type);
  const Tensor speaker = RandomTensor({2, 2}, 2, type);
  const Tensor cont = Tensor::Of({{0, 0}, {1, 0}, {1, 1}});
  const Tensor output = rnn.Seq(in, {.cont = cont, .static_input = speaker}).output;
  REQUIRE(output.Shape() == Sizes{3, 2, 7});
  CHECK(output.Type() == type);
  const auto weight = [&](const std::string& name) {
    return Named(rnn.Parameters(), name + "_l0");
  };
  const auto times = [&](const Tensor& x, const std::string& name) {
    return Matmul(x, weight(name).Transpose());
  };
  Tensor h = Tensor::Zeros({2, 4}, type);
  for (int t = 0; t < 3; ++t) {
    h = (times(in[t].View({2, 6}), "weight_ih") + times(cont[t].Unsqueeze(1) * h, "weight_hh") +
         times(speaker, "weight_static") + weight("bias_ih"))
            .Tanh();
    CHECK(Near(output[t], (times(h, "weight_ho") + weight("bias_ho")).Tanh()));
  }
}

TEST_CASE("steps equal a sequence, and cont resets one stream", "[tensor]") {
  ON_EACH_DEVICE;
  const DType type = GENERATE(DType::kFloat32, DType::kFloat64);
  const nn::Recurrent module =
      Make(GENERATE("caffe", "rnn", "lstm", "gru"), 3, 5, {.layers = 2, .type = type});
  const Tensor in = RandomTensor({4, 2, 3}, 1);
  const Tensor whole = module.Seq(in).output;
  nn::State state;
  for (int t = 0; t < 4; ++t) {
    const auto step = module.Step(in[t], {state});
    CHECK(Near(step.output, whole[t]));
    state = step.state;
  }
  const Tensor reset = module.Seq(in, {state, Tensor::Of({{0, 0}, {1, 1}, {0, 1}, {1, 1}})}).output;
  CHECK(Near(reset.Select(1, 1), whole.Select(1, 1)));
  CHECK(Near(reset.Select(1, 0),
             Cat({whole.Narrow(0, 0, 2), module.Seq(in.Narrow(0, 2, 2)).output}).Select(1, 0)));
}

TEST_CASE("every entry of the Jacobian matches finite differences", "[tensor]") {
  ON_EACH_DEVICE;
  const DType type = GENERATE(DType::kFloat32, DType::kFloat64);
  const std::string kind = GENERATE("caffe", "rnn", "lstm", "gru");
  const bool mixed = GENERATE(false, true);
  CAPTURE(type, kind, mixed);
  const Init small = Init::Gaussian(0, 0.4);
  const nn::Recurrent module = Make(kind, 2, 2,
                                    {.static_size = mixed ? 2 : 0,
                                     .weight_ih = small,
                                     .weight_hh = small,
                                     .bias_ih = small,
                                     .type = type});
  std::vector<Tensor> inputs = {RandomTensor({3, 2, 2}, 1, type).SetRequiresGrad(),
                                RandomTensor({1, 2, 2}, 2, type).SetRequiresGrad()};
  nn::Context context{{inputs[1]}};
  if (mixed) {
    context.cont = Tensor::Of({{0, 1}, {1, 1}, {1, 0}});
    context.static_input = inputs.emplace_back(RandomTensor({2, 2}, 3, type).SetRequiresGrad());
  }
  for (const NamedTensor& parameter : module.Parameters()) inputs.push_back(parameter.tensor);
  const auto function = [&] {
    const auto [output, state] = module.Seq(inputs[0], context);
    return Cat({output, state.h});
  };
  CHECK(JacobianError(function, inputs, 1e-2) < 1e-3);
}

TEST_CASE("a module converts to components and back", "[tensor]") {
  ON_EACH_DEVICE;
  const std::string kind = GENERATE("caffe", "rnn", "lstm", "gru");
  nn::Recurrent module = Make(kind, 3, 4,
                              {.layers = 2,
                               .bidirectional = true,
                               .dropout = 0.25,
                               .projection_size = kind == "lstm" ? 2 : 0,
                               .static_size = 1});
  module.SetTraining(false);
  const Tensor in = RandomTensor({5, 2, 3}, 1);
  const nn::Context context{.static_input = RandomTensor({2, 1}, 2)};
  const Network network = module.ToNetwork();
  CHECK(Mentions(network.Info(), {"num-components 3", "<DropoutRate> 0.25"}));
  CHECK(Near(network.Forward(Cat({in, context.static_input.Expand({5, 2, 1})}, 2)),
             module.Seq(in, context).output));
  nn::Recurrent back = nn::Recurrent::FromNetwork(network);
  back.SetTraining(false);
  CHECK(back.Seq(in, context).output == module.Seq(in, context).output);
  CHECK_REFUSES(nn::Recurrent::FromNetwork(Network::FromText("<Gru> <InputDim> 2\n<Tanh>")),
                "component 2 <Tanh>");
  CHECK_REFUSES(
      nn::Recurrent::FromNetwork(Network::FromText("<Gru> <InputDim> 2\n<Gru> <OutputDim> 3")),
      "weight_ih_l1", "(9, 2)");
}

}  // namespace
}  // namespace linnet::test
