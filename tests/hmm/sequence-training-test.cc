// The programs of sequence training, against sums over every path of a small lattice.
#include <array>
#include <cmath>

#include "linnet/base/text.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

constexpr int kFrames = 4;
constexpr int kPdfs = 4;

// Each pdf has a self-loop and an exit: ids 1 and 2 are on pdf 0, 3 and 4 on pdf 1, and so on.
// Phone 2 has two pdfs, which tells MPE from sMBR. Phones 1 and 3 can serve as silences.
constexpr const char* kThreePhones =
    "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones> "
    "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
    "</TopologyEntry> </Topology> <Triples> 4 1 0 0 2 0 1 2 0 2 3 0 3 </Triples> "
    "<LogProbs> [ 0 -1 -1 -1 -1 -1 -1 -1 -1 ] </LogProbs> </TransitionModel>";

int PdfOf(int id) { return (id - 1) / 2; }
int PhoneOf(int id) { return std::array{1, 2, 2, 3}.at(PdfOf(id)); }

using Alignment = std::array<int, kFrames>;

/// An arc of the lattice. Every path is one first word and one second word.
struct LatticeWord {
  std::array<int, 2> ids;
  double graph_cost;
  double acoustic_cost;
};

constexpr auto kFirstWords = std::to_array<LatticeWord>(
    {{{1, 2}, 0.5, 2}, {{3, 4}, 1, 1}, {{5, 6}, 0.25, 3}, {{7, 8}, 2, 0}});
// None has pdf 3 in the last frame.
constexpr auto kSecondWords =
    std::to_array<LatticeWord>({{{3, 4}, 1.5, 1}, {{5, 6}, 0, 2}, {{8, 2}, 0.75, 0.5}});

/// The utterance's frames are one-hot, so the weights are the outputs: a column for each frame.
struct WithLattice : Scratch {
  WithLattice() {
    WriteFile("hmm", kThreePhones);
    WriteFile("feats", "u [ 1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1 ]\n");
    std::string model = "<LinearTransform> 4 4 [";
    for (int pdf = 0; pdf < kPdfs; ++pdf) {
      model += "\n";
      for (int frame = 0; frame < kFrames; ++frame) model += fmt::format("{} ", start(pdf, frame));
    }
    WriteFile("model", model + "] <Softmax> 4 4");
    WriteFile("lattices", "u \n" + Arcs(0, kFirstWords) + Arcs(1, kSecondWords) + "2\n\n");
    Align({7, 8, 3, 4});
  }

  static std::string Arcs(int from, std::span<const LatticeWord> words) {
    std::string text;
    for (const auto& [ids, graph_cost, acoustic_cost] : words) {
      text += fmt::format("{} {} 9 {},{},{}_{}\n", from, from + 1, graph_cost, acoustic_cost,
                          ids[0], ids[1]);
    }
    return text;
  }

  void Align(const Alignment& ids) {
    alignment = ids;
    WriteFile("ali", fmt::format("u {} {} {} {}\n", ids[0], ids[1], ids[2], ids[3]));
  }

  double AcousticScore(const Plain& outputs, const Alignment& path) const {
    return acoustic_scale * Sum(kFrames, [&](int frame) {
             const int pdf = PdfOf(path[frame]);
             return outputs(pdf, frame) - scaled_log_priors[pdf];
           });
  }

  /// The sum over all paths of exp(score) * value(path).
  double SumOverEveryPath(const Plain& outputs,
                          const std::function<double(const Alignment&)>& value) const {
    double sum = 0;
    for (const LatticeWord& first : kFirstWords) {
      for (const LatticeWord& second : kSecondWords) {
        const Alignment path = {first.ids[0], first.ids[1], second.ids[0], second.ids[1]};
        const double graph_cost = lm_scale * (first.graph_cost + second.graph_cost);
        const double old_cost =
            acoustic_scale * old_acoustic_scale * (first.acoustic_cost + second.acoustic_cost);
        sum += std::exp(AcousticScore(outputs, path) - graph_cost - old_cost) * value(path);
      }
    }
    return sum;
  }

  double Total(const Plain& outputs) const {
    return SumOverEveryPath(outputs, [](const Alignment&) { return 1; });
  }

