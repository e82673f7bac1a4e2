// The layouts of corpora, and what nnet-train does with a run's folder.
#include "linnet/base/text.h"
#include "linnet/data/data-listing.h"
#include "linnet/train/sound-augment.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

void WriteAudio(const std::string& files) {
  for (const std::string& file : Split(files)) WriteFile(file, WavBytes(Say("ab"), kRate));
}

/// Each key and its target.
std::string Listed(const std::string& source, const ListingOptions& options = {.split = "train"}) {
  DataProblems problems;
  const DataListing listing(source, options, problems);
  problems.Report(/*warns=*/false);
  std::string text;
  for (const KeyedLine& line : listing.labels) text += line.key + "=" + line.rest + ";";
  for (const auto& [key, track] : listing.tracks) {
    for (const Span& span : track)
      text += fmt::format("{}={}-{}:{};", key, span.start, span.end, span.label);
  }
  return text;
}

TEST_CASE_METHOD(Scratch, "each layout gives its targets, and keeps its splits apart", "[app]") {
  WriteAudio("libri/train-clean/1/2/1-2-0.flac libri/dev-clean/3/4/3-4-0.flac");
  WriteFile("libri/train-clean/1/2/1-2.trans.txt", "1-2-0 A B\n");
  WriteFile("libri/dev-clean/3/4/3-4.trans.txt", "3-4-0 B\n");
  CHECK(Listed("libri") == "1-2-0=A B;");
  CHECK(Listed("libri", {.split = "valid"}) == "3-4-0=B;");

  WriteAudio("cv/clips/1.mp3 cv/clips/2.mp3");
  WriteFile("cv/train.tsv", "client_id\tpath\tsentence\nx\t1.mp3\t\"It’s,\u00a0ÉTÉ!\n");
  WriteFile("cv/test.tsv", "client_id\tpath\tsentence\ny\t2.mp3\tno\n");
  CHECK(Listed("cv", {.split = "train", .text = {"lower", true}}) == "clips/1=it's été;");
  CHECK(Listed("cv", {.split = "auto"}) == "clips/2=no;");

  WriteAudio("hf/train/1.wav hf/test/1.wav");
  WriteFile("hf/train/metadata.csv", "file_name;text\r\n1.wav;\"a; \"\"b\"\"\r\nc\"\r\n;\r\n");
  WriteFile("hf/test/metadata.jsonl", R"({"file_name": "1.wav", "sentence": "x"})");
  CHECK(Listed("hf") == "train/1=a; \"b\" c;");

  WriteFile("m.jsonl",
            R"({"audio_filepath": "cv/clips/1.mp3", "offset": 0.1, "duration": 0.1, "text": "b"})");
  CHECK(Listed("m.jsonl") == "cv/clips/1-00000100=b;");

  WriteAudio("sc/yes/1.wav sc/yes/2.wav sc/no/1.wav sc/_background_noise_/hum.wav");
  WriteFile("sc/testing_list.txt", "yes/2.wav\n");
  CHECK(Listed("sc") == "no/1=no;yes/1=yes;");
  WriteAudio("split/train/yes/1.wav split/test/yes/1.wav");
  CHECK(Listed("split") == "train/yes/1=yes;");

  WriteAudio("tracks/1.wav rttm/1.wav digits/1.wav");
  WriteFile("tracks/1.txt", "0,05\t0,2\tdog bark\n\\\t100\t200\n");
  WriteFile("rttm/all.rttm", "SPEAKER 1 1 0.5 0.25 <NA> <NA> ann <NA> <NA>\n");
  WriteFile("digits/1.txt", "1 2 3\n");
  CHECK(Listed("tracks") == "1=0.05-0.2:dog_bark;");
  CHECK(Listed("rttm", {.single_class = "speech"}) == "1=0.5-0.75:speech;");
  CHECK(Listed("digits") == "1=1 2 3;");
}

