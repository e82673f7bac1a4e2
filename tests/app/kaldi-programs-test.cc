// Kaldi's programs. They lack the faults of Kaldi's own that docs/from-kaldi.md lists.
#include <cmath>

#include "linnet/nnet/run/nnet-pass.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// Six utterances, u1 to u6, of six frames and two features, with targets 0 and 1.
struct WithData : Scratch {
  WithData() {
    std::string features;
    std::string targets;
    for (int n = 1; n <= 6; ++n) {
      const Plain values = RandomPlain(6, 2, n);
      features += fmt::format("u{} [", n);
      targets += fmt::format("u{}", n);
      for (int t = 0; t < 6; ++t) {
        features += fmt::format("\n{} {}", values(t, 0), values(t, 1));
        targets += fmt::format(" [ {} 1 ]", values(t, 0) > 0 ? 1 : 0);
      }
      features += " ]\n";
      targets += "\n";
    }
    WriteFile("feats", features);
    WriteFile("post", targets);
    WriteFile("dnn", std::string(kLinear) + "<Softmax> 2 2");
  }

  static constexpr const char* kLinear = "<AffineTransform> 2 2 [ 0.5 -0.2; 0.1 0.3 ] [ 0 0.1 ] ";

  static Outcome Train(const std::string& trainer_and_options, const std::string& model = "dnn",
                       const std::string& targets = "ark:post") {
    std::filesystem::remove("out");
    const Outcome outcome = Shell(
        fmt::format("nnet-train-{} ark:feats '{}' {} out", trainer_and_options, targets, model));
    UNSCOPED_INFO(outcome.err);
    return outcome;
  }

  static Plain ParameterOf(const std::string& file, int index = 0) {
    return Model::Read(file).nnet.Parameters().at(index).parameter->Value();
  }
};

TEST_CASE_METHOD(WithData, "one step follows Kaldi's update, and the log has its fields", "[app]") {
  WriteFile("feats", "a [ 1 2\n1 2 ]");
  WriteFile("post", "a [ 0 1 ] [ 1 0.3 0 0 1 0 0 1 ]");
  WriteFile("zero",
            "<AffineTransform> 2 2 <BiasLearnRateCoef> 0.5 [ 1 1; 1 1 ] [ 0 0 ] <Softmax> 2 2");
  const Outcome outcome =
      Train("frmshuff --minibatch-size=2 --learn-rate=0.1 --l2-penalty=0.5", "zero");
  // The gradient is a sum, and the penalty is for each frame: W = 0.9 - 0.1 * 2 * (y - t) x.
  CHECK(Distance(ParameterOf("out"), {{1.0, 1.1}, {0.8, 0.7}}) < 1e-6);
  CHECK(Distance(ParameterOf("out", 1), {{0.05, -0.05}}) < 1e-6);
  CHECK(Mentions(outcome.err, {"Done 1 files, 0 with no tgt_mats, 0 with other errors. [TRAINING",
                               "FRAME_ACCURACY >> 100% <<"}));
  WriteFile("log", outcome.err);
  CHECK(ShellOutput("grep AvgLoss: log | tail -n 1 | cut -d' ' -f4,5") == "0.693147 (Xent),\n");
}

TEST_CASE_METHOD(WithData, "layers below and inside others learn, at the given rate", "[app]") {
  const std::string middle =
      GENERATE("<Copy> 2 2 [ 2 1 ]", "<Rbm> 2 2 gauss bern [ 1 0; 0 1 ] [ 0 0 ] [ 0 0 ]",
               "<HiddenSoftmax> 2 2 <KlHmm> 2 2 [ 3 1; 1 3 ]",
               "<FramePoolingComponent> 2 2 <FeatureDim> 1 <Normalize> T <FrameOffset> [ 0 1 ] "
               "<FrameWeight> [ 2 3 ] [ 1 ]");
  WriteFile("model", kLinear + middle + " <Softmax> 2 2");
  REQUIRE(Train("perutt --learn-rate=0.1", "model").status == 0);
  CHECK(Distance(ParameterOf("out"), ParameterOf("model")) > 0.01);
  if (middle.starts_with("<Frame"))
    CHECK(std::abs(Dot(ParameterOf("out", 2), {{1, 1}}) - 1) < 1e-6);

  WriteFile("model", fmt::format("<SentenceAveragingComponent> 4 2 <Nnet> {} </Nnet> "
                                 "<LinearTransform> 2 4 [ 1 0 0 0; 0 1 0 0 ] <Softmax> 2 2",
                                 kLinear));
  REQUIRE(Train("perutt --learn-rate=0", "model").status == 0);
  CHECK(ParameterOf("out") == ParameterOf("model"));
  REQUIRE(Train("perutt --learn-rate=0.1", "model").status == 0);
  CHECK(ParameterOf("out") != ParameterOf("model"));
}

