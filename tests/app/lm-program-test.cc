// nnet-lm, and its models in searches.
#include "linnet/api/recognizer.h"
#include "linnet/base/text.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithSentences : Scratch {
  WithSentences() {
    WriteFile("plain", "ab ba b\nba ab\nb\n");
    ShellOutput("nnet-lm plain want.arpa");
  }
};

TEST_CASE_METHOD(WithSentences, "nnet-lm finds the same sentences in every kind of text", "[app]") {
  const std::string wav = WavBytes(Pitches("a"), 8000);
  for (const char* file : {"pairs/1.wav", "pairs/2.wav", "pairs/3.wav"}) WriteFile(file, wav);
  WriteFile("pairs/1.txt", "ab ba b");
  WriteFile("pairs/2.txt", "ba ab");
  WriteFile("pairs/3.txt", "b");
  WriteFile("table.csv", "file_name,text\npairs/1.wav,ab ba b\npairs/2.wav,ba ab\npairs/3.wav,b\n");
  WriteFile("kaldi/wav.scp", "u1 pairs/1.wav\nu2 pairs/2.wav\nu3 pairs/3.wav\n");
  WriteFile("kaldi/text", "u1 ab ba b\nu2 ba ab\nu3 b\n");
  WriteFile("windows",
            "\xef\xbb\xbf"
            "ab\tba\u00a0b \r\n\r\nba ab\rb");
  WriteFile("prose", "<s> Ab, BA-b! </s> <s> \"ba\" ab </s>\n...\nB.\n");
  WriteFile("sphinx", "<s> ab ba b </s> (u1)\n<s> ba ab </s> (u2)\n<s> b </s> (u3)\n");
  for (const char* source :
       {"sphinx", "pairs", "table.csv", "kaldi", "kaldi/text", "ark:- <kaldi/text", "windows",
        "'cat plain |'", "--case=lower --drop-punctuation prose"}) {
    CAPTURE(source);
    CHECK(ShellOutput(fmt::format("nnet-lm --format=arpa {} -", source)) == ReadFile("want.arpa"));
  }
  CHECK(Mentions(Shell("seq -f 'u%g a b' 30 >keyed; nnet-lm keyed out").err, {"'ark:keyed'"}));
  CHECK(Mentions(Shell("nnet-lm want.arpa plain").err, {"The text comes first"}));
  CHECK(ReadFile("plain") == "ab ba b\nba ab\nb\n");
  CHECK_FALSE(Mentions(Shell("seq 30 | nnet-lm - out").err, {"WARNING"}));
}

TEST_CASE_METHOD(WithSentences, "nnet-lm converts both ways, by a file's content", "[app]") {
  ShellOutput("nnet-lm plain built; (echo a comment; cat want.arpa) | nnet-lm - converted");
  CHECK(ReadFile("converted") == ReadFile("built"));
  CHECK(ShellOutput("cat built | nnet-lm --format=arpa - -") == ReadFile("want.arpa"));
}

TEST_CASE_METHOD(Scratch, "nnet-lm prints a perplexity", "[app]") {
  WriteFile("lm", "\\data\\\nngram 1=3\n\\1-grams:\n-1 a\n-1 </s>\n-5 <unk>\n\\end\\\n");
  CHECK(ShellOutput("echo a new a | nnet-lm --perplexity=- lm") ==
        "perplexity 100.00 [ 1 sentences, 3 words ], 10.00 without the 1 unknown\n");
}

TEST_CASE_METHOD(WithSentences, "nnet-lm explains a mistake, and leaves the old files", "[app]") {
  WriteFile("kaldi/wav.scp", "u u.wav\n");
  WriteFile("kaldi/text", "u a\n");
  const auto [script, cause] = GENERATE(table<std::string, std::string>({
      {"nnet-lm /dev/null out", "found no words"},
      {"printf 'a\\n\\xe9\\n' >latin; nnet-lm latin out", "latin:2: found '\\xe9', expected UTF-8"},
      {"gzip -k plain; nnet-lm plain.gz out", "gzip -dc plain.gz |"},
      {"nnet-lm plain out.arpa.gz", "| gzip"},
      {"nnet-lm --prune=1,0 plain out", "less than the one before"},
      {"nnet-lm --order=2 --prune=0,0,1 plain out", "expected at most 2"},
      {"nnet-lm --order=2 want.arpa out", "--order needs a text"},
      {"head -n 9 want.arpa | nnet-lm - out", "ends early"},
      {"nnet-lm plain - | head -c 99 >cut; nnet-lm cut out", "cut short"},
      {"cp plain wrong.arpa; nnet-lm wrong.arpa out", "\\data\\"},
      {"echo 'mmap lm x' | nnet-lm - out", "KenLM"},
      {"nnet-lm out out", "would replace the input"},
      {"nnet-lm --perplexity=out plain out", "would replace the input"},
      {"nnet-lm kaldi kaldi/text", "would replace the input"},
  }));
  WriteFile("out", "old");
  const Outcome outcome = Shell(script);
  CAPTURE(script, outcome.err);
  CHECK(outcome.status == 255);
  CHECK(Mentions(outcome.err, {cause}));
  CHECK(ReadFile("out") == "old");
}

TEST_CASE_METHOD(Scratch, "a search takes either form, from a file or from memory", "[app]") {
  // The model cannot hear case, so only the words before can choose it.
  WriteFile("text", "ab BA\nba\nb ba\nBA b\n");
  WriteFile("u.wav", WavBytes(Pitches(".ab ba."), 8000));
  WriteFile("v.wav", WavBytes(Pitches(".b ba."), 8000));
  WriteFile("model", ReadFile(TestsFolder() / "support/pitches.nnet"));
  const std::string form = GENERATE("arpa", "compact");
  ShellOutput(fmt::format("nnet-lm --format={} text lm", form));
  CHECK(ShellOutput("nnet-transcribe --lm=lm model u.wav v.wav") == "u ab BA\nv b ba\n");

  const Recognizer recognizer = Recognizer::Load("model", {.files = {{"lm", ReadFile("lm")}}});
  const std::vector<float> sound = Pitches(".ab ba.");
  Session session(recognizer);
  session.Accept(std::vector<int16_t>(sound.begin(), sound.end()), 8000);
  session.Finish();
  CHECK(session.TakeResults().at(0).text == "ab BA");
}

TEST_CASE("a stored compact language model holds its stored n-grams", "[app]") {
  const Scratch scratch;
  std::filesystem::copy(TestsFolder() / "stored/0.3-lm", ".");
  CHECK(ShellOutput("nnet-lm --format=arpa words.lm -") == ReadFile("words.arpa"));
  // It has the words in lower case too.
  CHECK(Mentions(ShellOutput("echo ab caf\u00e9 | nnet-lm --perplexity=- words.lm"),
                 {"the 0 unknown"}));
}

}  // namespace
}  // namespace linnet::test
