#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// Layers with 5 inputs that run forward only. No size fills a whole vector.
std::vector<std::string> CausalLayers() {
  return {"<RecurrentComponent> <InputDim> 5 <OutputDim> 19 <ParamScale> 0.3",
          "<LstmProjected> <InputDim> 5 <OutputDim> 3 <CellDim> 19 <ParamRange> 0.5",
          "<Rnn> <InputDim> 5 <OutputDim> 19",
          "<Rnn> <InputDim> 5 <OutputDim> 3 <HiddenDim> 7 <Nonlinearity> relu",
          "<Lstm> <InputDim> 5 <OutputDim> 3 <CellDim> 37",
          "<Gru> <InputDim> 5 <OutputDim> 19",
          "<GruStreams> <InputDim> 5 <OutputDim> 19 <ParamScale> 0.5"};
}

Plain Joined(const Plain& top, const Plain& bottom) {
  return {top.rows + bottom.rows, top.cols,
          [&](int r, int c) { return r < top.rows ? top(r, c) : bottom(r - top.rows, c); }};
}

TEST_CASE("streams fed in ragged chunks match one pass over each utterance", "[rnn]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const std::string prototype = GENERATE(from_range(CausalLayers()));
  CAPTURE(setup, prototype);
  const Nnet nnet = setup.Init(prototype);
  const Plain a = RandomPlain(9, 5, 1);
  const Plain b = RandomPlain(12, 5, 2);
  const Plain whole_a = nnet.Forward(a.View());
  const Plain whole_b = nnet.Forward(b.View());
  NnetPass pass(nnet, {.carry_state = true});
  int done_a = 0;
  int done_b = 0;
  for (const auto& [more_a, more_b] : {std::pair{1, 4}, {5, 0}, {0, 0}, {3, 8}}) {
    const Plain in = Joined(a.Rows(done_a, more_a), b.Rows(done_b, more_b));
    const Plain want = Joined(whole_a.Rows(done_a, more_a), whole_b.Rows(done_b, more_b));
    CHECK(Distance(pass.Forward(in.View(), SequenceLayout({more_a, more_b})), want) <
          setup.Tolerance());
    done_a += more_a;
    done_b += more_b;
  }
  CHECK_REFUSES(pass.Forward(a.View(), SequenceLayout::Single(9)), "the state of the streams");
}

TEST_CASE("a reset clears one stream's state, in the middle of a chunk too", "[rnn]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const std::string prototype = GENERATE(from_range(CausalLayers()));
  const int frame = GENERATE(0, 2, 4);
  CAPTURE(setup, prototype, frame);
  const Nnet nnet = setup.Init(prototype);
  const Plain in = RandomPlain(12, 5, 1);
  const Plain unbroken = nnet.Forward(in.View());
  const Plain broken =
      Joined(unbroken.Rows(0, 4 + frame), nnet.Forward(in.Rows(4 + frame, 8 - frame).View()));
  NnetPass pass(nnet, {.carry_state = true});
  for (const int start : {0, 4, 8}) {
    const Plain both = Joined(in.Rows(start, 4), in.Rows(start, 4));
    const SequenceLayout layout =
        start == 4 ? SequenceLayout({4, 4}, {{0, frame}}) : SequenceLayout({4, 4});
    CHECK(Distance(pass.Forward(both.View(), layout),
                   Joined(broken.Rows(start, 4), unbroken.Rows(start, 4))) < setup.Tolerance());
  }
}

TEST_CASE("the backward direction is the forward one on reversed frames", "[rnn]") {
  const Setup setup = GENERATE(from_range(Setups()));
  Nnet nnet = setup.Init(GENERATE("<BlstmProjected> <InputDim> 5 <OutputDim> 6 <CellDim> 19",
                                  "<Gru> <InputDim> 5 <OutputDim> 6 <Bidirectional> T"));
  const std::vector<ParameterSlot> slots = nnet.Parameters();
  for (size_t i = 0; i < slots.size() / 2; ++i)
    Copy(slots[i].parameter->Value(), slots[i + slots.size() / 2].parameter->Edit());
  const Plain in = RandomPlain(7, 5, 1);
  const Plain out = nnet.Forward(in.View());
  const Plain mirrored =
      nnet.Forward(Plain(7, 5, [&](int r, int c) { return in(6 - r, c); }).View());
  CHECK(Distance(out, Plain(7, 6, [&](int r, int c) { return mirrored(6 - r, (c + 3) % 6); })) <
        setup.Tolerance());
}

TEST_CASE("each cell follows its equations when every weight is a half", "[rnn]") {
  const Setup setup = GENERATE(from_range(Setups()));
  CAPTURE(setup);
  const auto sigmoid = [](double v) { return 1 / (1 + std::exp(-v)); };
  const auto check = [&](const std::string& marker,
                         const std::function<double(double x, double h, double& c)>& step) {
    CAPTURE(marker);
    Nnet nnet = setup.Init(marker + " <InputDim> 1");
    for (const ParameterSlot& slot : nnet.Parameters()) Fill(0.5, slot.parameter->Edit());
    const Plain in = {{1}, {-3}, {2}};
    double h = 0;
    double c = 0;
    CHECK(Distance(nnet.Forward(in.View()), Plain(3, 1, [&](int t, int) {
                     return h = step(in(t, 0), h, c);
                   })) < setup.Tolerance());
  };
  check("<RecurrentComponent>",
        [&](double x, double h, double&) { return std::tanh((x + h + 1) / 2); });
  check("<Rnn> <Nonlinearity> relu",
        [&](double x, double h, double&) { return std::max((x + h + 2) / 2, 0.0); });
  check("<Rnn> <HiddenDim> 1", [&](double x, double, double& c) {
    return std::tanh(((c = std::tanh((x + c + 2) / 2)) + 1) / 2);
  });
  check("<Lstm> <HasBias> F", [&](double x, double h, double& c) {
    const double a = (x + h) / 2;
    c = sigmoid(a) * (c + std::tanh(a));
    return sigmoid(a) * std::tanh(c);
  });
  check("<Gru>", [&](double x, double h, double&) {
    const double gate = sigmoid((x + h + 2) / 2);
    return (1 - gate) * std::tanh((x + 1 + gate * (h + 1)) / 2) + gate * h;
  });
  check("<LstmProjected> <CellDim> 1 <CellClip> 0.5", [&](double x, double h, double& c) {
    const double a = (x + h + 1) / 2;
    c = std::clamp(sigmoid(a + c / 2) * (c + std::tanh(a)), -0.5, 0.5);
    return sigmoid(a + c / 2) * std::tanh(c) / 2;
  });
}

}  // namespace
}  // namespace linnet::test