TEST_CASE_METHOD(WithData, "nested layers behave as they do alone, and a branch can be taken out",
                 "[app]") {
  ShellOutput(R"(
    printf '<LstmProjected> <InputDim> 2 <CellDim> 3 <ParamRange> 1\n<Dropout>\n<Softmax>' | nnet-initialize - alone
    echo '<ParallelComponent> <InputDim> 2 <NestedNnet> alone </NestedNnet>' | nnet-initialize - nested
    nnet-copy --from-parallel-component=1 nested - | cmp - alone
    nnet-copy --from-parallel-component=1:1 nested - | cmp - alone
    nnet-copy --dropout-rate=0 alone plain)");
  const auto results = [](const std::string& model) {
    return ShellOutput(
        fmt::format("nnet-forward {0} ark:feats ark,t:-; nnet-train-multistream --cross-validate "
                    "--num-streams=2 "
                    "--batch-size=4 ark:feats ark:post {0} 2>&1 | grep -o 'AvgLoss.*'",
                    model));
  };
  CHECK(results("nested") == results("plain"));
  CHECK(Mentions(Shell("nnet-copy --from-parallel-component=2 nested -").err,
                 {"branch 2", "1 to 1"}));
}

TEST_CASE_METHOD(WithData, "<RecurrentComponent> applies its <GradClip>, which is off by default",
                 "[app]") {
  ShellOutput("head -n 7 feats >one; mv one feats");
  const auto greatest_change = [](const std::string& option) {
    WriteFile("model", "<RecurrentComponent> 2 2 " + option +
                           " [ 0 0; 0 0 ] [ 0 0; 0 0 ] [ 0 0 ] <Softmax> 2 2");
    Train("perutt --learn-rate=1", "model");
    return std::ranges::max(ParameterOf("out").values);
  };
  CHECK(greatest_change("<GradClip> 0.125") == 0.125);
  CHECK(greatest_change("") > 0.5);
}

TEST_CASE_METHOD(WithData, "the squared error is a weighted mean", "[app]") {
  WriteFile("feats", "a [ 1 0\n3 0 ]");
  WriteFile("post", "a [ ] [ ]");
  WriteFile("weights", "a [ 0.5 0.25 ]");
  WriteFile("same", "<Rescale> 2 2 [ 1 1 ]");
  CHECK(Mentions(Train("perutt --objective-function=mse --frame-weights=ark:weights", "same").err,
                 {"AvgLoss: 1.83333 (Mse)", "frames 0.75"}));
}

TEST_CASE_METHOD(WithData, "a block without a target learns nothing, at any frame weight",
                 "[app]") {
  WriteFile("blocks",
            "<LinearTransform> 4 2 [ 1 2; 3 4; 0.5 0.25; -1 1 ] <BlockSoftmax> 4 4 [ 2 2 ]");
  WriteFile("weights", "u1 0.5\nu2 0.5\nu3 0.5\nu4 0.5\nu5 0.5\nu6 0.5\n");
  Train("frmshuff --minibatch-size=4 --learn-rate=0.1 --utt-weights=ark:weights", "blocks");
  CHECK(Distance(ParameterOf("out").Rows(0, 2), ParameterOf("blocks").Rows(0, 2)) > 0.01);
  CHECK(Distance(ParameterOf("out").Rows(2, 2), ParameterOf("blocks").Rows(2, 2)) < 1e-6);
}

TEST_CASE_METHOD(WithData, "the shuffle follows the seed and the input model", "[app]") {
  const auto trained = [](int seed, const std::string& model) {
    Train(fmt::format("frmshuff --minibatch-size=2 --learn-rate=0.3 --randomizer-seed={}", seed),
          model);
    return ParameterOf("out");
  };
  CHECK(trained(5, "dnn") == trained(5, "dnn"));
  CHECK(Distance(trained(5, "dnn"), trained(6, "dnn")) > 1e-3);
  // A change too small to matter by itself, in any part of the model, gives another shuffle.
  ShellOutput("sed 's/0.3 ]/0.3000001 ]/' dnn >next");
  CHECK(Distance(trained(5, "dnn"), trained(5, "next")) > 1e-3);
}