TEST_CASE_METHOD(Scratch, "a layout that is unclear is refused with what was found", "[app]") {
  WriteAudio("d/ann/one.wav d/bob/two.wav");
  WriteFile("d/prompts.txt", "one hello\ntwo there\n");
  CHECK_REFUSES(Listed("d"), "prompts.txt", "--targets=labels");
  WriteFile("d/ann/one.txt", "start,end\n0.5,1.5,dog\n");
  CHECK_REFUSES(Listed("d"), "one.txt:1", "with tabs between");
  WriteFile("m.csv", "file_name,text\necho hi |,a\n");
  CHECK_REFUSES(Listed("m.csv"), "m.csv:2", "no file");
  WriteFile("m.csv", "file_name,text\nd/ann/one.wav,a, b\n");
  CHECK_REFUSES(Listed("m.csv"), "m.csv:2", "needs quotes");
  WriteFile("proto", "<AffineTransform> <OutputDim> auto");
  WriteAudio("e/wav/1.wav e/wav/2.wav");
  CHECK(Mentions(Shell("nnet-train proto e exp").err, {"only the class 'wav'"}));
}

TEST_CASE_METHOD(Scratch, "links neither loop nor double the data", "[app]") {
  WriteAudio("d/no/1.wav d/yes/1.wav");
  ShellOutput("ln -s .. d/yes/up; ln -s yes d/again; ln -s 1.wav d/no/0.wav");
  CHECK(Listed("d") == "no/1=no;yes/1=yes;");
}

TEST_CASE_METHOD(WithTones, "no model is replaced unasked, or left as if it were this run's",
                 "[app]") {
  ShellOutput("nnet-train --epochs=1 proto data exp; rm exp/checkpoint");
  const std::string first = ReadFile("exp/final.nnet");
  CHECK(Mentions(Shell("nnet-train --epochs=2 proto data exp").err,
                 {"no checkpoint accounts", "--restart"}));
  ShellOutput("nnet-train --epochs=1 --restart exp/final.nnet data exp");
  CHECK(ReadFile("exp/final.1.nnet") == first);
  CHECK(Shell("nnet-train --restart proto missing exp").status == 255);
  CHECK_FALSE(std::filesystem::exists("exp/final.nnet"));
  CHECK(Mentions(Shell("PMI_SIZE=2 nnet-train proto data other").err, {"mpirun"}));
}

TEST_CASE_METHOD(WithTones, "any stage of a pipe fails the run, unless its reader had enough",
                 "[app]") {
  const auto status_of = [](const std::string& pipe) {
    return Shell("wav-to-feats --sample-frequency=8000 'scp:" + pipe + " |' ark:/dev/null").status;
  };
  CHECK(status_of("{ cat data/wav.scp; exit 3; } | cat") == 255);
  CHECK(status_of("(false | cat data/wav.scp)") == 255);
  CHECK(status_of("false | cat && cat data/wav.scp") == 255);
  CHECK(status_of("yes a wav/a.wav | head -n 2") == 0);
  CHECK(status_of("yes | head -n 0 && cat data/wav.scp") == 0);
  CHECK(status_of("yes a wav/a.wav | wav-to-feats --sample-frequency=8000 scp:- ark,t:- | head -n "
                  "0; cat data/wav.scp") == 0);
}

TEST_CASE_METHOD(WithTones, "noise comes at its ratio, and a room convolves", "[train]") {
  UtteranceStore store(".");
  const FrontendOptions frontend{.sample_frequency = kRate};
  const std::vector<float> clean(40000, 100);
  Random random(1);
  WriteFile("noise/1.wav", WavBytes({7, -7, 7}, kRate));
  SoundAugmenter noisy({.noise = "noise", .noise_share = 1, .min_snr = 20, .max_snr = 20}, frontend,
                       store);
  CHECK(std::abs(std::abs(noisy.Vary(clean, 40000, random)[123] - 100) - 10) < 1e-3);

  WriteFile("rooms/1.wav", WavBytes({0, 1, 4000, 0, 0, -3000}, kRate));
  std::vector<float> clicks(40000);
  for (const int place : {5, 4095, 32767}) clicks[place] = 5;
  const auto echoed = SoundAugmenter({.rooms = "rooms", .rooms_share = 1}, frontend, store)
                          .Vary(clicks, 40000, random);
  for (const int place : {5, 4095, 32767})
    CHECK(Distance({{echoed[place], echoed[place + 1], echoed[place + 3]}}, {{4, 0, -3}}) < 1e-4);
}

