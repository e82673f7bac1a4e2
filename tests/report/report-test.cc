// What a run's report says, from outputs whose errors are known.
#include "linnet/report/report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/testing.h"

namespace linnet::test {
namespace {

/// A loss of 1 for each row.
class RowCount final : public Loss {
 public:
  LossTotals Start(const Batch& /*batch*/, ConstMatrixView output, MatrixView /*diff*/) override {
    return {.loss = static_cast<double>(output.NumRows())};
  }
};

/// Logits at which each row's class in `path` wins.
Plain LogitsAlong(const std::vector<int>& path, int classes = 3) {
  return {static_cast<int>(path.size()), classes,
          [&](int row, int col) { return col == path[row] ? 5 : 0; }};
}

/// Shows the inspector one utterance. With `labels` for each row, they are its targets too.
LossTotals Inspect(Inspector& inspector, const std::string& key, const std::vector<int>& labels,
                   const Plain& logits, int feature_dim = 2) {
  Batch batch{.layout = SequenceLayout::Single(logits.rows), .keys = {key}, .labels = {labels}};
  batch.features.Assign(RandomPlain(logits.rows, feature_dim, 1).View());
  for (const int label : labels) batch.targets.push_back({{label, 1}});
  return inspector.Evaluate(batch, CpuFloat().Make(logits), {});
}

std::string WorstOf(const Inspector& inspector) {
  std::string text;
  for (const auto& [key, badness, wanted, heard] : inspector.worst)
    text += fmt::format("{} {:.2f} {}/{};", key, badness, Words(wanted), Words(heard));
  return text;
}

EpochMetrics MetricsOf(int epoch, const LossTotals& valid) {
  EpochMetrics metrics{.epoch = epoch,
                       .frames = 6000,
                       .valid = valid,
                       .learn_rate = 0.25,
                       .layers = {{"1 <Gru>", 0.5, 0.125}}};
  metrics.progress.steps = 7;
  metrics.progress.seconds = 2;
  metrics.progress.totals = {.loss = 30, .weight = 10};
  return metrics;
}

constexpr LossTotals kHeldOut = {.loss = 8, .weight = 4, .errors = 1, .scored = 5};

struct WithInspector {
  RowCount loss;
  Symbols symbols{std::vector<std::string>{"<blk>", "a", "b"}};
  Symbols no_symbols;
};

TEST_CASE_METHOD(WithInspector, "transcripts are ranked by their share of wrong symbols",
                 "[report]") {
  Inspector inspector(loss, symbols, Targets::kTranscripts, /*stack_frames=*/1);
  CHECK(Inspect(inspector, "right", {1, 1}, LogitsAlong({1, 1, 0, 1})).loss == 4);
  Inspect(inspector, "half", {1, 2}, LogitsAlong({1, 1, 0}));
  Inspect(inspector, "silent", {}, LogitsAlong({1, 0, 1}));
  CHECK(WorstOf(inspector) == "silent 2.00 /a a;half 0.50 a b/a;right 0.00 a a/a a;");
  CHECK(inspector.classes_wanted == std::set{1, 2});
  CHECK(inspector.classes_heard == std::set{0, 1});
}

TEST_CASE_METHOD(WithInspector, "a label is judged by the softmax of the mean logits", "[report]") {
  Inspector inspector(loss, symbols, Targets::kUtteranceLabels, 1);
  // The means are the logarithms of 1, 1 and 3.
  Inspect(inspector, "u", {1}, {{0, 4, 2 * std::log(3)}, {0, -4, 0}});
  CHECK(WorstOf(inspector) == "u 0.80 a/b;");
}

TEST_CASE_METHOD(WithInspector, "frame classes are shown as runs, and only the worst ten are kept",
                 "[report]") {
  Inspector inspector(loss, no_symbols, Targets::kFrameClasses, 1);
  Inspect(inspector, "u", {0, 0, 2, 2}, LogitsAlong({0, 1, 1, 2}));
  CHECK(WorstOf(inspector) == "u 0.50 0 2/0 1 2;");
  for (int count = 0; count < 12; ++count) Inspect(inspector, "right", {0}, LogitsAlong({0}));
  Inspect(inspector, "wrong", {0}, LogitsAlong({1}));
  CHECK(inspector.worst.size() == 10);
  CHECK(WorstOf(inspector).starts_with("wrong 1.00 0/1;u 0.50"));
}

TEST_CASE_METHOD(WithInspector, "the pictured utterance is the one nearest to 400 frames",
                 "[report]") {
  Inspector inspector(loss, symbols, Targets::kTranscripts, /*stack_frames=*/2);
  for (const int rows : {100, 190, 400, 10})
    Inspect(inspector, std::to_string(rows), {1}, Plain(rows, 3), /*feature_dim=*/6);
  CHECK(inspector.example.verdict.key == "190");
  CHECK(Plain(inspector.example.frames.View()) == RandomPlain(380, 3, 1));
  CHECK(Distance(inspector.example.posteriors.View(),
                 Plain(190, 3, [](int, int) { return 1.0 / 3; })) < 1e-6);
}

TEST_CASE("an epoch's line of JSON has means and rates, and gives back its score", "[report]") {
  const std::string line = MetricsOf(3, kHeldOut).JsonLine();
  CHECK(nlohmann::json::parse(line) == nlohmann::json::parse(R"({
    "epoch": 3, "steps": 7, "loss": 3, "valid_loss": 2, "valid_error_percent": 20,
    "learn_rate": 0.25, "seconds": 2, "frames_per_second": 3000,
    "layers": [{"name": "1 <Gru>", "weight_rms": 0.5, "gradient_rms": 0.125}]})"));
  CHECK(ValidationScore(line) == std::pair{20.0, 2.0});
  CHECK(ValidationScore(MetricsOf(3, {}).JsonLine()) == std::pair{HUGE_VAL, HUGE_VAL});
}

TEST_CASE_METHOD(WithInspector, "the page shows validation only if some data is held out",
                 "[report]") {
  Inspector inspector(loss, symbols, Targets::kTranscripts, 1);
  Inspect(inspector, "<key>", {1, 2}, LogitsAlong({1, 0}));
  const auto page_of = [&](const LossTotals& valid) {
    return ReportPage("exp", "A <summary>",
                      {MetricsOf(1, valid).JsonLine(), MetricsOf(2, valid).JsonLine()}, inspector,
                      /*held_out=*/valid.weight > 0);
  };
  const std::string page = page_of(kHeldOut);
  CHECK(Mentions(page, {"A &lt;summary&gt;", "Validation errors", "worst validation utterances",
                        "1 &lt;Gru&gt;", "<td>&lt;key&gt;<td", ">50%<td>a b<td>a\n"}));
  // The training loss of 3 is at the top of its chart, and the validation loss of 2 at the bottom.
  CHECK(
      Mentions(page, {R"(points="62.0,10.0 402.0,10.0 ")", R"(points="62.0,180.0 402.0,180.0 ")"}));
  CHECK_FALSE(Mentions(page_of({}), {"alidation"}));
}

TEST_CASE_METHOD(WithInspector, "the pictures keep to the likeliest classes and the first frames",
                 "[report]") {
  Inspector inspector(loss, no_symbols, Targets::kTranscripts, 1);
  constexpr int kClasses = 500;
  // 60,000 cells hold two frames of this size. Class 7 wins only in the third.
  Plain logits(3, kClasses, [](int, int col) { return col / 100.0; });
  logits(2, 7) = 100;
  inspector.example.verdict.key = "u";
  inspector.example.frames.Resize(3, 25'000);
  inspector.example.posteriors.Assign(logits.View());
  const std::string page = ReportPage("", "", {MetricsOf(1, {}).JsonLine()}, inspector, false);
  CHECK(Mentions(page, {"u, its start", ">499</text>", ">476</text>"}));
  CHECK_FALSE(Mentions(page, {">475</text>"}));
  CHECK_FALSE(Mentions(page, {">7</text>"}));
}

}  // namespace
}  // namespace linnet::test