TEST_CASE_METHOD(WithData, "each utterance is used or counted", "[app]") {
  ShellOutput("for n in 1 3 4 5 6; do echo \"u$n [ 1 1 1 1 1 1 ]\"; done >weights");
  CHECK(Mentions(Train("perutt --frame-weights=ark:weights").err,
                 {"Done 5 files, 0 with no tgt_mats, 1 with other errors"}));
  CHECK(Mentions(
      Train("multistream --num-streams=1", "dnn", "ark:sed \"s/^u2.*/u2 [ 0 1 ]/\" post |").err,
      {"Done 5 files, 0 with no tgt_mats, 1 with other errors"}));
  CHECK(Mentions(Train("multistream-perutt --num-streams=5").err, {"Done 6 files, 0 with"}));
}

TEST_CASE_METHOD(WithData, "alignments train as their posteriors do", "[app]") {
  const std::string trainer =
      GENERATE("frmshuff --minibatch-size=4", "perutt", "multistream", "multistream-perutt");
  ShellOutput("sed -E 's/\\[ (.) 1 \\]/\\1/g' post >ali; ! grep -F [ ali");
  REQUIRE(Train(trainer).status == 0);
  const std::string expected = ReadFile("out");
  REQUIRE(Train(trainer, "dnn", "ark:ali").status == 0);
  CHECK(ReadFile("out") == expected);
}

TEST_CASE_METHOD(WithData, "odd sizes end in a result or a message", "[app]") {
  CHECK(Mentions(Train("frmshuff --minibatch-size=4 --length-tolerance=0").err, {"Done 6 files"}));
  CHECK(Mentions(Train("frmshuff").err, {"ERROR", "lower --minibatch-size"}));
  CHECK(Mentions(Train("multistream --num-streams=7").err, {"ERROR", "lower --num-streams"}));
  CHECK(Train("frmshuff --minibatch-size=16 --randomizer-size=2").status == 0);
  CHECK(Train("frmshuff --minibatch-size=6 --randomizer-size=2", "dnn", "ark:head -n 1 post |")
            .status == 0);
}

TEST_CASE_METHOD(WithData, "old files are read, and bad ones end in status 255", "[app]") {
  CHECK(Mentions(ShellOutput("echo '<Dropout> 2 2 <Tanh> 2 2' | nnet-info -"),
                 {"num-components 2", "<DropoutRate> 0.5"}));
  const auto refusal = [](const Outcome& outcome) {
    return outcome.status == 255 && !std::filesystem::exists("out") ? outcome.err : "not refused";
  };
  CHECK(Mentions(refusal(Shell("echo '<AffineTransform> 2 2 [ 1 2 3 ] [ 1 2 ]' | nnet-copy - out")),
                 {"1 x 3", "2 x 2"}));
  CHECK(Mentions(refusal(Shell("echo '<RecurrentComponent> 2 2 [ 1 2 ]' | nnet-copy - out")),
                 {"1 x 2", "2 x 2"}));
  CHECK(Mentions(refusal(Shell("nnet-concat dnn 'no-such-program |' out")),
                 {"no-such-program", "status 127"}));
  CHECK(Mentions(refusal(Train("perutt", "dnn", "ark:sed \"s/^u3 . ./u3 [ -1/\" post |")),
                 {"'u3'", "target -1", "0 to 1"}));
  CHECK(
      Mentions(refusal(Train("perutt", "dnn", "ark:head -n 2 post; exit 9 |")), {"exit status 9"}));
  CHECK(Mentions(refusal(Train("perutt", "dnn", "ark:head -c 58 post |")), {"'u2'", "ends early"}));
  CHECK(Mentions(refusal(Train("perutt", "dnn", "ark:echo u1 0 1 7 0 0 1 |")),
                 {"target 7", "--transition-model"}));
  CHECK(Mentions(
      refusal(Shell("sed -i '3s/.*/inf 1/' feats; nnet-train-perutt ark:feats ark:post dnn out")),
      {"feats", "'u1'", "Inf"}));
}

TEST_CASE_METHOD(WithData, "Kaldi's traps get a warning that names the way out", "[app]") {
  WriteFile("model",
            "<ParallelComponent> 2 2 <NestedNnetCount> 1 <NestedNnet> 1 <Nnet> "
            "<SimpleSentenceAveragingComponent> 2 2 </Nnet> "
            "</ParallelComponent> " +
                ReadFile("dnn"));
  CHECK(Mentions(Train("frmshuff --minibatch-size=4", "model").err,
                 {"WARNING", "<SimpleSentenceAveragingComponent>", "nnet-train-perutt"}));
  CHECK_FALSE(Mentions(Train("frmshuff --use-gpu=no --minibatch-size=4").err, {"WARNING"}));
  CHECK(Mentions(Train("perutt", "dnn", "ark:head -n 4 post |").err,
                 {"2 of the 6 utterances", "keys"}));
  CHECK(
      Mentions(Train("perutt --max-frames=5").err, {"ERROR", "6 of the 6", "raise --max-frames"}));
  WriteFile("model", std::string(kLinear) + kLinear);
  CHECK(Mentions(Train("perutt --objective-function=mse --learn-rate=1e6", "model").err,
                 {"ERROR", "in batch", "lower --learn-rate"}));
  CHECK_FALSE(std::filesystem::exists("out"));
}

