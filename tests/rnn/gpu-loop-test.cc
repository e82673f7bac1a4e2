// The GPU's own recurrent kernels, against the stepwise loop in double on the CPU.
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/rnn/recurrent-pass.h"
#include "support/gpu.h"

namespace linnet::test {
namespace {

using Kind = Cell::Kind;

struct Layer {
  Kind kind;
  int cells;
  int projection = 0;
};

std::ostream& operator<<(std::ostream& out, const Layer& layer) {
  return out << "kind " << static_cast<int>(layer.kind) << ", " << layer.cells
             << " cells, projection " << layer.projection;
}

/// The output, the final state, and every derivative of a pass that starts from a given state.
std::vector<Plain> RunBothWays(const Setup& setup, const Layer& layer, const SequenceLayout& layout,
                               Direction direction, bool clips = false) {
  constexpr int kInputs = 5;
  Cell cell{layer.kind};
  if (clips) cell = {layer.kind, false, 0.4F, 0.3F, 0.05F, 0.5F};
  const int gates = cell.NumGates() * layer.cells;
  const int outputs = layer.projection > 0 ? layer.projection : layer.cells;
  uint64_t seed = 0;
  const auto random = [&](int rows, int cols, double scale = 1) {
    return setup.Make(RandomPlain(rows, cols, ++seed, scale));
  };
  const auto random_state = [&] {
    return RecurrentState{
        random(layout.NumStreams(), outputs),
        cell.CarriesState() ? random(layout.NumStreams(), layer.cells) : MatrixBuffer()};
  };
  RecurrentWeights weights;
  std::vector<const Parameter*> parameters;
  const auto draw = [&](Parameter& parameter, int rows, int cols) {
    parameter.Reset(random(rows, cols, 1 / std::sqrt(cols)));
    parameters.push_back(&parameter);
  };
  draw(weights.input, gates, kInputs);
  draw(weights.recurrent, gates, outputs);
  draw(weights.input_bias, 1, gates);
  draw(weights.recurrent_bias, 1, gates);
  if (layer.kind == Kind::kPeepholeLstm) draw(weights.peepholes, 3, layer.cells);
  if (layer.projection > 0) draw(weights.projection, outputs, layer.cells);

  const TimeOrder& order = TimeOrder::Of(layout, direction, setup.device);
  const MatrixBuffer in = random(layout.NumRows(), kInputs);
  const RecurrentState start = random_state();
  RecurrentPass pass;
  std::vector<Plain> results;
  for (const bool keep : {false, true}) {
    RecurrentState state = start;
    Framed out(setup, layout.NumRows(), outputs);
    pass.Forward(cell, weights, order, {keep, keep}, in, &state, out);
    results.insert(results.end(), {out.Result(), state.output, state.cell});
  }
  RecurrentState state_diff = random_state();
  Gradients gradients(parameters);
  pass.Backward(cell, weights, order, random(layout.NumRows(), outputs), &state_diff, gradients,
                /*with_input_diff=*/true);
  Framed in_diff(setup, layout.NumRows(), kInputs);
  pass.InputDiff(order, in_diff, Write::kSet);
  results.insert(results.end(), {in_diff.Result(), state_diff.output, state_diff.cell});
  for (const Parameter* parameter : parameters)
    results.emplace_back(gradients.Of(*parameter).value_or(MatrixView()));
  return results;
}

/// The greatest error in each matrix, over that matrix's largest value.
void CheckNear(const std::vector<Plain>& got, const std::vector<Plain>& want, double tolerance) {
  for (size_t index = 0; index < want.size(); ++index) {
    double largest = 0;
    for (const double value : want[index].values) largest = std::max(largest, std::abs(value));
    CAPTURE(index);
    CHECK(Distance(got[index], want[index]) <= tolerance * largest);
  }
}

double ToleranceAt(Precision precision) {
  return precision == Precision::kFp32 ? 1e-5 : precision == Precision::kBf16 ? 3e-2 : 5e-3;
}

const Setup& Reference() {
  static const Setup setup{Device::Cpu(), DataType::kDouble};
  return setup;
}

TEST_CASE("every cell's loop matches, with ragged streams, resets, state and clips",
          "[gpu][small]") {
  const Layer layer = GENERATE(Layer{Kind::kTanh, 45}, Layer{Kind::kRelu, 7}, Layer{Kind::kGru, 45},
                               Layer{Kind::kLstm, 45}, Layer{Kind::kLstm, 45, 6},
                               Layer{Kind::kPeepholeLstm, 45, 11}, Layer{Kind::kPeepholeLstm, 19});
  const char* loop = GENERATE("cluster", "grid", "steps");
  const UseSetting setting("LINNET_GPU_LOOP", loop);
  const auto direction = layer.projection > 0 ? Direction::kBackward : Direction::kForward;
  const SequenceLayout layout({9, 0, 12, 1}, {{2, 3}, {0, 0}});
  CAPTURE(layer, loop);
  const Setup gpu{Device::Gpu(), DataType::kFloat};
  const auto got = RunBothWays(gpu, layer, layout, direction, /*clips=*/true);
  CheckNear(got, RunBothWays(Reference(), layer, layout, direction, /*clips=*/true),
            ToleranceAt(Precision::kFp32));
  CHECK(got == RunBothWays(gpu, layer, layout, direction, /*clips=*/true));
}

TEST_CASE("the loop matches at each precision", "[gpu][small]") {
  const Layer layer =
      GENERATE(Layer{Kind::kTanh, 45}, Layer{Kind::kGru, 45}, Layer{Kind::kPeepholeLstm, 45, 11});
  const char* loop = GENERATE("cluster", "grid");
  const UseSetting setting("LINNET_GPU_LOOP", loop);
  const SequenceLayout layout({9, 0, 3}, {{0, 8}});
  const auto want = RunBothWays(Reference(), layer, layout, Direction::kForward);
  for (const Precision precision : Device::Gpu().Precisions()) {
    CAPTURE(layer, loop, NameOf(precision));
    CheckNear(RunBothWays({Device::Gpu().At(precision), DataType::kFloat}, layer, layout,
                          Direction::kForward),
              want, ToleranceAt(precision));
  }
}

TEST_CASE("each compiled size of the loop matches, and a larger layer goes step by step",
          "[gpu][limits]") {
  const auto [loop, cells] = GENERATE(table<const char*, int>({{"cluster", 256},
                                                               {"cluster", 301},
                                                               {"cluster", 350},
                                                               {"grid", 250},
                                                               {"grid", 320},
                                                               {"grid", 520},
                                                               {"grid", 900},
                                                               {"grid", 1030}}));
  const UseSetting setting("LINNET_GPU_LOOP", loop);
  const Layer layer{cells % 3 == 1 ? Kind::kGru : Kind::kLstm, cells};
  const SequenceLayout layout = SequenceLayout::Single(3);
  const auto want = RunBothWays(Reference(), layer, layout, Direction::kForward);
  for (const Precision precision : {Precision::kFp32, Precision::kFp16}) {
    CAPTURE(layer, loop, NameOf(precision));
    CheckNear(RunBothWays({Device::Gpu().At(precision), DataType::kFloat}, layer, layout,
                          Direction::kForward),
              want, ToleranceAt(precision));
  }
}

TEST_CASE("more sequences than the card can hold at once take several launches", "[gpu][limits]") {
  const char* loop = GENERATE("cluster", "grid");
  const Precision precision = GENERATE(Precision::kFp32, Precision::kFp16);
  const UseSetting setting("LINNET_GPU_LOOP", loop);
  CAPTURE(loop, NameOf(precision));
  std::vector<int> lengths(150);
  for (int index = 0; int& length : lengths) length = index++ % 4;
  const SequenceLayout layout(lengths);
  const Layer layer{Kind::kTanh, 250};
  CheckNear(RunBothWays({Device::Gpu().At(precision), DataType::kFloat}, layer, layout,
                        Direction::kBackward),
            RunBothWays(Reference(), layer, layout, Direction::kBackward), ToleranceAt(precision));
}

TEST_CASE("a card with less room than it says takes fewer sequences at once", "[.emulated]") {
  const char* loop = GENERATE("cluster", "grid");
  const Setup gpu{Device::Gpu(), DataType::kFloat};
  const UseSetting setting("LINNET_GPU_LOOP", loop);
  const UseSetting fault("LINNET_EMULATED_FAULT", "crowded");
  const SequenceLayout layout({3, 2, 1, 3, 2});
  // The card remembers for each size, so no other test has this one.
  const Layer layer{Kind::kTanh, 170};
  CHECK_REFUSES(RunBothWays(gpu, layer, layout, Direction::kForward), "CUDA refused");
  const UseSetting lenient("LINNET_REQUIRE_GPU", "0");
  CheckNear(RunBothWays(gpu, layer, layout, Direction::kForward),
            RunBothWays(Reference(), layer, layout, Direction::kForward),
            ToleranceAt(Precision::kFp32));
}

TEST_CASE("single frames of a few streams match one pass over each", "[gpu][small]") {
  // The second LSTM is EESEN's, which has peepholes.
  Nnet nnet = Reference().Init(
      "<Lstm> <InputDim> 5 <OutputDim> 45\n<Gru> <HasBias> F\n<Rnn> <OutputDim> 7\n"
      "<Lstm> <CellDim> 9 <ParamRange> 0.5\n<AffineTransform> <OutputDim> 3");
  const std::array utterances = {RandomPlain(9, 5, 1), RandomPlain(9, 5, 2)};
  const std::array<Plain, 2> want = {nnet.Forward(utterances[0].View()),
                                     nnet.Forward(utterances[1].View())};
  nnet.MoveTo(Device::Gpu());
  NnetPass pass(nnet, {.carry_state = true});
  const SequenceLayout layout({1, 1});
  for (int t = 0; t < 9; ++t) {
    const Plain in(2, 5, [&](int stream, int col) { return utterances[stream](t, col); });
    CHECK(Distance(pass.Forward(in.View(), layout),
                   Plain(2, 3, [&](int stream, int col) { return want[stream](t, col); })) < 1e-5);
  }
}

}  // namespace
}  // namespace linnet::test
