#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithModel : Scratch {
  WithModel() {
    WriteFile("double.nnet", "<Rescale> 2 2 [ 2 2 ]");
    WriteFile("feats", "a [ 1 2 ]\nnone [ ]\nb [ 3 4\n5 6 ]\n");
  }
};

TEST_CASE_METHOD(WithModel, "exit statuses and messages follow Kaldi's conventions", "[app]") {
  CHECK(Shell("nnet-copy one-argument").status == 1);
  const Outcome help = Shell("nnet-train --help");
  CHECK(help.status == 0);
  CHECK(Mentions(help.err, {"Example: nnet-train", "--learn-rate"}));
  const Outcome failed = Shell("nnet-copy 'no such' out");
  CHECK(failed.status == 255);
  CHECK(failed.err ==
        "nnet-copy 'no such' out \nERROR (nnet-copy) cannot open 'no such': No such file or "
        "directory\n");
  CHECK(ShellOutput("nnet-copy --print-args=false double.nnet out 2>&1 | cut -d' ' -f1,3") ==
        "LOG Wrote\n");
  CHECK(Mentions(Shell("LINNET_CPU=mmx nnet-info double.nnet").err,
                 {"LINNET_CPU", "'mmx'", "baseline"}));
}

TEST_CASE_METHOD(WithModel, "nnet-forward keeps the order, and applies transform, log and priors",
                 "[app]") {
  CHECK(ShellOutput("nnet-forward --feature-transform=double.nnet double.nnet ark:feats ark,t:-") ==
        "a  [\n  4 8 ]\nnone  [ ]\nb  [\n  12 16 \n  20 24 ]\n");
  CHECK(ShellOutput("echo '[ 1 3 ]' >counts; echo 'u [ 0 0 ]' | nnet-forward --apply-log "
                    "--class-frame-counts=counts "
                    "<(echo '<Softmax> 2 2') ark:- ark,t:- | awk 'NR == 2 { printf \"%.4f %.4f\", "
                    "$1, $2 }'") == "0.6931 -0.4055");
  CHECK(Mentions(Shell("echo 'wide [ 1 2 3 ]' | nnet-forward double.nnet ark:- ark:-").err,
                 {"'wide'", "dimension 3", "takes 2"}));
  CHECK(Mentions(Shell("echo 'big [ 3e38 1 ]' | nnet-forward double.nnet ark:- ark:-").err,
                 {"'big'", "NaN or Inf"}));
}

TEST_CASE_METHOD(WithModel, "nnet-forward answers a pipe that waits for the answer", "[app]") {
  CHECK(ShellOutput("coproc nnet-forward double.nnet ark:- ark,t:-\n"
                    "for key in a b; do\n"
                    "  echo \"$key [ 1 2 ]\" >&${COPROC[1]}\n"
                    "  read -t 20 -u ${COPROC[0]} first; read -t 20 -u ${COPROC[0]} second; echo "
                    "$first $second\n"
                    "done") == "a [ 2 4 ]\nb [ 2 4 ]\n");
}

TEST_CASE_METHOD(WithModel, "nnet-forward can replace its input, and ends when its reader does",
                 "[app]") {
  CHECK(ShellOutput("nnet-forward double.nnet ark:feats ark,t:feats; head -n 2 feats") ==
        "a  [\n  2 4 ]\n");
  const Outcome closed =
      Shell("yes 'u [ 1 2 ]' | nnet-forward double.nnet ark:- ark,t:- | head -n 1");
  CHECK(closed.out == "u  [\n");
  CHECK(Mentions(closed.err, {"Broken pipe"}));
}

TEST_CASE_METHOD(WithModel, "a failed write leaves the old model whole", "[app]") {
  const Outcome outcome = Shell("(ulimit -f 0; nnet-copy double.nnet double.nnet 2>&1) | cat");
  CHECK(outcome.status == 255);
  CHECK(Mentions(outcome.out, {"cannot write 'double.nnet'"}));
  CHECK(ShellOutput("cat double.nnet*") == "<Rescale> 2 2 [ 2 2 ]");
}

TEST_CASE_METHOD(WithModel, "models are drawn, joined and cut with their blocks", "[app]") {
  WriteFile("first.proto",
            "<Frontend> <NumMelBins> 3 </Frontend>\n<LinearTransform> <OutputDim> 2\n<Dropout>\n");
  WriteFile("last.proto", "<Tanh> <InputDim> 2\n<Softmax>\n<Symbols> 2 no yes </Symbols>\n");
  const std::string info = ShellOutput(
      "nnet-concat 'nnet-initialize first.proto - |' double.nnet 'nnet-initialize last.proto - |' "
      "- |"
      "nnet-copy --dropout-rate=0.25 --remove-last-components=1 - /dev/stdout | nnet-info -");
  CHECK(Mentions(info, {"num-components 4\n", "<DropoutRate> 0.25", "component 4 : <Tanh>",
                        "<NumMelBins> 3", "no yes", "mean 2, stddev 0"}));
  CHECK(Mentions(Shell("nnet-copy --remove-last-components=2 double.nnet -").err,
                 {"remove 2", "has 1"}));
}

TEST_CASE_METHOD(WithModel, "nnet-score counts a missing hypothesis as deleted", "[app]") {
  WriteFile("ref",
            "\xef\xbb\xbf"
            "a one two\r\nb\tthree\r\nc four\r\n");
  WriteFile("hyp", "b three\na one too\n");
  const Outcome outcome = Shell("nnet-score --examples=1 ref ark:hyp");
  CHECK(outcome.out ==
        "a\n  ref: one two\n  hyp: one too\n%WER 50.00 [ 2 / 4, 0 ins, 1 del, 1 sub ]\n");
  CHECK(Mentions(outcome.err, {"WARNING", "'c'", "ref:3"}));
  CHECK(Mentions(Shell("echo x y | nnet-score ref -").err, {"no key in common"}));
}

TEST_CASE("nnet-bench prints a row for each workload, and skips training at int8", "[app]") {
  const Scratch scratch;
  CHECK(ShellOutput("nnet-bench gru-stream | awk '$3 > 0 { print $1, $2 }'") ==
        "gru-stream linnet-fp32\n");
  CHECK(Mentions(Shell("nnet-bench gru").err, {"'gru'", "gru-stream"}));
  CHECK(Mentions(Shell("nnet-bench --precision=tf32").err, {"--precision", "'tf32'", "fp32"}));
  if (Device::Cpu().Precisions().size() > 1)
    CHECK(ShellOutput("nnet-bench --precision=int8 dnn-train").empty());
}

}  // namespace
}  // namespace linnet::test
