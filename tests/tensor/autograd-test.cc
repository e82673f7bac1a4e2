#include <cmath>

#include "support/tensors.h"

namespace linnet::test {
namespace {

TEST_CASE("first and second derivatives", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor two = Tensor::Of(2.0F).SetRequiresGrad();
  CHECK_FALSE(two.Grad().Defined());
  (two * two + two + 36).Backward();
  CHECK(two.Grad().As<double>() == 5);
  (3 * two).Backward();
  CHECK(two.Grad().As<double>() == 8);

  const Tensor x = Tensor::Of(42.0F).SetRequiresGrad();
  const Tensor slope = Grad(x * x * x + x * x + x, {x}, /*create_graph=*/true)[0];
  CHECK(Grad(slope, {x})[0].As<double>() == 254);

  const Tensor plain = Tensor::Of(1.0);
  CHECK_REFUSES(Grad(x * plain, {plain}), "input 0 does not require a gradient");
  CHECK_REFUSES(plain.Grad(), "does not require a gradient");
  CHECK_REFUSES((plain * 2).Backward(), "does not require a gradient");
  CHECK_REFUSES(Tensor::Of(1).SetRequiresGrad(), "int32");
  const NoGrad no_grad;
  CHECK_FALSE((x * x).RequiresGrad());
}

TEST_CASE("every operation's first and second gradients match finite differences", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor a = RandomTensor({2, 3}, 1).SetRequiresGrad();
  const Tensor b = RandomTensor({3}, 2).SetRequiresGrad();
  const std::vector<std::function<Tensor()>> functions = {
      [&] { return (a + b) * (a - b) / (b + 2); },
      [&] { return a.Exp().Sqrt() + (a + 2).Log() + (b + 2).Pow(-1.5); },
      [&] { return a.Tanh() * b.Sigmoid() + a.Relu() * b.Abs(); },
      [&] { return a.Softmax(0) + (a * b).LogSoftmax(); },
      [&] { return a.Mean(0) * a.Max() + a.Max(1).Sum() * b; },
      [&] { return Where(a > 0, a, b).Transpose().Reshape({-1}).Narrow(0, 1, 4); },
      [&] { return Cat({a.IndexSelect(1, {2, 0, 2}), Stack({b, a[1]})}); },
      [&] { return Matmul(Stack({a, a * a}), Stack({a.Transpose()})) + Matmul(a, b); },
      [&] { return Einsum("ij,j,kj->ki", {a, b, a}) + Einsum("ii", {Matmul(a, a.Transpose())}); },
      [&] { return UpsampleLinear(Dropout(a, 0.3, 1), 5); },
      [&] { return Unpack(Pack(a, {1, 2, 0})) * b.ToSparse().ToDense(); },
      [&] { return Matmul(a, RandomTensor({3, 2}, 3).ToPacked()); },
      [&] { return NllLoss(a, Tensor::Of({2, 1}), {.weights = b + 2}); }};
  for (int index = 0; const auto& function : functions) {
    CAPTURE(index++);
    CHECK(JacobianError(function, {a, b}, 1e-6) < 1e-7);
    const auto slopes = [&] {
      const std::vector<Tensor> grads =
          Grad(function().Tanh().Sum(), {a, b}, /*create_graph=*/true);
      return Cat({grads[0].Reshape({-1}), grads[1]});
    };
    CHECK(JacobianError(slopes, {a, b}, 1e-6) < 1e-7);
  }
}

TEST_CASE("a change in place cannot spoil a gradient unnoticed", "[tensor]") {
  Tensor x = Tensor::Of({1.0, 2.0}).SetRequiresGrad();
  CHECK_REFUSES(x += 1, "NoGrad");
  CHECK_REFUSES(Tensor::Zeros({2}).CopyFrom(x), "no gradient");
  Tensor factor = Tensor::Of({3.0, 4.0});
  const Tensor product = (x * factor).Sum();
  factor[0] += 1;
  CHECK_REFUSES(product.Backward(), "gradient of *", "changed in place");
}

TEST_CASE("a very long record is followed and freed", "[tensor]") {
  const Tensor x = Tensor::Of(1.0).SetRequiresGrad();
  Tensor total = Tensor::Of(0.0);
  for (int step = 0; step < 100'000; ++step) total += x;
  CHECK(Grad(total, {x})[0].As<int>() == 100'000);
}

TEST_CASE("the negative log likelihood weighs classes and ignores an index", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor log_probs =
      Tensor::Of({{-1.0, -2.0}, {-HUGE_VAL, -4.0}, {-5.0, -6.0}}).SetRequiresGrad();
  const Tensor targets = Tensor::Of({1, 7, 0});
  NllOptions options{.weights = Tensor::Of({1.0, 3.0}), .ignore_index = 7};
  const Tensor mean = NllLoss(log_probs, targets, options);
  CHECK(mean.As<double>() == (3 * 2 + 5) / 4.0);
  CHECK(Grad(mean, {log_probs})[0] == Tensor::Of({{0.0, -0.75}, {0.0, 0.0}, {-0.25, 0.0}}));
  options.reduction = Reduction::kSum;
  CHECK(NllLoss(log_probs, targets, options).As<double>() == 11);
  CHECK(NllLoss(log_probs, targets, {.ignore_index = 7}).As<double>() == 3.5);
  CHECK_REFUSES(NllLoss(log_probs, targets), "class 7", "0 to 1");
}

TEST_CASE("a network is one differentiable operation", "[tensor]") {
  ON_EACH_DEVICE;
  const Network network =
      Network::FromText(
          "<Splice> <InputDim> 2 <OutputDim> 4 <BuildVector> -1 1 </BuildVector>\n"
          "<LstmProjected> <OutputDim> 2 <CellDim> 2 <ParamRange> 1\n<Softmax>")
          .To(device, DType::kFloat64);
  std::vector<Tensor> inputs = {RandomTensor({3, 2, 2}, 1).SetRequiresGrad()};
  for (const NamedTensor& parameter : network.Parameters()) inputs.push_back(parameter.tensor);
  CHECK(JacobianError([&] { return network.Forward(inputs[0]); }, inputs, 1e-6) < 1e-7);
  CHECK(Near(network.Forward(inputs[0]).Select(1, 1), network.Forward(inputs[0].Select(1, 1)),
             1e-12));
  CHECK(Near(network.Components(0, 1).Then(network.Components(1, 2)).Forward(inputs[0]),
             network.Forward(inputs[0]), 0));
  CHECK(network.Forward(Tensor::Zeros({0, 2})).Shape() == Sizes{0, 2});
  CHECK_REFUSES(network.Forward(Tensor::Zeros({3, 5})), "5 input columns", "expected 2");
  CHECK_REFUSES(Grad(network.Forward(inputs[0]).Sum(), inputs, /*create_graph=*/true),
                "second-order", "Network");
}

TEST_CASE("a loss of one's own trains a network, and frozen layers stay", "[tensor]") {
  ON_EACH_DEVICE;
  const Network network = Network::FromText(
      "<AddShift> <InputDim> 2 <InitParam> 1 <LearnRateCoef> 0\n<AffineTransform> <OutputDim> 1");
  const Tensor in = RandomTensor({20, 2}, 1);
  const Tensor want = Matmul(in, Tensor::Of({{2.0}, {-1.0}}));
  auto optimizer = GENERATE(true, false)
                       ? optim::Optimizer(optim::AdamW(network.Parameters(), 0.1, 0))
                       : optim::Optimizer(optim::Sgd(network.Parameters(), 0.1, 0.9));
  for (int step = 0; step < 400; ++step) {
    optimizer.ClearGrads();
    (network.Forward(in) - want).Pow(2).Mean().Backward();
    optimizer.Step();
  }
  CHECK(Near(Named(network.Parameters(), "2.linearity"), Tensor::Of({{2, -1}}), 1e-3));
  CHECK(Named(network.Parameters(), "1.shift_data") == Tensor::Of({1, 1}));
}

TEST_CASE("an optimiser clips, and moves only the tensors that have a gradient", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor used = Tensor::Ones({1, 2}).SetRequiresGrad();
  const Tensor unused = Tensor::Ones({1, 2}).SetRequiresGrad();
  optim::Sgd sgd({{"used", used}, {"unused", unused}}, 0.5, 0, 0.2);
  (used * Tensor::Of({30, 40})).Sum().Backward();
  CHECK(sgd.ClipGradNorm(1) == 50);
  sgd.Step();
  CHECK(Near(used, Tensor::Of({{0.6, 0.5}})));
  CHECK(unused == Tensor::Ones({1, 2}));
}

}  // namespace
}  // namespace linnet::test