  double Mmi(const Plain& outputs) const {
    return AcousticScore(outputs, alignment) - std::log(Total(outputs));
  }

  /// The weights after one step up the objective, at a learning rate of 1. As in Kaldi, the step
  /// lacks the factor of the acoustic scale.
  Plain AfterStep(const std::function<double(const Plain&)>& objective) const {
    constexpr double kNudge = 1e-5;
    return {kPdfs, kFrames, [&](int pdf, int frame) {
              Plain above = start;
              Plain below = start;
              above(pdf, frame) += kNudge;
              below(pdf, frame) -= kNudge;
              const double slope = (objective(above) - objective(below)) / (2 * kNudge);
              return start(pdf, frame) + slope / acoustic_scale;
            }};
  }

  /// Returns the log.
  std::string Train(const std::string& program, const std::string& flags = "") const {
    std::filesystem::remove("out");
    return Shell(fmt::format("nnet-train-{}-sequential --use-gpu=no --learn-rate=1 "
                             "--acoustic-scale={} --lm-scale={} --old-acoustic-scale={} {} "
                             "model hmm ark:feats ark:lattices ark:ali out",
                             program, acoustic_scale, lm_scale, old_acoustic_scale, flags))
        .err;
  }

  static Plain Trained() { return Model::Read("out").nnet.Parameters().at(0).parameter->Value(); }

  static double NumberAfter(const std::string& label, const std::string& log) {
    INFO(log);
    REQUIRE(Mentions(log, {label}));
    return std::stod(log.substr(log.find(label) + label.size()));
  }

  Plain start = RandomPlain(kPdfs, kFrames, /*seed=*/1);
  Alignment alignment{};
  double acoustic_scale = 0.5;
  double lm_scale = 0.75;
  double old_acoustic_scale = 0.25;
  std::array<double, kPdfs> scaled_log_priors{};
};

TEST_CASE_METHOD(WithLattice, "MMI steps up the alignment's share of all paths", "[hmm]") {
  std::string flags;
  SECTION("without priors") {}
  SECTION("with priors") {
    WriteFile("counts", "[ 1 2 3 4 ]");
    flags = "--class-frame-counts=counts --prior-scale=0.5";
    for (int pdf = 0; pdf < kPdfs; ++pdf) scaled_log_priors[pdf] = 0.5 * std::log((pdf + 1) / 10.0);
  }
  const std::string log = Train("mmi", flags);
  CHECK(std::abs(NumberAfter("MMI-objective/frame is", log) - Mmi(start) / kFrames) < 1e-5);
  CHECK(Mentions(log, {"over 4 frames, 0 of them dropped"}));
  CHECK(Distance(Trained(), start) > 0.1);
  CHECK(Distance(Trained(), AfterStep([&](const Plain& outputs) { return Mmi(outputs); })) < 1e-5);
  CHECK(Model::Read("out").nnet.GetComponent(1).Marker() == "<Softmax>");
}

TEST_CASE_METHOD(WithLattice, "MMI drops a frame whose aligned pdf the lattice lacks", "[hmm]") {
  Align({1, 2, 7, 8});
  Plain expected = AfterStep([&](const Plain& outputs) { return Mmi(outputs); });
  CHECK(Mentions(Train("mmi", "--drop-frames=false"), {"0 of them dropped"}));
  CHECK(Distance(Trained(), expected) < 1e-5);

  for (int pdf = 0; pdf < kPdfs; ++pdf) expected(pdf, kFrames - 1) = start(pdf, kFrames - 1);
  CHECK(Mentions(Train("mmi"), {"1 of them dropped"}));
  CHECK(Distance(Trained(), expected) < 1e-5);
}

