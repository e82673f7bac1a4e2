#include <cmath>

#include "linnet/nnet/run/nnet-pass.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Model Stored(const std::string& text) {
  WriteFile("in", text);
  return Model::Read("in");
}

/// The model's text on one line, after a trip through the binary form.
std::string Copied(const Model& model) {
  model.Write("binary", /*binary=*/true);
  Model::Read("binary").Write("text", /*binary=*/false);
  return Words(ReadFile("text"));
}

Plain Output(const std::string& text, const Plain& in) {
  return Stored(text).nnet.Forward(in.View());
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

TEST_CASE("an FSMN adds filtered frames, with zeros outside the utterance", "[nnet]") {
  const Scratch scratch;
  const Plain in = {{1}, {2}, {3}, {4}};
  CHECK(Output("<Fsmn> 1 1 <LOrder> 2 <ROrder> 1 <LStride> 2 <RStride> 3 [ 1\n 10 ] [ 100 ]", in) ==
        Plain{{402}, {4}, {16}, {28}});
  CHECK(Output("<UniFsmn> 1 1 <LOrder> 2 [ 0; 10 ]", in) == Plain{{1}, {12}, {23}, {34}});
  // The hidden layer gives 0, 0, 1, 2, and the projection three times that.
  CHECK(Output("<UniDeepFsmn> 1 1 <HidSize> 1 <LOrder> 2 [ 1; 10 ] [ 3 ] [ 1 ] [ -2 ]", in) ==
        Plain{{1}, {2}, {9}, {46}});
  CHECK(Output("<DeepFsmn> 1 1 <HidSize> 1 [ 0 ] [ 10 ] [ 3 ] [ 1 ] [ -2 ]", in) ==
        Plain{{1}, {32}, {66}, {10}});
}

TEST_CASE("a dialect's model is copied in its own layout", "[nnet]") {
  const Scratch scratch;
  const std::string lstm = "[ 1 2 3 4 ] [ 5 6 7 8 ] [ 1 2 3 4 ] [ 5 ] [ 6 ] [ 7 ]";
  const std::string stored_lstm = "[ 1;2;3;4 ] [ 5;6;7;8 ] [ 1 2 3 4 ] [ 5 ] [ 6 ] [ 7 ]";
  const auto check = [](const std::string& text, const std::string& copy) {
    CHECK(Copied(Stored(text)) == "<Nnet> " + copy + " </Nnet>");
  };
  for (const std::string text :
       {"<Fsmn> 1 1 <LearnRateCoef> 1 <LOrder> 1 <ROrder> 0 <LStride> 1 <RStride> 1 <MaxNorm> 0 [ "
        "2 ] <!EndOfComponent>",
        "<Fsmn> 1 1 <LearnRateCoef> 1 <LOrder> 1 <ROrder> 0 <LStride> 1 <RStride> 1 [ 2 ] [ ] "
        "<!EndOfComponent>",
        "<ReLU> 1 1 <!EndOfComponent> <RectifiedLinear> 1 1 <!EndOfComponent>",
        "<AffineTransform> <InputDim> 2 <OutputDim> 1 <LearnRateCoef> 1 <MaxGrad> 50 [ 1 2 ] [ 3 ] "
        "<Softmax> <InputDim> 1 <OutputDim> 1"}) {
    check(text, text);
  }
  check("<AffineTransform> <InputDim> 1 <OutputDim> 1 <AffineAccus> [ 8 ] [ 9 ] [ 1 ] [ 2 ]",
        "<AffineTransform> <InputDim> 1 <OutputDim> 1 <LearnRateCoef> 1 <MaxGrad> 0 [ 1 ] [ 2 ]");
  check("<Lstm> <InputDim> 1 <CellDim> 1 <LstmAccus> " + stored_lstm + stored_lstm,
        "<Lstm> <InputDim> 1 <CellDim> 1 <LearnRateCoef> 1 <MaxGrad> 0 " + lstm);
  const std::string head =
      "<BiLstmParallel> <InputDim> 1 <CellDim> 2 <LearnRateCoef> 1 <MaxGrad> 5 "
      "<ForwardDropoutFactor> 0.2 "
      "<ForwardTimeStepDropout> T <ForwardSequenceDropout> F <RecurrentTimeStepDropout> F "
      "<RecurrentSequenceDropout> T <RNNDrop> F "
      "<NoMemLossDropout> T <RecurrentDropoutFactor> 0.1 <TwiddleForward> F ";
  check(head + stored_lstm + stored_lstm, head + lstm + " " + lstm);
}

TEST_CASE("EESEN's LSTM is Kaldi's with an identity projection", "[nnet]") {
  const Scratch scratch;
  const std::string tensors =
      " [ .1;.2;-.3;.4 ] [ .5;-.6;.7;.8 ] [ .1 .2 .3 .4 ] [ .5 ] [ -.6 ] [ .7 ] ";
  const Plain in = RandomPlain(5, 1, 1, 3);
  CHECK(Output("<BiLstm> <InputDim> 1 <CellDim> 2" + tensors + tensors, in) ==
        Output("<BLstmProjectedStreams> 2 1 <CellDim> 1 <NumStream> 4 <ClipGradient> 5" + tensors +
                   "[ 1 ]" + tensors + "[ 1 ]",
               in));
}

TEST_CASE("the two <GruStreams> order and use their gates differently", "[nnet]") {
  const Scratch scratch;
  const bool nnet0 = GENERATE(false, true);
  const Plain in = {{1}, {-2}, {0.5}};
  double h = 0;
  const Plain want(3, 1, [&](int t, int) {
    const double first = Sigmoid(in(t, 0) + 0.4 * h + 0.1);
    const double second = Sigmoid(-in(t, 0) + 0.7 * h + 0.2);
    const double m = std::tanh(0.5 * in(t, 0) + 2 * (nnet0 ? first : second) * h + 0.3);
    return h = nnet0 ? second * h + (1 - second) * m : (1 - first) * h + first * m;
  });
  const std::string text = fmt::format(
      "<GruStreams> 1 1 {}<ClipGradient> 5 [ 1; -1; 0.5 ] [ 0.4; 0.7 ] [ 2 ] [ 0.1 0.2 0.3 ]",
      nnet0 ? "<CellDim> 1 " : "");
  CHECK(Distance(Output(text, in), want) < 1e-6);
  CHECK(Mentions(Copied(Stored(text)), {"<CellDim>"}) == nnet0);
}

TEST_CASE("dialects' prototypes start as their projects' do", "[nnet]") {
  const Scratch scratch;
  const auto drawn = [](const std::string& prototype) {
    return Copied({CpuFloat().Init(prototype)});
  };
  CHECK(drawn("<Nnet>\n<Lstm> <InputDim> 1 <CellDim> 1 <ParamRange> 0 <FgateBias> "
              "3\n<AffineTransform> <InputDim> 1 <OutputDim> 1 <ParamRange> 0\n</Nnet>") ==
        "<Nnet> <Lstm> <InputDim> 1 <CellDim> 1 <LearnRateCoef> 1 <MaxGrad> 0 [ 0 0 0 0 ] [ 0 0 0 "
        "0 ] [ 0 0 3 0 ] [ 0 ] [ 0 ] [ 0 ] "
        "<AffineTransform> <InputDim> 1 <OutputDim> 1 <LearnRateCoef> 1 <MaxGrad> 0 [ 0 ] [ 0 ] "
        "</Nnet>");
  CHECK(Mentions(drawn("<Lstm> <InputDim> 1 <OutputDim> 1 <CellDim> 2"), {"<WeightHr>"}));
  CHECK(Mentions(
      drawn("<LstmProjectedStreams> <InputDim> 1 <CellDim> 1 <ParamScale> 0 <ClipGradient> 7"),
      {"<GradClip> 7 [ 0 0 0 0 ]"}));
  CHECK(Mentions(drawn("<Dropout> <InputDim> 1 <DropoutRetention> 0.75"), {"<DropoutRate> 0.25"}));

  Nnet xavier = CpuFloat().Init("<AffineTransform> <InputDim> 100 <OutputDim> 50 <Xavier> 1");
  const auto [least, most] =
      std::ranges::minmax(Plain(xavier.Parameters()[0].parameter->Value()).values);
  CHECK(Distance({{least, most}}, {{-0.1, 0.1}}) < 1e-3);
  CHECK(Plain(xavier.Parameters()[1].parameter->Value()) == Plain(1, 50));
}

TEST_CASE("a file that may be either is told to be a model or a prototype", "[nnet]") {
  const auto is_prototype = [](const std::string& text) {
    Input input(text, "");
    return ModelFile(input, ModelFile::Kind::kEither, [] { return 8000.0F; }).prototype.has_value();
  };
  CHECK_FALSE(is_prototype("# note\n<Nnet> # another\n<Tanh> 2 2 </Nnet>"));
  CHECK_FALSE(
      is_prototype("<Nnet> <AffineTransform> <InputDim> 1 <OutputDim> 1 [ 1 ] [ 1 ] </Nnet>"));
  CHECK(is_prototype("<Nnet>\n<AffineTransform> <InputDim> 1 <OutputDim> 1 # [\n</Nnet>"));
  CHECK(is_prototype("<Splice> <InputDim> 1 <ReadVector> [ 0 ]"));
  CHECK(is_prototype("<Symbols> 1 a </Symbols>\n<Tanh>"));
}

TEST_CASE("other dialects are refused by name", "[nnet]") {
  const Scratch scratch;
  CHECK_REFUSES(Stored("<Nnet>\n<BatchNormalization> 2 2"), "in:2:", "<BatchNormalization>",
                "ASLP");
  CHECK_REFUSES(Stored("<Sigmoid> 2 2 <Name> first 0 [ -1 ] [ 0 ]"), "<Name>", "ASLP");
  CHECK_REFUSES(Stored("<timeshift> 2 2 <Shift> 5"), "kaldi-lstm");
  CHECK_REFUSES(Stored("<MaxPooling2DComponent> 2 2"), "Kaldi before 2019");
  CHECK_REFUSES(Stored("<biasedlinearity> 2 2"), "<AffineTransform>");
  CHECK_REFUSES(Stored("<BLstmProjectedStreams> 2 1 <CellDim> 1 [ 1;1;1;1 ] [ 1 1;1 1;1 1;1 1 ]"),
                "2015", "adds its two directions");
  CHECK_REFUSES(Stored(std::string("\0B<Splice> \4\1\0\0\0\4\1\0\0\0DV \4\1\0\0\0", 29)),
                "Kaldi before 2015");
}

}  // namespace
}  // namespace linnet::test