TEST_CASE_METHOD(WithTones, "a frozen start that is computed once trains the same model", "[app]") {
  WriteFile("proto",
            "<Convolution> <OutputDim> 8 <KernelSize> 3 <Stride> 2\n<Tanh>\n<Convolution> "
            "<KernelSize> 2 <PadLeft> 1\n<AffineTransform> <OutputDim> auto");
  const std::string train = "nnet-train --epochs=2 --freq-masks=0 --freeze=1-4 ";
  CHECK(Mentions(Shell(train + "--time-stretch=0 proto data once").err, {"1 to 4 are frozen"}));
  // A stretch too small to change any length still counts as augmentation.
  CHECK_FALSE(
      Mentions(Shell(train + "--time-stretch=1e-9 proto data each").err, {"computed once"}));
  const Plain in = RandomPlain(9, 40, 1);
  CHECK(Distance(Model::Read("once/final.nnet").nnet.Forward(in.View()),
                 Model::Read("each/final.nnet").nnet.Forward(in.View())) < 1e-4);
}

TEST_CASE_METHOD(WithTones, "weights are averaged, and a run that stalls stops and says why",
                 "[app]") {
  const auto weights_after = [](int epochs, int average) {
    ShellOutput(
        fmt::format("nnet-train --restart --warmup=0 --final-learn-rate-share=1 --epochs={} "
                    "--average={} proto data exp",
                    epochs, average));
    return Plain(Model::Read("exp/final.nnet").nnet.Parameters().back().parameter->Value());
  };
  const Plain second = weights_after(2, 1);
  const Plain third = weights_after(3, 1);
  CHECK(Distance(weights_after(3, 2), Plain(1, third.cols, [&](int, int col) {
                   return (second(0, col) + third(0, col)) / 2;
                 })) < 1e-6);

  WriteFile("proto", "<AffineTransform> <OutputDim> auto <ParamStddev> 0 <BiasRange> 0");
  const std::string log =
      Shell(
          "awk '{ print $1, length($1) }' data/text >data/utt2spk\n"
          "nnet-train --learn-rate=0 --patience=2 --valid-by=speaker proto data stalled")
          .err;
  CHECK(Mentions(log, {"1 of the 4 speakers", "epoch  3/20", "Stopping early",
                       "best.nnet is from epoch 1", "only blanks"}));
  CHECK_FALSE(Mentions(log, {"epoch  4/20"}));
}

TEST_CASE_METHOD(Scratch, "class weights move a decision that the features cannot make", "[app]") {
  WriteAudio("d/no/1.wav d/no/2.wav d/no/3.wav d/yes/1.wav");
  WriteFile("proto", "<AffineTransform> <OutputDim> auto <LearnRateCoef> 0 <ParamStddev> 0");
  const auto heard = [](const std::string& weights) {
    return ShellOutput(
        "nnet-train --restart --epochs=200 --learn-rate=0.1 --class-weights=" + weights +
        " proto d exp; nnet-transcribe --format=ctm exp/final.nnet d/no/1.wav | awk '{ printf \"%s "
        "%.2f\", $5, $6 }'");
  };
  CHECK(heard("") == "no 0.75");
  CHECK(heard("balanced").ends_with(" 0.50"));
  CHECK(heard("yes:9") == "yes 0.75");
}

#ifdef LINNET_HAS_PIECES
TEST_CASE_METHOD(WithTones, "word pieces are learnt, and give whole words", "[app]") {
  ShellOutput("nnet-train --config=conf --units=pieces --pieces=6 --epochs=60 proto data exp");
  CHECK(Model::Read("exp/final.nnet").symbols.Find("▁").has_value());
  CHECK(ShellOutput("nnet-transcribe exp/final.nnet wav/aba.wav") == "aba aba\n");
}
#endif

}  // namespace
}  // namespace linnet::test
