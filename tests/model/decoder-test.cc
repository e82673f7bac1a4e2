// The <Decoder> block: its tokens, its file, its steps and its loss.
#include <boost/algorithm/string/replace.hpp>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "linnet/train/decoder-loss.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

TEST_CASE("byte pieces join within words, and spell any text", "[model]") {
  const BytePieces pieces = SmallDecoder::Tokens();
  const BytePieceEncoder encoder(pieces);
  CHECK(encoder.Encode("ab ab a b") ==
        std::vector<int>{SmallDecoder::kAb, SmallDecoder::kSpaceAb, ' ', 'a', ' ', 'b'});
  const std::string text = "It's 20 °C — 日本語 <|end|>";
  CHECK(pieces.Decode(encoder.Encode(text)) == text);
  CHECK(pieces.Decode({SmallDecoder::kStart, 'a', 0xe6, SmallDecoder::kEnd}) == "a");
  CHECK_REFUSES(BytePieceEncoder(BytePieces({"a"})).Encode("ab"), "cannot spell", "'ab'");
}

TEST_CASE("a decoder's steps, one token at a time, give the rows of one pass", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  CAPTURE(setup);
  const Model model = SmallDecoder::Make(setup);
  const Nnet& nnet = model.CheckedDecoder().nnet;
  const MatrixBuffer encoded = setup.Make(RandomPlain(11, 8, 1));
  const Plain tokens(19, 1, [](int row, int) { return 97 + row * row % 7; });
  NnetPass pass(nnet);
  pass.SetEncoderOutput(encoded, SequenceLayout::Single(11));
  const Plain want = pass.Forward(tokens.View(), {});

  NnetStream stream(nnet, NnetStream::Rows::kTokens);
  NnetState state = stream.StartDecoding(encoded);
  CHECK(Distance(stream.Accept(tokens.View().Rows(0, 3), false, state), want.Rows(0, 3)) < 1e-4);
  for (int row = 3; row < tokens.rows; ++row) {
    // A fork that takes another token leaves the state as it was.
    NnetState fork = state;
    stream.Accept(Plain{{5}}.View(), false, fork);
    CHECK(Distance(stream.Accept(tokens.View().Rows(row, 1), false, state), want.Rows(row, 1)) <
          1e-4);
  }
  CHECK_REFUSES(stream.Accept(tokens.View(), false, state), "<Positions>", "at most", "20");
  CHECK_REFUSES(nnet.Forward(tokens.View()), "only in a <Decoder>");
}

TEST_CASE("a decoder's loss has its exact gradient, through the encoder and the tied embedding",
          "[train]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kDouble)));
  CAPTURE(setup);
  Model model = SmallDecoder::Make(setup);
  Batch batch{.layout = SequenceLayout({9, 6}),
              .frame_map = model.nnet.GetFrameMap(),
              .labels = {{259, 97, 98, 97, 258}, {259, 258}}};
  batch.features.Assign(RandomPlain(15, 9, 1).View());
  NnetPass encoder(model.nnet, {.training = true, .keep_for_backward = true});
  DecoderLoss loss(model.CheckedDecoder(), /*trains_encoder=*/true);
  MatrixBuffer diff;
  const auto evaluate = [&] {
    const ConstMatrixView encoded = encoder.Forward(batch.features, batch.layout);
    return loss.Evaluate(batch, encoded, diff.ResizeLike(encoded)).loss;
  };
  std::vector<const Parameter*> parameters;
  for (const ParameterSlot& slot : model.Parameters()) parameters.push_back(slot.parameter);
  Gradients gradients(parameters);
  evaluate();
  loss.Backward(gradients, diff);
  encoder.Backward(diff, gradients);

  constexpr double kStep = 1e-6;
  for (const ParameterSlot& slot : model.Parameters()) {
    CAPTURE(slot.name);
    const Plain direction = RandomPlain(slot.parameter->NumRows(), slot.parameter->NumCols(), 2);
    const auto loss_after = [&](double step) {
      const MatrixView value = slot.parameter->Edit();
      AddScaled(1, value, step, setup.Make(direction), value);
      return evaluate();
    };
    const double above = loss_after(kStep);
    const double slope = (above - loss_after(-2 * kStep)) / (2 * kStep);
    loss_after(kStep);
    const double claimed = Dot(gradients.Of(*slot.parameter).value_or(MatrixView()), direction);
    CHECK(std::abs(claimed - slope) < 1e-5 * (1 + std::abs(slope)));
  }
}

