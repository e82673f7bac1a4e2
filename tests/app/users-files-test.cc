// Text as Windows, editors and spreadsheets save it.
#include <boost/algorithm/string/replace.hpp>
#include <clocale>
#include <locale>

#include "linnet/base/text.h"
#include "linnet/decode/ngram-model.h"
#include "linnet/model/info.h"
#include "linnet/tensor/tensor.h"
#include "linnet/train/checkpoint.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

using boost::replace_all_copy;

/// Every text format that training and transcribing read, and commands that depend on them all.
struct WithEveryFormat : WithTones {
  WithEveryFormat() {
    WriteFile("data/wav.scp", "r1 wav/abab.wav\nr2 wav/baab.wav\n");
    WriteFile("data/segments", "u1 r1 0 0.24\nu2 r1 0.24 0.48\nu3 r2 0.12 -1\n");
    WriteFile("data/text", "u1 a b\nu2 ab\nu3 aa b\n");
    WriteFile("conf", "--epochs=1\n--learn-rate=0.02 # Higher than usual.\n--valid-fraction=0\n");
    WriteFile("words", "a\nab a b\nbaab\n");
    WriteFile("arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-0.5 a\n-0.25 ab\n\\end\\\n");
    WriteFile("model", "<Nnet>\n<AffineTransform> 2 2\n[ 1 2.5\n3 4 ]\n[ 0 1 ]\n</Nnet>\n");
    WriteFile("feats", "u [\n1 2.5\n3 4 ]\nv [ 5 6 ]\n");
  }

  static Outcome UseAll() {
    return Shell(
        "nnet-train --restart --config=conf proto data exp; cksum exp/final.nnet\n"
        "nnet-transcribe --format=ctm --words=words --lm=arpa --word-bonus=9 exp/final.nnet "
        "wav/ab.wav\n"
        "nnet-forward model ark:feats ark,t:-");
  }

  static constexpr std::array kFiles = {"data/wav.scp", "data/segments", "data/text",
                                        "conf",         "proto",         "words",
                                        "arpa",         "model",         "feats"};
};

TEST_CASE_METHOD(WithEveryFormat, "line ends, marks, tabs and stray spaces change nothing",
                 "[app]") {
  const Outcome clean = UseAll();
  REQUIRE(clean.status == 0);
  const auto [from, to] = GENERATE(table<std::string, std::string>(
      {{"\n", "\r\n"}, {"\n", "\r"}, {"\n", "\t\t\r\n"}, {"\n", " \n\n  "}, {" ", "\t"}}));
  for (const char* file : kFiles)
    WriteFile(file, std::string(kByteOrderMark) +
                        std::string(Trim(replace_all_copy(ReadFile(file), from, to))));
  const Outcome saved = UseAll();
  CAPTURE(to, saved.err);
  CHECK(saved.out == clean.out);
}

TEST_CASE_METHOD(WithEveryFormat, "UTF-16 is refused by name, in any file", "[app]") {
  for (const char* file : kFiles) {
    const std::string clean = ReadFile(file);
    std::string wide = "\xff\xfe";
    for (const char c : clean) wide += {c, '\0'};
    WriteFile(file, wide);
    const Outcome outcome = UseAll();
    CAPTURE(file, outcome.err);
    CHECK(Mentions(outcome.err, {file + std::string(":1: "), "expected UTF-8 text"}));
    WriteFile(file, clean);
  }
}

TEST_CASE_METHOD(WithEveryFormat, "a decimal comma is refused where it stands", "[app]") {
  for (const char* file : {"data/segments", "conf", "proto", "arpa", "model", "feats"}) {
    const std::string clean = ReadFile(file);
    WriteFile(file, replace_all_copy(clean, ".", ","));
    const Outcome outcome = UseAll();
    CAPTURE(file, outcome.err);
    CHECK(outcome.status == 255);
    CHECK(Mentions(outcome.err, {file + std::string(":"), "found '", "expected"}));
    WriteFile(file, clean);
  }
}

TEST_CASE_METHOD(WithEveryFormat, "a spreadsheet's commas and quotes are pointed out", "[app]") {
  const auto [file, saved, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{"data/text", "u1\t\"a, b\"\nu2\tab\nu3\tb\n", "data/text:1: the double quotes"},
       {"data/text", "u1,a b\nu2,ab\nu3,b\n", "starts with its key and a space"},
       {"data/segments", "u1;r1;0;0.24\n", "data/segments:1: found 1 fields, expected 4"},
       {"conf", "\"--epochs=1\"\n", "conf:1: found '\"--epochs=1\"', expected --name=value"}}));
  WriteFile(file, saved);
  const Outcome outcome = UseAll();
  CAPTURE(saved, outcome.err);
  CHECK(Mentions(outcome.err, {cause}));
}

TEST_CASE("numbers do not depend on the host program's locale", "[app]") {
  const Scratch scratch;
  const auto everything = [] {
    WriteFile("proto", "<AffineTransform> <InputDim> 1234 <OutputDim> 1 <LearnRateCoef> 0.5");
    Model::Init("proto", 1).Write("model", /*binary=*/false);
    Model model = Model::Read("model");
    WriteFile("arpa", "\\data\\\nngram 1=1\n\\1-grams:\n-0.5 a\n\\end\\\n");
    AdamW optimizer(model.nnet.Parameters(), 0);
    const std::string checkpoint =
        Checkpoint::Encode({}, {}, {.steps = 1234, .seconds = 1.5}, model.Parameters(), optimizer);
    std::ostringstream tensor;
    tensor << Tensor::Full({1}, 1234.5);
    return fmt::format("{}{}{} {} {} {}", ReadFile("model"), Info(model), checkpoint,
                       Checkpoint::Decode(checkpoint).progress.seconds,
                       NgramModel::Read("arpa").LogProb({}, 0), tensor.str());
  };
  const std::string plain = everything();

  ShellOutput("localedef -i de_DE -f ISO-8859-1 ./commas");
  setenv("LOCPATH", std::filesystem::current_path().c_str(), 1);
  std::locale::global(std::locale("commas"));
  const std::string point = std::localeconv()->decimal_point;
  const std::string german = everything();
  std::locale::global(std::locale::classic());
  unsetenv("LOCPATH");
  CHECK(point == ",");
  CHECK(german == plain);
}

}  // namespace
}  // namespace linnet::test
