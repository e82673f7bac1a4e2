// What must hold for every component, and for random networks of them.
#include <latch>
#include <set>
#include <thread>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/registry.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace linnet::test {
namespace {

TEST_CASE("the examples cover every component", "[nnet]") {
  std::set<std::string_view> missing;
  for (const ComponentKind& kind : ComponentKinds()) missing.insert(kind.marker);
  for (const Blueprint& blueprint : SingleComponents()) {
    const Nnet nnet = blueprint.Build(CpuFloat());
    missing.erase(nnet.GetComponent(nnet.NumComponents() - 1).Marker());
  }
  CAPTURE(missing);
  CHECK(missing.empty());
}

/// The derivative of `loss` at each element of the matrix that `edit` gives.
Plain FiniteDifferences(const std::function<MatrixView()>& edit,
                        const std::function<double()>& loss) {
  constexpr double kStep = 1e-6;
  const Plain start = edit();
  return {start.rows, start.cols, [&](int row, int col) {
            const auto loss_at = [&](double step) {
              Fill(start(row, col) + step, edit().Rows(row, 1).Cols(col, 1));
              return loss();
            };
            const double slope = (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
            Copy(start.View(), edit());
            return slope;
          }};
}

// Where Kaldi's is wrong, too: in the BLSTM, <Copy> and others, length norm,
// overlapping pools, a splice's edges and sentence averaging.
TEST_CASE("the backward pass is the exact derivative", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kDouble)));
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(setup, blueprint);
  Nnet nnet = blueprint.Build(setup);
  const SequenceLayout layout({2, 0, 6, 1}, {{2, 4}});
  MatrixBuffer in = setup.Make(RandomPlain(9, nnet.InputDim(), 1));
  const Plain out_diff =
      RandomPlain(layout.Mapped(nnet.GetFrameMap()).NumRows(), nnet.OutputDim(), 2);
  NnetPass pass(nnet, {.training = true, .keep_for_backward = true});
  const auto loss = [&] {
    pass.SetSeed(3);
    return Dot(pass.Forward(in, layout), out_diff);
  };

  loss();
  std::vector<const Parameter*> parameters;
  for (const ParameterSlot& slot : nnet.Parameters()) parameters.push_back(slot.parameter);
  Gradients gradients(parameters);
  Framed in_diff(setup, 9, nnet.InputDim());
  pass.Backward(Framed(setup, out_diff), gradients, in_diff);
  // A second pass, which nobody asks for the input's derivative, adds the same gradients again.
  pass.Backward(Framed(setup, out_diff), gradients);
  ScaleAndShift(gradients.All(), 0.5, 0, gradients.All());

  CHECK(Distance(in_diff.Result(), FiniteDifferences([&] { return in.View(); }, loss)) < 1e-7);
  for (const ParameterSlot& slot : nnet.Parameters()) {
    if (slot.rule.tracked) continue;
    CAPTURE(slot.name);
    CHECK(Distance(gradients.Of(*slot.parameter).value_or(MatrixView()),
                   FiniteDifferences([&] { return slot.parameter->Edit(); }, loss)) < 1e-7);
  }
}

TEST_CASE("an utterance gives the same output alone, in a batch and on any device",
          "[nnet][threads]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(setup, blueprint);
  const UseThreads threads(2);
  const Nnet nnet = blueprint.Build(setup);
  Nnet reference = nnet;
  reference.MoveTo(Device::CpuTargets().back(), DataType::kDouble);
  const SequenceLayout layout({3, 8, 1, 8, 5});
  const Plain in = RandomPlain(25, nnet.InputDim(), 1);
  NnetPass pass(nnet);
  Framed framed(setup, in);
  const Plain batched = pass.Forward(framed, layout);
  for (const auto& [first, length, stream] : layout.Sequences()) {
    const Plain frames = in.Rows(first, length);
    const SequenceLayout::Sequence rows = pass.OutputLayout().Sequences().at(stream);
    const Plain out = batched.Rows(rows.first_row, rows.length);
    CHECK(Distance(out, reference.Forward(frames.View())) < setup.Tolerance());
    if (!setup.device.IsGpu()) CHECK(out == Plain(nnet.Forward(frames.View())));
  }
  CHECK(nnet.Forward(in.View().Rows(0, 0)).NumRows() == 0);
}