TEST_CASE("a decoder and a detector survive each form of the file", "[model]") {
  const Scratch scratch;
  Model model = SmallDecoder::Make(CpuFloat());
  WriteFile(
      "proto",
      "<Frontend> </Frontend>\n<AffineTransform> <OutputDim> 1\n<Symbols> 1 speech </Symbols>");
  model.detector = std::make_shared<Model>(Model::Init("proto", 1));
  for (const bool binary : {false, true}) {
    model.Write("first", binary);
    Model::Read("first").Write("second", binary);
    CHECK(ReadFile("first") == ReadFile("second"));
    CHECK(Mentions(ReadFile("second"), {"<Detector>", "Ġab", "<AlignmentHeads>"}));
  }
  // The table is kept only in its packed form, and is still looked up.
  model.Write("int8", /*binary=*/true, Precision::kInt8);
  const Model small = Model::ReadForInference("int8", Device::Cpu());
  REQUIRE(small.CheckedDecoder().Embedding().IsOnlyPacked());
  const auto embed = [](const Model& from) {
    MatrixBuffer row;
    ComponentPass pass;
    from.CheckedDecoder().nnet.GetComponent(0).Propagate(CpuFloat().Make({{300}}), row, pass);
    return Plain(row);
  };
  CHECK(Distance(embed(small), embed(model)) < 0.02);
}

TEST_CASE("an edit that breaks a decoder is refused by name", "[model]") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>(
      {{"<Future> 0", "<Future> 1", "<Future> 0"},
       {"<End> 258", "<End> 999", "<End>"},
       {"<End>", "<Ends>", "Did you mean <End>"},
       {"<Type> attention", "<Type> transducer", "attention"},
       {"Ġab ", "", "316 tokens"},
       {"<AlignmentHeads> [ 1 ]", "<AlignmentHeads> [ 2 ]", "<AlignmentHeads>"},
       {"<LeastSeconds> 4", "<LeastSeconds> 5", "<Positions>"},
       {"<LeastSeconds> 4", "", "<LeastSeconds>"}}));
  const Scratch scratch;
  SmallDecoder::Make(CpuFloat()).Write("model", /*binary=*/false);
  WriteFile("model", boost::replace_first_copy(ReadFile("model"), from, to));
  CHECK_REFUSES(Model::Read("model").CheckedDecoder(), message);
}

TEST_CASE("relative attention has its exact derivative over several blocks of queries", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kDouble)));
  const Nnet nnet = setup.Init("<RelativeAttention> <InputDim> 12 <Heads> 2");
  const Plain in = RandomPlain(110, 12, 1);
  const Plain direction = RandomPlain(110, 12, 2);
  const Plain out_diff = RandomPlain(110, 4, 3);
  NnetPass pass(nnet, {.keep_for_backward = true});
  const auto loss_at = [&](double step) {
    const Plain moved(110, 12, [&](int r, int c) { return in(r, c) + step * direction(r, c); });
    return Dot(nnet.Forward(moved.View()), out_diff);
  };
  const MatrixBuffer input = setup.Make(in);
  pass.Forward(input, {});
  Gradients none;
  Framed in_diff(setup, 110, 12);
  pass.Backward(setup.Make(out_diff), none, in_diff);
  CHECK(std::abs(Dot(in_diff.Result(), direction) - (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6) <
        1e-6);
}

TEST_CASE("a chunk of relative attention is whole attention over the chunks that it sees",
          "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const std::string line = "<RelativeAttention> <InputDim> 12 <Heads> 2";
  const Plain in = RandomPlain(23, 12, 1);
  // Two whole chunks fit in that past.
  const Plain out = setup.Init(line + " <ChunkSize> 4 <Past> 11").Forward(in.View());
  const Nnet whole = setup.Init(line);
  for (int first = 0; first < in.rows; first += 4) {
    const int count = std::min(4, in.rows - first);
    const int past = std::min(first, 8);
    const Plain seen = whole.Forward(in.View().Rows(first - past, past + count));
    CHECK(Distance(out.Rows(first, count), seen.Rows(past, count)) < setup.Tolerance());
  }
  CHECK_REFUSES(setup.Init(line + " <Past> 3"), "with <ChunkSize>");
  CHECK_REFUSES(setup.Init(line + " <ChunkSize> -1"), "<ChunkSize>");
}

TEST_CASE("relative attention's kept distances serve longer and shorter utterances",
          "[nnet][cpu]") {
  const Nnet nnet = CpuFloat().Init("<RelativeAttention> <InputDim> 12 <Heads> 2");
  Nnet packed = nnet;
  packed.KeepOnlyForInference();
  NnetPass pass(packed);
  for (const int frames : {5, 21, 3, 22}) {
    const Plain in = RandomPlain(frames, 12, frames);
    CHECK(Plain(pass.Forward(in.View(), {})) == Plain(nnet.Forward(in.View())));
  }
}

}  // namespace
}  // namespace linnet::test