TEST_CASE_METHOD(WithLattice, "MPE and sMBR step up the expected number of correct frames",
                 "[hmm]") {
  const bool by_pdf = GENERATE(false, true);
  const std::string silence =
      GENERATE("", "--silence-phones=1:3", "--silence-phones=1:3 --one-silence-class");
  CAPTURE(by_pdf, silence);
  const auto is_silence = [&](int id) { return !silence.empty() && PhoneOf(id) != 2; };
  const auto is_correct = [&](int id, int aligned) {
    if (is_silence(id)) return silence.ends_with("--one-silence-class") && is_silence(aligned);
    return by_pdf ? PdfOf(id) == PdfOf(aligned) : PhoneOf(id) == PhoneOf(aligned);
  };
  const auto correct_frames = [&](const Alignment& path) {
    return Sum(kFrames, [&](int frame) { return is_correct(path[frame], alignment[frame]); });
  };
  const auto objective = [&](const Plain& outputs) {
    return SumOverEveryPath(outputs, correct_frames) / Total(outputs);
  };

  const std::string log = Train("mpe", fmt::format("--do-smbr={} {}", by_pdf, silence));
  CHECK(std::abs(NumberAfter("frame-accuracy is", log) - objective(start) / kFrames) < 1e-5);
  CHECK(Distance(Trained(), start) > 0.01);
  CHECK(Distance(Trained(), AfterStep(objective)) < 1e-5);
}

TEST_CASE_METHOD(WithLattice, "an utterance without a fitting lattice and alignment is skipped",
                 "[hmm]") {
  const std::string frames = ReadFile("feats").substr(1);
  const std::string lattice = ReadFile("lattices").substr(1);
  // Three are good. v has no alignment, w an empty lattice, and x an alignment that is too short.
  WriteFile("feats", Join({"a", "b", "c", "v", "w", "x", ""}, frames));
  WriteFile("lattices", Join({"a", "b", "c", "v", "w \n\nx", ""}, lattice));
  WriteFile("ali", Join({"a", "b", "c", "w", "x 7 8\n"}, " 7 8 3 4\n"));
  const std::string log = Train("mmi");
  INFO(log);
  CHECK(Mentions(log, {"Done 3 files, 2 with no tgt_mats, 1 with other errors", "over 12 frames"}));
  CHECK(Mentions(log, {"no alignment", "an empty one", "its lattice 4 and its alignment 2"}));
}

TEST_CASE_METHOD(WithLattice, "inputs of sequence training that do not belong together are refused",
                 "[hmm]") {
  CHECK(Mentions(Train("mpe", "--silence-phones=1,3"), {"ERROR", "--silence-phones", "'1,3'"}));
  Align({7, 8, 3, 9});
  CHECK(Mentions(Train("mmi"), {"ERROR", "'u'", "transition-id 9", "1 to 8"}));
  Align({7, 8, 3, 4});
  WriteFile("lattices", "u \n0 1 9 0,0,1_1_1_12\n1\n\n");
  CHECK(Mentions(Train("mpe"), {"ERROR", "'u'", "transition-id 12"}));
  WriteFile("model", "<LinearTransform> 1 4 [ 1 2 3 4 ]");
  CHECK(Mentions(Train("mmi"), {"ERROR", "hmm has 4 pdfs, but model has 1 outputs"}));
  CHECK_FALSE(std::filesystem::exists("out"));
}

TEST_CASE_METHOD(Scratch, "train-transitions gives shares of the counts, pooled or floored",
                 "[hmm]") {
  // Both states have pdf 0.
  WriteFile("hmm",
            "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones> <State> 0 "
            "<PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
            "</TopologyEntry> </Topology> <Triples> 2 1 0 0 2 0 0 </Triples> "
            "<LogProbs> [ 0 0 0 0 0 ] </LogProbs> </TransitionModel>");
  WriteFile("ali", "a 1 1 1 2 4\nb 4 4 4\n");
  const auto probabilities = [](const std::string& flags) {
    const std::string text = ShellOutput(
        "train-transitions --binary=false --transition-min-count=4 " + flags + " hmm ark:ali -");
    const std::vector<std::string> logs = Split(text.substr(text.find('[') + 1));
    return Plain(1, 4, [&](int, int index) { return std::exp(std::stod(logs.at(index + 1))); });
  };
  CHECK(Distance(probabilities("--transition-floor=0.001"), {{0.75, 0.25, 0.001, 0.999}}) < 1e-5);
  CHECK(Distance(probabilities("--share-for-pdfs"), {{0.375, 0.625, 0.375, 0.625}}) < 1e-6);
}

}  // namespace
}  // namespace linnet::test