TEST_CASE("a model survives its text and binary forms", "[nnet]") {
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(blueprint);
  const Model model{blueprint.Build({Devices().back(), DataType::kFloat})};
  const Plain in = RandomPlain(6, model.nnet.InputDim(), 1);
  const Scratch scratch;
  for (const bool binary : {false, true}) {
    model.Write("first", binary);
    const Model read = Model::Read("first", model.nnet.GetDevice());
    read.Write("second", binary);
    CHECK(ReadFile("first") == ReadFile("second"));
    CHECK(Distance(read.nnet.Forward(in.View()), model.nnet.Forward(in.View())) <=
          (binary ? 0 : 1e-5));
  }
}

TEST_CASE("any cut-off model is refused", "[nnet]") {
  const Blueprint blueprint = GENERATE(from_range(SingleComponents()));
  const bool binary = GENERATE(false, true);
  const Model model{blueprint.Build(CpuFloat())};
  const Scratch scratch;
  model.Write("whole", binary);
  const std::string bytes = ReadFile("whole");
  for (size_t size = 0; size < bytes.rfind('>'); size += 1 + size / 16) {
    CAPTURE(blueprint, binary, size);
    WriteFile("cut", bytes.substr(0, size));
    CHECK_REFUSES(Model::Read("cut"), "cut");
  }
}

TEST_CASE("eight threads share one model", "[nnet][threads]") {
  const Setup setup{GENERATE(from_range(Devices())), DataType::kFloat};
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(setup, blueprint);
  const UseThreads pool(2);
  // Nothing has run yet, so the threads also race to pack the weights and build the tables.
  const Nnet nnet = blueprint.Build(setup);
  const SequenceLayout layout({20, 11});
  const Plain in = RandomPlain(layout.NumRows(), nnet.InputDim(), 1);
  const auto run = [&] { return Plain(NnetPass(nnet).Forward(in.View(), layout)); };
  std::vector<Plain> outputs(8, Plain(0, 0));
  {
    std::latch start(std::ssize(outputs));
    std::vector<std::jthread> threads;
    threads.reserve(outputs.size());
    for (Plain& out : outputs) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        out = run();
      });
    }
  }
  CHECK(outputs == std::vector(outputs.size(), run()));
}

TEST_CASE("a stream in any chunks gives the whole utterance's output, as early as it can",
          "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  Blueprint blueprint = GENERATE(from_range(Blueprints()));
  blueprint.prototype += "\n<Fsmn> <LOrder> 3 <ROrder> 1\n<Gru> <OutputDim> 2";
  CAPTURE(setup, blueprint);
  const Nnet nnet = blueprint.Build(setup);
  const Plain in = RandomPlain(23, nnet.InputDim(), 1);
  const FrameContext context = nnet.GetContext();
  const int64_t stride = nnet.GetFrameMap().stride;
  for (const int largest : {1, 4, 30}) {
    NnetStream stream(nnet);
    CuMatrix<double> out(Device::Cpu());
    Random random(largest);
    for (int done = 0; done < in.rows;) {
      const int count = std::min(random.Below(largest + 1), in.rows - done);
      out.AppendRows(stream.Accept(in.View().Rows(done, count), /*last=*/false));
      done += count;
      // Attention in chunks waits for a chunk's end, and not for a fixed number of frames.
      const int64_t rest = nnet.GetComponent(0).GetContext().rest_of_chunk;
      const int64_t usable = done - done % (rest + 1) + rest;
      const int64_t known = context.whole ? 0 : std::max<int64_t>(usable - context.future, 0);
      CHECK(out.NumRows() == (known + stride - 1) / stride);
    }
    out.AppendRows(stream.Accept({}, /*last=*/true));
    CHECK(Distance(out.View(), nnet.Forward(in.View())) < 1e-5);
  }
}

}  // namespace
}  // namespace linnet::test
