// A system that Kaldi trained, from its folder to its words.
#include "linnet/api/recognizer.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/io/tables/table-reader.h"
#include "support/graphs.h"

namespace linnet::test {
namespace {

constexpr const char* kImportSystem = "nnet-import --feature-config=fbank.conf exp new.nnet";

std::string CtmOf(const std::string& arguments, const std::string& fields = "1-5") {
  return ShellOutput("nnet-transcribe --format=ctm --graph=graph " + arguments + " | cut -d' ' -f" +
                     fields);
}

Plain OnlyMatrix(const std::string& archive) {
  TableReader<CuMatrix<float>> table("ark:" + archive);
  REQUIRE(table.Next());
  return table.Value().View();
}

std::string RefusalOf(const std::string& script) {
  const Outcome outcome = Shell(script);
  UNSCOPED_INFO(outcome.err);
  return outcome.status != 0 ? outcome.err : "not refused";
}

std::string TimedWords(const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results) {
    for (const Word& word : result.words)
      text += fmt::format("{:.2f} {:.2f} {}\n", word.start, word.end - word.start, word.text);
  }
  return text;
}

TEST_CASE_METHOD(WithKaldiSystem, "a stored hybrid model gives Kaldi's words and times", "[app]") {
  const std::string expected =
      ShellOutput(R"(awk '{ printf "%s 1 %.2f %.2f %s\n", $1, $3, $4, $5 }' kaldi.ctm)");
  CHECK(CtmOf("model.nnet data") == expected);
  CHECK(CtmOf("model.txt data") == expected);
  ShellOutput(kImportSystem);
  CHECK(CtmOf("new.nnet data") == expected);
}

TEST_CASE_METHOD(WithKaldiSystem, "an imported network has Kaldi's deltas and transform", "[app]") {
  ShellOutput(std::string(kImportSystem) +
              "\nnnet-forward new.nnet ark:normalized.ark ark:out.ark");
  CHECK(Distance(OnlyMatrix("out.ark"), OnlyMatrix("posteriors.ark")) < 1e-5);
}

TEST_CASE_METHOD(WithKaldiSystem, "CMVN is by speaker only where utt2spk names them", "[app]") {
  // Alone, a silence is normalised until it sounds like speech.
  const std::vector<float> samples = ReadAudioFile("data/loud-1.wav").samples;
  WriteFile("silence.wav", WavBytes({samples.begin(), samples.begin() + 1500}, 8000));
  ShellOutput("echo z silence.wav >>data/wav.scp; echo z loud >>data/utt2spk");
  const std::string by_utterance = CtmOf("--cmvn=utterance model.nnet data");
  CHECK(Mentions(by_utterance, {"\nz "}));
  CHECK(!Mentions(CtmOf("model.nnet data"), {"\nz "}));
  CHECK(CtmOf("model.nnet scp:data/wav.scp") == by_utterance);
  const Outcome missing =
      Shell("sed -i /loud-2/d data/utt2spk; nnet-transcribe --graph=graph model.nnet data");
  CHECK(Mentions(missing.err, {"ERROR", "no speaker for 'loud-2'"}));
  CHECK(Mentions(missing.out, {"soft-1 cb abc ca\n"}));
  std::filesystem::remove("data/utt2spk");
  CHECK(CtmOf("model.nnet data") == by_utterance);
}

TEST_CASE_METHOD(WithKaldiSystem, "a long recording and a previewed session agree", "[app]") {
  // Too long for a batch. Its quiet half makes the whole's statistics differ from the running ones.
  std::vector<float> samples;
  for (int index = 0; index < 60; ++index) {
    const Audio part = ReadAudioFile(index < 30 ? "data/loud-1.wav" : "data/soft-1.wav");
    samples.insert(samples.end(), part.samples.begin(), part.samples.end());
  }
  WriteFile("long.wav", WavBytes(samples, 8000));
  for (float& sample : samples) sample /= Audio::kFullScale;
  const Recognizer recognizer = Recognizer::FromMemory(
      ReadFile("model.nnet"),
      {.files = {{"graph", ReadFile("other-graphs/vector.fst")},
                 {"graph-words", ReadFile("graph/words.txt")},
                 {"graph_lexicon", ReadFile("graph/phones/align_lexicon.int")}}});
  Session session(recognizer);
  const auto heard = [&](size_t chunk) {
    for (size_t first = 0; first < samples.size(); first += chunk)
      session.Accept(std::span(samples).subspan(first, std::min(chunk, samples.size() - first)));
    CHECK_REFUSES(session.Preview(samples), "has begun");
    session.Finish();
    return TimedWords(session.TakeResults());
  };
  session.Preview(samples);
  const std::string previewed = heard(777);
  const std::string live = heard(777);
  CHECK(previewed == CtmOf("model.nnet long.wav", "3-5"));
  CHECK(live == CtmOf("model.nnet - <long.wav", "3-5"));
  CHECK(live == heard(100'000));
  CHECK(live != previewed);
  CHECK(live.starts_with("0.18 0.31 abc\n"));
}

TEST_CASE_METHOD(WithKaldiSystem, "a session of a hybrid model has partial results", "[app]") {
  const std::vector<float> sound = ReadAudioFile("data/loud-1.wav").samples;
  const std::vector<int16_t> samples(sound.begin(), sound.end());
  Session session(Recognizer::Load("model.nnet", {{{"graph", "graph/HCLG.fst"}}}));
  session.Accept(std::span(samples).first(7000));
  CHECK(session.Partial().text == "abc ab");
  CHECK(session.TakeResults().empty());
  for (int left = 15; left > 0; --left) session.Accept(std::span(samples).first(1000));
  CHECK(TimedWords(session.TakeResults()) == "0.18 0.31 abc\n0.49 0.21 ab\n");
}

TEST_CASE_METHOD(WithKaldiSystem, "copying and training keep a hybrid model's blocks", "[app]") {
  const std::string blocks = " - | sed -n '/<Frontend>/,$p'";
  const std::string expected = ShellOutput("sed -n '/<Frontend>/,$p' model.txt");
  CHECK(Mentions(expected, {"<TypicalMean>", "<Transitions> 24"}));
  CHECK(ShellOutput("nnet-copy model.txt - | nnet-copy --binary=false -" + blocks) == expected);
  ShellOutput(
      "echo loud-2 $(yes 2 | head -n 48 || true) >ali\n"
      "nnet-train-perutt --transition-model=exp/final.mdl ark:normalized.ark ark:ali model.nnet "
      "tuned");
  CHECK(ShellOutput("nnet-copy --binary=false tuned" + blocks) == expected);
  CHECK(Mentions(RefusalOf("sed 's/^4 2 -1 . /4 2 -1 8 /' model.txt | nnet-info -"),
                 {"<Hybrid>", "transition 24", "pdf 8", "8 pdfs"}));
}

TEST_CASE_METHOD(WithKaldiSystem, "the importer refuses by name what it cannot reproduce",
                 "[app]") {
  const auto [change, named] = GENERATE(table<std::string, std::string>(
      {{"echo 100 >exp/ivector_dim", "i-vectors"},
       {"echo --cmn-window=9 >exp/online_cmvn_opts", "apply-cmvn-online"},
       {"touch exp/pytel_transform.py", "Python"},
       {"echo u /a/feats_fmllr_train.1.ark:2 >exp/train.scp", "fMLLR"},
       {"echo u normalized.ark:7 >exp/train.scp", "mean near 0"},
       {"echo u /a/raw_plp_train.1.ark:2 >exp/train.scp_non_local", "PLP"},
       {"echo u /a/raw_mfcc_train.1.ark:2 >exp/train.scp", "trained on mfcc"},
       {"echo --num-mel-bins=3 >>fbank.conf", "pitch"},
       {"echo --subtract-mean=true >>fbank.conf", "--subtract-mean"},
       {"echo --skip-dims=1 >exp/cmvn_opts", "--skip-dims"},
       {"echo '--norm-vars=true ark:- ark:- | touch ran' >exp/cmvn_opts", "only flags"},
       {"echo '[ 1 2 ]' >exp/prior_counts", "found 2 counts"},
       {"rm exp/final.nnet", "nnet3"}}));
  CAPTURE(change);
  CHECK(Mentions(RefusalOf(change + "\n" + kImportSystem), {"ERROR", named}));
  CHECK(!std::filesystem::exists("new.nnet"));
}

TEST_CASE_METHOD(WithKaldiSystem, "the importer reads the training features, but runs no command",
                 "[app]") {
  WriteFile("raw_fbank_a.txt", "[ 9 9 9 9 9 1\n 13 9 9 9 9 1 ]");
  WriteFile("exp/train.scp", "a raw_fbank_a.txt\nb touch ran |\nc gone.ark:5\n");
  const std::string text =
      ShellOutput("nnet-import --binary=false --feature-config=fbank.conf exp -");
  CHECK(
      Mentions(Words(text), {"<TypicalMean> [ 11 9 9 9 9 1 ] <TypicalVariance> [ 4 0 0 0 0 0 ]"}));
  CHECK(!std::filesystem::exists("ran"));
}

TEST_CASE_METHOD(WithKaldiSystem, "a graph and options that do not suit the model are refused",
                 "[app]") {
  const auto [change, flags, named] = GENERATE(table<std::string, std::string, std::string>(
      {{"", "--graph=", "needs --graph"},
       {"echo 9 >graph/num_pdfs", "", "found 9 pdfs, but the model has 8"},
       {"sed -i 's/^A /X /' graph/phones.txt", "", "phone 2 is 'X'"},
       {"sed -i '/^cb /d' graph/words.txt", "", "word 6"},
       {"rm graph/words.txt", "", "--graph-words"},
       {"touch data/spk2warp", "", "VTLN"},
       {"", "--nbest=2", "--nbest"},
       {"", "--lm-weight=2", "--acoustic-scale"},
       {"sed -i '/<Hybrid>/,$c <Symbols> 8 <blk> a b c d e f g </Symbols>' model.txt", "",
        "for a hybrid model"}}));
  CAPTURE(change, flags);
  CHECK(Mentions(
      RefusalOf(fmt::format("{}\nnnet-transcribe --graph=graph {} model.txt data", change, flags)),
      {"ERROR", named}));
}

}  // namespace
}  // namespace linnet::test
