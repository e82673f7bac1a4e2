// Checkpoints, reports and ranks.
#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

/// Kills `victim` as soon as the job in the background has written a new checkpoint.
std::string KillAtCheckpoint(const std::string& job, const std::string& victim) {
  return fmt::format(
      "sum() {{ cksum exp/checkpoint 2>&1 || true; }}; before=$(sum)\n{} &\n"
      "while [[ $(sum) == \"$before\" ]] && kill -0 $!; do :; done\nkill -9 {} || true; wait $! || "
      "true\n",
      job, victim);
}

TEST_CASE_METHOD(WithTones, "a killed run resumes, and ends with the same bits", "[app]") {
  const std::string train =
      fmt::format("nnet-train --config=conf {} ",
                  GENERATE("--epochs=150 --optimizer=adamw", "--epochs=150 --optimizer=sgd",
                           "--epochs=30 --optimizer=adamw --noise=wav --rooms=simulated "
                           "--speed-change=0.1 --average=29"));
  ShellOutput(train + "proto data whole");
  for (int kills = 0; kills < 5; ++kills)
    ShellOutput(KillAtCheckpoint(train + "--checkpoint-seconds=0 proto data exp", "$!"));
  REQUIRE_FALSE(std::filesystem::exists("exp/final.nnet"));
  CHECK(Mentions(Shell(train + "proto data exp").err,
                 {"Resuming after step", "Wrote exp/final.nnet"}));
  CHECK(ReadFile("exp/final.nnet") == ReadFile("whole/final.nnet"));
  CHECK(ShellOutput("cut -d, -f1-6 exp/metrics.jsonl") ==
        ShellOutput("cut -d, -f1-6 whole/metrics.jsonl"));
  CHECK(ShellOutput("ls exp") ==
        "best.nnet\ncheckpoint\nfinal.nnet\nlatest.nnet\nmetrics.jsonl\nreport.html\n");
}

TEST_CASE_METHOD(WithTones, "a folder's run is never mixed with another", "[app]") {
  ShellOutput("nnet-train --epochs=1 proto data exp; mkdir kept; cp -r exp data wav proto kept");
  const auto error_after = [](const std::string& change, const std::string& flags = "") {
    const Outcome outcome =
        Shell("cp -r kept/* .\n" + change + "\nnnet-train --epochs=1 " + flags + " proto data exp");
    CHECK(outcome.status == 255);
    CHECK(ReadFile("exp/final.nnet") == ReadFile("kept/exp/final.nnet"));
    UNSCOPED_INFO(outcome.err);
    return outcome.err;
  };
  CHECK(Mentions(error_after("", "--gain=2"), {"--gain was '0' and is now '2'", "--restart"}));
  CHECK(Mentions(error_after("sed -i 's/^ab ab/ab ba/' data/text"),
                 {"transcripts or targets changed"}));
  CHECK(Mentions(error_after("sed -i 's/^ab ab/ab ax/' data/text"), {"'x'", "--restart"}));
  CHECK(Mentions(error_after("echo 'c wav/a.wav' >>data/wav.scp; echo 'c a' >>data/text"),
                 {"list of training utterances changed"}));
  CHECK(Mentions(error_after("cp wav/ba.wav wav/ab.wav"), {"audio or features changed"}));
  CHECK(Mentions(error_after("sed -i s/24/26/ proto"), {"prototype changed"}));
  CHECK(Mentions(error_after("truncate -s -1 exp/checkpoint"), {"exp/checkpoint", "checksum"}));
  CHECK(Mentions(error_after("echo junk >exp/checkpoint"),
                 {"exp/checkpoint", "expected a checkpoint"}));
  CHECK(Mentions(error_after("sed -i '1s/ 1 / 2 /' exp/checkpoint"), {"version '2'"}));
  CHECK(Mentions(Shell("nnet-train --epochs=2 --restart proto data exp").err,
                 {"epoch 1/2", "Wrote"}));
}

TEST_CASE_METHOD(WithTones, "an early stop averages the epochs that turned out to be the last",
                 "[app]") {
  // The validation's transcripts are wrong, so it soon stalls. At one rate, the number of epochs
  // does not change the steps.
  ShellOutput("cp -r data wrong; sed -i 's/ .*/ b/' wrong/text");
  const std::string train =
      "nnet-train --config=conf --warmup=0 --final-learn-rate-share=1 --valid-data=wrong "
      "--average=3 ";
  const std::string early = train + "--epochs=100 --patience=4 proto data early";
  REQUIRE(Mentions(Shell(early).err, {"Stopping early"}));
  const size_t epochs = Split(ReadFile("early/metrics.jsonl"), "\n").size();
  ShellOutput(fmt::format("{} --epochs={} proto data planned", train, epochs));
  CHECK(ReadFile("early/final.nnet") == ReadFile("planned/final.nnet"));
  CHECK(ReadFile("early/final.nnet") != ReadFile("early/latest.nnet"));
  ShellOutput("rm early/final.nnet; " + early);  // From its checkpoint.
  CHECK(ReadFile("early/final.nnet") == ReadFile("planned/final.nnet"));
}

