// What each layout of docs/data.md lists, and what it refuses.
#include "data/corpus.h"

namespace linnet::test {
namespace {

TEST_CASE_METHOD(Scratch, "Kaldi's folder takes the first kind of targets that it has", "[data]") {
  WriteRecordings("a.wav");
  WriteFile("d/wav.scp", "a a.wav\n");
  CHECK_REFUSES(ListingOf("d"), "expected text, targets.ark, rttm or utt2label");
  CHECK(ClipsIn(ListingOf("d", {.needs_targets = false})) == "a=0--1;");
  WriteFile("d/rttm", "SPEAKER a 1 0.25 0.5 <NA> <NA> ann\n");
  CHECK(TargetsIn("d") == "a=0.25-0.75:ann;");
  WriteFile("d/text", "a some words\n");
  CHECK(TargetsIn("d") == "a=some words;");
  WriteFile("d/utt2label", "a yes\n");
  CHECK(TargetsIn("d") == "a=yes;");
  WriteFile("d/targets.ark", "a 0 1\n");
  CHECK(ListingOf("d").targets == Targets::kFrameClasses);
  CHECK(ListingOf("d").targets_name == "d/targets.ark");
  CHECK(TargetsIn("d", {.wanted = Targets::kTranscripts}) == "a=some words;");
}

TEST_CASE_METHOD(Scratch, "a recording's RTTM is cut to its segments, in their own time",
                 "[data]") {
  WriteFile("d/wav.scp", "r r.wav\n");
  WriteFile("d/segments", "b r 2 -1 1\na r 0.5 2\n");
  WriteFile("d/utt2spk", "a ann\nb bob\n");
  WriteFile("d/rttm",
            ";; A comment\n"
            "SPKR-INFO r 1 <NA> <NA> <NA> unknown ann\n"
            "SPEAKER r 1 0 1 <NA> <NA> ann\n"
            "SPEAKER r 1 1.5 2 <NA> <NA> <NA>\n"
            "SPEAKER elsewhere 1 0 1 <NA> <NA> bob\n");
  const DataListing listing = ListingOf("d");
  CHECK(listing.Description() == "d: Kaldi's folder with segments");
  CHECK(ClipsIn(listing) == "a=0.5-2;b=2--1;");
  CHECK(listing.clips.at(0).channel == -1);
  CHECK(listing.clips.at(1).channel == 1);
  CHECK(TargetsIn(listing) == "a=0-0.5:ann;a=1-1.5:speech;b=0-1.5:speech;");
  CHECK(listing.speakers == Speakers{{"a", "ann"}, {"b", "bob"}});
}

TEST_CASE_METHOD(Scratch, "one message names every bad line of Kaldi's folder", "[data]") {
  WriteFile("d/wav.scp", "r r.wav\nr again.wav\n");
  WriteFile("d/segments", "a r 1\nb r 2 1\nc r 0 soon\nd r 0 1 left\ne q 0 1\nf r 0 1\n");
  WriteFile("d/text", "\n");
  CHECK_REFUSES(ListingOf("d"), "found 7 problems", "wav.scp:2", "segments:1: found 3 fields",
                "segments:2: found a segment from 2 to 1 s", "segments:3: found 'soon'",
                "segments:4: found 'left'", "segments:5: wav.scp does not list the recording 'q'",
                "d/text has no lines");
}

TEST_CASE("a message lists a hundred problems, and counts the rest", "[data]") {
  DataProblems problems;
  for (int number = 1; number <= 103; ++number) problems.AddError(fmt::format("<{}>", number));
  const std::string message = ErrorOf([&] { problems.Report(/*warns=*/false); });
  CHECK(message.starts_with("found 103 problems"));
  CHECK(message.ends_with("<100>\n  and 3 more"));
}

TEST_CASE_METHOD(Scratch, "a source that is no corpus is refused", "[data]") {
  WriteFile("empty/notes.md", "");
  WriteFile("text", "a b\n");
  CHECK_REFUSES(ListingOf("missing"), "'missing'", "No such file");
  CHECK_REFUSES(ListingOf("text"), "expected a folder, or a manifest");
  CHECK_REFUSES(ListingOf("empty"), "expected wav.scp, feats.scp or audio files");
  CHECK(DataListing::IsCorpus("empty"));
  CHECK(DataListing::IsCorpus("list.JSONL"));
  CHECK_FALSE(DataListing::IsCorpus("text"));
  CHECK_FALSE(DataListing::IsCorpus("ark:text.csv"));
}

TEST_CASE_METHOD(Scratch, "the sample rate is that of the first readable recording", "[data]") {
  WriteFile("d/wav.scp", "a missing.wav\nb b.wav\nc c.wav\n");
  CHECK_FALSE(ListingOf("d", {.needs_targets = false}).SampleRate().has_value());
  WriteFile("b.wav", WavBytes({1, 2}, 22050));
  WriteRecordings("c.wav");
  CHECK(ListingOf("d", {.needs_targets = false}).SampleRate() == 22050);
}

TEST_CASE_METHOD(Scratch, "splits are told by their folders' names", "[data]") {
  WriteRecordings("d/corpus/Training_1/no/1.wav d/corpus/val/no/2.wav");
  CHECK(ListingOf("d").splits == std::set<std::string>{"train", "valid"});
  CHECK(TargetsIn("d", {.split = "valid"}) == "corpus/val/no/2=no;");
  CHECK(ListingOf("d", {.split = "auto"}).clips.size() == 2);
  CHECK_REFUSES(ListingOf("d", {.split = "test"}), "the splits train and valid, expected test");
  WriteRecordings("d/corpus/eval-a/yes/3.wav");
  const DataListing listing = ListingOf("d", {.split = "auto"});
  CHECK(TargetsIn(listing) == "corpus/eval-a/yes/3=yes;");
  CHECK(listing.Description().ends_with(", its test split"));
}

TEST_CASE_METHOD(Scratch, "classes that are named like splits need --targets", "[data]") {
  WriteRecordings("d/train/1.wav d/test/1.wav d/bus/1.wav");
  CHECK_REFUSES(ListingOf("d"), "folders of splits", "--targets=labels");
  CHECK(TargetsIn("d", {.wanted = Targets::kUtteranceLabels}) ==
        "bus/1=bus;test/1=test;train/1=train;");
}

TEST_CASE_METHOD(Scratch, "Speech Commands has lists of splits, and speakers in its names",
                 "[data]") {
  WriteRecordings("d/no/ann_nohash_0.wav d/no/bob_nohash_0.wav d/yes/cy_nohash_1.wav");
  WriteFile("d/validation_list.txt", "other/1.wav\n");
  CHECK_REFUSES(ListingOf("d"), "name none of the audio files");
  WriteFile("d/validation_list.txt", "no\\bob_nohash_0.wav\r\n");
  WriteFile("d/testing_list.txt", "./yes/cy_nohash_1.wav\n");
  CHECK(ListingOf("d", {.split = "train"}).speakers == Speakers{{"no/ann_nohash_0", "ann"}});
  CHECK(TargetsIn("d", {.split = "valid"}) == "no/bob_nohash_0=no;");
  CHECK(TargetsIn("d", {.split = "test"}) == "yes/cy_nohash_1=yes;");
}

TEST_CASE_METHOD(Scratch, "LibriSpeech's keys give its speakers", "[data]") {
  WriteRecordings("d/19/198/19-198-0.flac d/19/198/19-198-1.flac");
  WriteFile("d/19/198/19-198.trans.txt", "19-198-0 ONE\n19-198-2 WITHOUT AUDIO\n");
  const DataListing listing = ListingOf("d", {.text = {.letter_case = "lower"}});
  CHECK(TargetsIn(listing) == "19-198-0=one;");
  CHECK(listing.speakers == Speakers{{"19-198-0", "19"}, {"19-198-1", "19"}});
}

TEST_CASE_METHOD(Scratch, "a transcript lies beside its audio, or has a unique name", "[data]") {
  WriteRecordings("d/a/same.wav d/b/same.wav d/a/unique.wav d/.hidden/unique.wav");
  WriteFile("d/a/same.txt", "two\n  lines here\n");
  WriteFile("d/texts/unique.txt", "far away");
  WriteFile("d/README.txt", "About this corpus");
  CHECK(TargetsIn("d") == "a/same=two lines here;a/unique=far away;");
  CHECK(ClipsIn(ListingOf("d")) == "a/same=0--1;a/unique=0--1;b/same=0--1;");
  WriteRecordings("d/a/same.flac");
  CHECK_REFUSES(ListingOf("d"), "the key 'a/same' was already used");
}

TEST_CASE_METHOD(Scratch, "subfolders are not classes where other targets may be meant", "[data]") {
  WriteRecordings("d/ann/one.wav d/bob/two.wav");
  CHECK_REFUSES(ListingOf("d", {.wanted = Targets::kTranscripts}), "a .txt beside each");
  CHECK_REFUSES(ListingOf("d", {.wanted = Targets::kFrameClasses}), ".rttm files");
  SECTION("subtitles") { WriteFile("d/one.srt", "1\n"); }
  SECTION("texts under other names") {
    WriteFile("d/first.txt", "hello");
    WriteFile("d/second.txt", "there");
  }
  CHECK_REFUSES(ListingOf("d"), "may hold transcripts", "--targets=labels");
  CHECK(TargetsIn("d", {.wanted = Targets::kUtteranceLabels}) == "ann/one=ann;bob/two=bob;");
}

TEST_CASE_METHOD(Scratch, "a folder with a manifest in it is told to name that", "[data]") {
  WriteRecordings("d/wav/one.wav d/wav/two.wav");
  WriteFile("d/train_manifest.json", R"({"audio_filepath": "wav/one.wav", "text": "a"})");
  CHECK_REFUSES(ListingOf("d"), "train_manifest.json", "name it in place of the folder");
}

TEST_CASE_METHOD(Scratch, "a label track keeps its spans and leaves out its points", "[data]") {
  WriteRecordings("d/1.wav d/2.wav");
  WriteFile("d/1.txt",
            "\xef\xbb\xbf"
            "0.1\t0.2\n0.3\t0.3\tclick\n0.4 0.5 door  slam\n");
  CHECK(TargetsIn("d") == "1=0.1-0.2:label;1=0.4-0.5:door_slam;");
  WriteFile("d/2.txt", "hello");
  CHECK_REFUSES(ListingOf("d"), "a transcript in d/2.txt and a label track in d/1.txt");
  WriteFile("d/2.txt", "0.5\t0.25\tbackwards\n");
  CHECK_REFUSES(ListingOf("d"), "2.txt:1", "from 0.5 to 0.25 s");
}

TEST_CASE_METHOD(Scratch, "RTTM names a recording by its path, its stem or its file", "[data]") {
  WriteRecordings("d/x/1.wav d/x/2.wav d/x/3.wav d/x/quiet.wav");
  WriteFile("d/all.rttm", "SPEAKER x/1 1 0 1 <NA> <NA> a\n2 0.5 1 b\n3.wav 0 0.5 c\n");
  WriteFile("d/quiet.rttm", "");
  CHECK(TargetsIn("d") == "x/1=0-1:a;x/2=0.5-1:b;x/3=0-0.5:c;");
  CHECK(ListingOf("d").tracks.at("x/quiet").empty());
  WriteFile("d/all.rttm", "SPEAKER 1 1 0 1\n");
  CHECK_REFUSES(ListingOf("d"), "all.rttm:1", "expected 'SPEAKER FILE CHANNEL");
}

TEST_CASE_METHOD(Scratch, "a manifest's offsets cut one recording into clips", "[data]") {
  WriteRecordings("d/long.wav");
  WriteFile("d/m.json", R"(
    {"audio_filepath": "long.wav", "offset": 0.5, "text": "b", "speaker_id": 7}

    {"audio_filepath": "long.wav", "offset": 0, "duration": 0.25, "text": "a", "speaker": null}
    {"audio_filepath": "long.wav", "duration": 0.75, "text": "all"})");
  const DataListing listing = ListingOf("d/m.json");
  CHECK(listing.layout == "a NeMo manifest");
  CHECK(listing.audio.size() == 1);
  CHECK(ClipsIn(listing) == "long=0-0.75;long-00000000=0-0.25;long-00000500=0.5--1;");
  CHECK(TargetsIn(listing) == "long=all;long-00000000=a;long-00000500=b;");
  CHECK(listing.speakers == Speakers{{"long-00000500", "7"}});
}

TEST_CASE_METHOD(Scratch, "one table of labels can serve all the splits", "[data]") {
  WriteRecordings("d/train/1.wav d/test/2.wav");
  WriteFile("d/metadata.csv", "File_Name, Label\ntrain/1.wav,dog bark,,\ntest/2.wav,cat\n");
  CHECK(ListingOf("d").targets == Targets::kUtteranceLabels);
  CHECK(TargetsIn("d", {.split = "train"}) == "train/1=dog_bark;");
  CHECK(TargetsIn("d", {.split = "test"}) == "test/2=cat;");
  CHECK_REFUSES(ListingOf("d", {.wanted = Targets::kTranscripts}), "'file_name, label'");
}

TEST_CASE_METHOD(Scratch, "a metadata.csv of another kind gives way to transcripts", "[data]") {
  WriteRecordings("d/1.wav");
  WriteFile("d/metadata.csv", "id,age\n1,30\n");
  CHECK_REFUSES(ListingOf("d"), "the header 'id,age'", "file_name");
  WriteFile("d/1.txt", "hello");
  CHECK(TargetsIn("d") == "1=hello;");
}

TEST_CASE_METHOD(Scratch, "Common Voice's faults count only in the split that is read", "[data]") {
  WriteRecordings("d/clips/1.mp3 d/clips/2.mp3");
  const std::string header = "client_id\tpath\tsentence\n";
  WriteFile("d/validated.tsv", header + "ann\t1.mp3\tone\nbob\t2.mp3\ttwo\n");
  CHECK(TargetsIn("d", {.split = "train"}) == "clips/1=one;clips/2=two;");
  WriteFile("d/train.tsv", header + "ann\t1.mp3\tone\n");
  WriteFile("d/dev.tsv", header);
  WriteFile("d/test.tsv", header + "cy\t3.mp3\tthree\n");
  CHECK(ListingOf("d", {.split = "train"}).speakers == Speakers{{"clips/1", "ann"}});
  CHECK_REFUSES(ListingOf("d"), "test.tsv:2", "no file '3.mp3'");
}

TEST_CASE_METHOD(Scratch, "a bad table is refused with its line", "[data]") {
  WriteRecordings("1.wav");
  WriteFile("m.jsonl", R"([1, 2]
    {"text": "no audio"}
    {"path": "1.wav", "text": "a", "offset": 1, "duration": 0})");
  CHECK_REFUSES(ListingOf("m.jsonl"), "m.jsonl:1: found '[1, 2]'", "m.jsonl:2: found no audio",
                "m.jsonl:3: found a segment from 1 to 1 s");
  WriteFile("m.csv", "");
  CHECK_REFUSES(ListingOf("m.csv"), "m.csv is empty");
  WriteFile("m.csv", "path,text\n");
  CHECK_REFUSES(ListingOf("m.csv"), "lists no utterances");
  WriteFile("m.csv", "path,text\n1.wav,6\" nails\n");
  CHECK_REFUSES(ListingOf("m.csv"), "m.csv:2", "stray double quote");
  WriteFile("m.csv", "path,text\n1.wav,\"never\nclosed\n");
  CHECK_REFUSES(ListingOf("m.csv"), "m.csv:2", "stray double quote");
}

}  // namespace
}  // namespace linnet::test
