// From a listing to the samples, features and labels that training reads.
#include "linnet/data/data-folder.h"

#include <numeric>

#include "data/corpus.h"

namespace linnet::test {
namespace {

/// Counts up from `first`, so that each sample tells its place.
std::vector<float> Ramp(int first, int count) {
  std::vector<float> samples(count);
  std::iota(samples.begin(), samples.end(), static_cast<float>(first));
  return samples;
}

/// Reads Kaldi's folder d, whose one recording is a ramp of three seconds.
struct WithStore : Scratch {
  WithStore() {
    WriteFile("r.wav", WavBytes(Ramp(0, 3 * kCorpusRate), kCorpusRate));
    WriteFile("d/wav.scp", "r r.wav\n");
  }

  DataFolder Read() {
    DataProblems problems;
    DataFolder folder(DataListing("d", {}, problems), options, store, problems);
    problems.Report(/*warns=*/false);
    return folder;
  }

  std::vector<float> SamplesOf(const Utterance& utterance) const {
    return store.Samples(utterance.samples, 0, utterance.samples.cols);
  }

  static std::string KeysOf(const DataFolder& folder) {
    std::string keys;
    for (const Utterance& utterance : folder.utterances) keys += utterance.key;
    return keys;
  }

  Frontend frontend{FrontendOptions{.sample_frequency = kCorpusRate}};
  Symbols symbols{std::vector<std::string>{"<none>", "a", "b"}};
  ReadingOptions options{.frontend = &frontend,
                         .channel = -1,
                         .stack_frames = 1,
                         .symbols = symbols,
                         .keeps_samples = true};
  UtteranceStore store{"."};
};

TEST_CASE_METHOD(WithStore, "segments get their own samples, in any order and overlapping",
                 "[data]") {
  WriteFile("d/segments", "p r 2.5 -1\nq r 0.125 2.75\ns r 1 1.25\nt r 2.75 3.25\n");
  WriteFile("d/text", "p a\nq b a\ns a a\nt b\n");
  const DataFolder folder = Read();
  REQUIRE(KeysOf(folder) == "pqst");
  CHECK(folder.rates == std::set{kCorpusRate});
  const auto& utterances = folder.utterances;
  CHECK(SamplesOf(utterances[0]) == Ramp(20000, 4000));
  CHECK(SamplesOf(utterances[1]) == Ramp(1000, 21000));
  CHECK(SamplesOf(utterances[2]) == Ramp(8000, 2000));
  CHECK(SamplesOf(utterances[3]) == Ramp(22000, 2000));  // A small overshoot is cut off.
  CHECK(store.Samples(utterances[2].samples, 5, 2) == Ramp(8005, 2));
  CHECK(Plain(store.Frames(utterances[2]).View()) ==
        Plain(frontend.Frames(Ramp(8000, 2000)).View()));
  CHECK(store.Labels(utterances[1]) == std::vector{2, 1});
  CHECK(utterances[1].fewest_rows == 2);
  CHECK(utterances[2].fewest_rows == 3);  // CTC needs a blank between the two.
}

TEST_CASE_METHOD(WithStore, "a segment takes its channel, or else their mean", "[data]") {
  std::vector<float> stereo;
  for (int i = 0; i < 400; ++i) stereo.insert(stereo.end(), {100, 300});
  WriteFile("r.wav", WavBytes(stereo, kCorpusRate, /*channels=*/2));
  WriteFile("d/segments", "both r 0 -1\nleft r 0 -1 0\nright r 0 -1 1\n");
  WriteFile("d/utt2label", "both a\nleft a\nright b\n");
  const DataFolder folder = Read();
  CHECK(SamplesOf(folder.utterances.at(0)) == std::vector<float>(400, 200));
  CHECK(SamplesOf(folder.utterances.at(1)) == std::vector<float>(400, 100));
  CHECK(SamplesOf(folder.utterances.at(2)) == std::vector<float>(400, 300));
}

TEST_CASE_METHOD(WithStore, "spans become a class for each 10 ms, and the later one wins",
                 "[data]") {
  WriteFile("d/segments", "u r 1 1.08\n");
  WriteFile("d/rttm", "r 1.03 1.05 b\nr 1.01 1.07 a\n");
  CHECK(store.Labels(Read().utterances.at(0)) == std::vector{0, 1, 1, 2, 2, 1, 1, 0});
  options.padding = 0.02;
  CHECK(store.Labels(Read().utterances.at(0)) == std::vector{0, 0, 0, 1, 1, 2, 2, 1, 1, 0, 0, 0});
  WriteFile("d/rttm", "r 1 2 c\n");
  CHECK_REFUSES(Read(), "the label 'c'", "--single-class");
  options.frontend = nullptr;
  CHECK_REFUSES(Read(), "need a model with a <Frontend>");
}

TEST_CASE_METHOD(WithStore, "times beyond the audio stop the run", "[data]") {
  WriteFile("d/rttm", "r 4 5 a\n");
  CHECK_REFUSES(Read(), "the label at 4 s lies beyond its audio of 3.00 s");
  WriteFile("d/segments", "u r 2 3.75\nv r 3.25 -1\n");
  CHECK_REFUSES(Read(), "segments:1: the segment from 2 to 3.75 s", "segments:2", "of 3.00 s");
}

TEST_CASE_METHOD(WithStore, "unusable utterances are skipped, unless they are most", "[data]") {
  // A frame takes 25 ms, and each further one 10 ms.
  WriteFile("d/segments",
            "a r 0 0.1\nb r 0 0.1\nc r 0 0.046\nshort r 0 0.02\nuntold r 0 0.1\nwordy r 0 0.036\n");
  WriteFile("d/text", "a a\nb b\nc a a\nshort a\nunheard a\nwordy a a\n");
  CHECK(KeysOf(Read()) == "abc");
  options.stack_frames = 2;
  CHECK_REFUSES(Read(), "4 of the 6 utterances cannot be used");
}

TEST_CASE_METHOD(WithStore, "each digest changes with its own part of the data alone", "[data]") {
  const auto digests = [&](const std::string& segments, const std::string& text) {
    WriteFile("d/segments", segments);
    WriteFile("d/text", text);
    const DataFolder folder = Read();
    return std::array{folder.keys_digest, folder.inputs_digest, folder.targets_digest};
  };
  const auto first = digests("u r 0 0.125", "u a");
  const auto changes = [&](const std::string& segments, const std::string& text) {
    const auto next = digests(segments, text);
    return std::array{next[0] != first[0], next[1] != first[1], next[2] != first[2]};
  };
  CHECK(changes("u  r 0.0 0.125", "u  a") == std::array{false, false, false});
  CHECK(changes("v r 0 0.125", "v a") == std::array{true, false, false});
  CHECK(changes("u r 1 1.125", "u a") == std::array{false, true, false});
  CHECK(changes("u r 0 0.125", "u b") == std::array{false, false, true});
}

TEST_CASE_METHOD(WithStore, "frame classes must be about as many as their features", "[data]") {
  options.frontend = nullptr;
  WriteFile("two", "[ 1 2\n3 4 ]");
  WriteFile("d/feats.scp", "a two\nb two\nc two\n");
  WriteFile("d/targets.ark", "c 0 0 0 0 0 0 9\nb 0 0 0 0 0 7\na 3 4\n");
  const DataFolder folder = Read();
  REQUIRE(KeysOf(folder) == "ab");
  CHECK(Plain(store.Frames(folder.utterances[0]).View()) == Plain{{1, 2}, {3, 4}});
  CHECK(store.Labels(folder.utterances[0]) == std::vector{3, 4});
  CHECK(folder.greatest_class == std::pair<int, std::string>{7, "b"});

  WriteFile("wide", "[ 1 2 3 ]");
  WriteFile("d/feats.scp", "a two\nb two\nc wide\n");
  WriteFile("d/targets.ark", "a 0 -1\nb 0 0\nb 1 1\nc 0\n");
  CHECK_REFUSES(Read(), "3 problems", "dimension 3, expected 2", "'a': found the class -1",
                "the key 'b' comes twice");
}

TEST_CASE_METHOD(WithStore, "a label is one word that the model knows", "[data]") {
  WriteFile("d/segments", "u r 0 0.1\nv r 0 0.1\n");
  WriteFile("d/utt2label", "u a b\nv c\n");
  CHECK_REFUSES(Read(), "utt2label:1: found 2 words", "utt2label:2", "'c'");
}

TEST_CASE_METHOD(Scratch, "the store leaves no file in its folder", "[data]") {
  CHECK_REFUSES(UtteranceStore("exp"), "cannot write in 'exp'");
  std::filesystem::create_directory("exp");
  UtteranceStore store("exp");
  const std::vector<float> samples = Ramp(1, 3);
  CHECK(Plain(store.Matrix(store.Put(ViewOf(samples))).View()) == Plain{{1, 2, 3}});
  CHECK(std::filesystem::is_empty("exp"));
}

}  // namespace
}  // namespace linnet::test
