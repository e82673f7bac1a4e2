// A test set is never trained on, and manifests mean what they mean to their makers.
#include "linnet/base/text.h"
#include "linnet/data/data-listing.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

void WriteRecordings(const std::string& names, bool with_text) {
  for (const std::string& name : Split(names)) {
    WriteFile("d/" + name + ".wav", WavBytes(std::vector<float>(8000), 8000));
    if (with_text) WriteFile("d/" + name + ".txt", "t");
  }
}

/// "key=target " for each utterance.
std::string TargetsIn(const std::string& source, const std::string& split = "train") {
  DataProblems problems;
  const DataListing listing(source, {.split = split}, problems);
  problems.Report(/*warns=*/false);
  std::string text;
  for (const KeyedLine& line : listing.labels) text += fmt::format("{}={} ", line.key, line.rest);
  return text;
}

TEST_CASE_METHOD(Scratch, "splits are found at any depth and under any of their names", "[app]") {
  const auto [files, trained] = GENERATE(table<std::string, std::string>({
      {"data/en/train/1 data/en/test/2 data/fr/train/3", "data/en/train/1=t data/fr/train/3=t "},
      {"my_train/1 my_test/2 Evaluation/3 dev2/4", "my_train/1=t "},
      {"train_test_split/train/1 train_test_split/test/2", "train_test_split/train/1=t "},
      {"cv-valid-train/1 cv-valid-test/2", "cv-valid-train/1=t "},
      {"train_1 test_1", "train_1=t "},
      {"ann/1 test/2", "ann/1=t "},
      {"1 test_2", "1=t test_2=t "},
      {"contest/1 training_devices/2", "contest/1=t training_devices/2=t "},
  }));
  CAPTURE(files);
  WriteRecordings(files, /*with_text=*/true);
  CHECK(TargetsIn("d") == trained);
}

TEST_CASE_METHOD(Scratch, "a class may lie in its split, around it, or have a split's name",
                 "[app]") {
  const auto [files, trained] = GENERATE(table<std::string, std::string>({
      {"a/b/train/yes/1 a/b/test/no/2", "a/b/train/yes/1=yes "},
      {"yes/train/1 yes/test/2 no/train/3", "no/train/3=no yes/train/1=yes "},
      {"train/test/1 test/train/2", "train/test/1=test "},
      {"dog/1 test/2", "dog/1=dog test/2=test "},
      {"dog/1 test/dog/2", "dog/1=dog "},
      {"old_train/1 new_train/2", "new_train/2=new_train old_train/1=old_train "},
  }));
  CAPTURE(files);
  WriteRecordings(files, /*with_text=*/false);
  CHECK(TargetsIn("d") == trained);
}

TEST_CASE_METHOD(Scratch, "a NeMo manifest is read as NeMo reads it", "[app]") {
  WriteRecordings("1 2", /*with_text=*/false);
  WriteFile("d/m.json",
            R"({"audio_filename": "1.wav", "duration": 0.25, "label": "hum", "text": "_"}
      {"audio_filename": "2.wav", "duration": 9, "label": "talk", "text": "_"})");
  CHECK(TargetsIn("d/m.json") == "1=hum 2=talk ");
  WriteFile("proto", "<AffineTransform> <OutputDim> auto");
  ShellOutput("nnet-train --epochs=1 --valid-fraction=0 proto d/m.json exp");
  // A label lasts for all the frames that were read: 23 of 0.25 s, and 98 of 1 s.
  CHECK(ShellOutput("nnet-transcribe --format=ctm exp/final.nnet d/m.json | cut -d' ' -f4") ==
        "0.23\n0.98\n");

  CHECK(Mentions(Shell("rm d/*.wav; nnet-transcribe exp/final.nnet d/m.json").err, {"1.wav"}));
}

TEST_CASE_METHOD(Scratch, "a manifest behind a link names the files beside its real place",
                 "[app]") {
  WriteRecordings("store/1 project/1", /*with_text=*/false);
  WriteFile("d/store/lists/m.csv", "path,text\n../1.wav,a\n");
  std::filesystem::create_directory_symlink("../store/lists", "d/project/lists");
  DataProblems problems;
  const DataListing listing("d/project/lists/m.csv", {}, problems);
  CHECK(std::filesystem::equivalent(listing.audio.at(0).rest, "d/store/1.wav"));
}

TEST_CASE_METHOD(Scratch, "a Parquet table is named, and lost+found is no class", "[app]") {
  WriteRecordings("ann/1 bob/2 lost+found/3", /*with_text=*/false);
  CHECK(TargetsIn("d") == "ann/1=ann bob/2=bob ");
  WriteFile("d/metadata.parquet", "PAR1");
  CHECK_REFUSES(TargetsIn("d"), "metadata.parquet", "to_csv");
}

}  // namespace
}  // namespace linnet::test