TEST_CASE_METHOD(WithData, "an FSMN is fine-tuned and keeps its layout", "[app]") {
  WriteFile("fsmn",
            "<Nnet>\n<Fsmn> 2 2\n<LearnRateCoef> 1 <LOrder> 2 <ROrder> 0 <LStride> 1 <RStride> 1 "
            "<MaxNorm> 0\n[ 0 0\n 1 1 ]\n<Softmax> 2 2\n</Nnet>");
  const auto loss = [](const std::string& model) {
    return std::stod(ShellOutput("nnet-train-perutt --cross-validate ark:feats ark:post " + model +
                                 " 2>&1 | awk '/AvgLoss:/ { print $4 }'"));
  };
  Train("multistream-perutt --num-streams=2 --learn-rate=0.5 --binary=false", "fsmn");
  CHECK(loss("out") < loss("fsmn") / 2);
  CHECK(Mentions(ReadFile("out"), {"<ROrder> 0 <LStride> 1 <RStride> 1 <MaxNorm> 0"}));
}

TEST_CASE_METHOD(WithData, "an RBM learns to reconstruct, and converts to the same layers",
                 "[app]") {
  const auto loss_after = [](int iterations) {
    return std::stod(ShellOutput(
        fmt::format("sed -E 's/^(\\S+) \\S+( ])?$/\\1 \\1\\2/; s/^(u.) u./\\1 [/' feats >twins\n"
                    "echo '<Rbm> <InputDim> 2 <OutputDim> 40 <VisibleType> Gaussian <HiddenType> "
                    "bern <VisibleBiasMean> 3' | nnet-initialize - init\n"
                    "rbm-train-cd1-frmshuff --minibatch-size=6 --learn-rate=0.02 --num-iters={} "
                    "init ark:twins rbm 2>&1 | awk '/AvgLoss:/ {{ print $4 }}'",
                    iterations)));
  };
  const double early = loss_after(1);
  CHECK(loss_after(30) < early / 3);
  CHECK(ShellOutput("nnet-forward 'rbm-convert-to-nnet rbm - |' ark:feats ark:-") ==
        ShellOutput("nnet-forward rbm ark:feats ark:-"));
  CHECK(Mentions(Shell("rbm-convert-to-nnet dnn -").err, {"expected one <Rbm>"}));
}

TEST_CASE_METHOD(WithData, "the small converters give their worked results", "[app]") {
  CHECK(Words(ShellOutput("echo '[ 4 2; 16 0 ]' | cmvn-to-nnet - -")) ==
        "<Nnet> <AddShift> 1 1 <LearnRateCoef> 0 [ -2 ] <!EndOfComponent> <Rescale> 1 1 "
        "<LearnRateCoef> 0 [ 0.5 ] <!EndOfComponent> </Nnet>");
  CHECK(Mentions(Words(ShellOutput("echo '[ 1 2 ]' | transf-to-nnet - -")),
                 {"<LinearTransform> 1 2 <LearnRateCoef> 1 [ 1 2 ]"}));
  CHECK(Mentions(
      ShellOutput(
          "nnet-set-learnrate --binary=false --components=1 --coef=0.5 --bias-coef=4 dnn -"),
      {"<LearnRateCoef> 0.5 <BiasLearnRateCoef> 2"}));
  CHECK(ShellOutput("echo 'a [ 0 5 ]' | feat-to-post ark:- ark,t:-") == "a [ 0 0 1 5 ] \n");
  CHECK(ShellOutput("paste-post 'ark:echo a 1; echo b 1 |' 3:2 'ark:echo a [ 2 1 ] [ 0 1 ]; echo b "
                    "[ ] |' 'ark:echo a [ 1 0.5 ] |' ark,t:-") == "a [ 2 1 4 0.5 ] \n");
  CHECK(Shell("feat-to-post ark:/dev/null ark:-").status == 1);
}

}  // namespace
}  // namespace linnet::test