TEST_CASE_METHOD(WithTones, "only log mel energies can have their spectrum changed", "[app]") {
  const std::string flag = GENERATE("--freq-warp=0.1", "--equalizer=6", "--noisy-share=1");
  const auto train = [&](const std::string& frontend, const std::string& arguments) {
    WriteFile("proto",
              "<Frontend> " + frontend + " </Frontend>\n<AffineTransform> <OutputDim> auto");
    return Shell("nnet-train --epochs=1 " + arguments);
  };
  CHECK(Mentions(train("<Type> mfcc", flag + " proto data refused").err, {"log mel energies"}));
  REQUIRE(train("<Type> fbank", "proto data plain").status == 0);
  REQUIRE(train("<Type> fbank", flag + " proto data varied").status == 0);
  CHECK(ReadFile("plain/final.nnet") != ReadFile("varied/final.nnet"));
}

TEST_CASE_METHOD(WithTones, "a run that diverges says where, and keeps a sound model", "[app]") {
  WriteFile("proto", "<AffineTransform> <OutputDim> 8\n<AffineTransform> <OutputDim> auto\n");
  const Outcome outcome =
      Shell("nnet-train --optimizer=sgd --max-grad-norm=0 --learn-rate=1e20 proto data exp");
  INFO(outcome.err);
  CHECK(Mentions(outcome.err,
                 {"epoch 1", "batch", "--learn-rate", "last good model is exp/latest.nnet"}));
  CHECK_FALSE(std::filesystem::exists("exp/final.nnet"));
  CHECK(ShellOutput("nnet-transcribe exp/latest.nnet wav/a.wav").starts_with("a"));
}

TEST_CASE_METHOD(WithTones, "each epoch is measured, and the report keeps users' text as text",
                 "[app]") {
  ShellOutput(
      "sed -i 's/ .*/ <script>alert(1)<\\/script>/' data/text; sed -i 's/^/<img>/' data/*\n"
      "nnet-train --config=conf --epochs=3 --units=words proto data '<b>'");
  const std::vector<std::string> lines = Split(ReadFile("<b>/metrics.jsonl"), "\n");
  REQUIRE(lines.size() == 3);
  const auto last = nlohmann::json::parse(lines[2]);
  CHECK(last.at("epoch") == 3);
  CHECK(last.at("steps") == 21);
  CHECK(last.at("loss") < nlohmann::json::parse(lines[0]).at("loss"));
  CHECK(last.at("layers").at(0).at("name") == "3 <Gru>");
  const std::string page = ReadFile("<b>/report.html");
  CHECK(Mentions(page,
                 {"After epoch 3 of 3", "&lt;script&gt;alert(1)", "&lt;img&gt;", "Gradient size"}));
  for (const char* markup : {"<script", "<img", "<b>", "<Gru>", "<blk>", "src=", "href="})
    CHECK_FALSE(Mentions(page, {markup}));
}

#ifdef LINNET_HAS_MPI
constexpr const char* kTwoRanks =
    "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -n 2 ";

TEST_CASE_METHOD(WithTones, "two ranks match one rank with the same batches", "[mpi]") {
  // The last batch has one utterance, so one rank has none.
  const std::string train = "nnet-train --config=conf --epochs=2 --batch-size=13 --use-gpu=no ";
  ShellOutput(train + "proto data one; " + kTwoRanks + train + "proto data two");
  Model one = Model::Read("one/final.nnet");
  Model two = Model::Read("two/final.nnet");
  const auto others = two.nnet.Parameters();
  for (size_t index = 0; const ParameterSlot& slot : one.nnet.Parameters())
    CHECK(Distance(slot.parameter->Value(), others.at(index++).parameter->Value()) < 1e-4);
  CHECK(Mentions(ReadFile("two/report.html"), {"2 ranks"}));
}

TEST_CASE_METHOD(WithTones, "a dead rank ends the job, which then resumes", "[mpi]") {
  const std::string train = std::string(kTwoRanks) +
                            "bash -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec \"$@\"' - nnet-train "
                            "--config=conf --epochs=150 --use-gpu=no ";
  ShellOutput(train + "proto data whole");
  const Outcome killed =
      Shell(KillAtCheckpoint(train + "--checkpoint-seconds=0 proto data exp 2>&1", "$(<pid1)"));
  CHECK(Mentions(killed.out, {"rank 1", "signal 9"}));
  CHECK(Mentions(Shell(train + "proto data exp").err, {"Resuming after step"}));
  CHECK(ReadFile("exp/final.nnet") == ReadFile("whole/final.nnet"));
}
#endif

}  // namespace
}  // namespace linnet::test
