#include "linnet/matrix/ops/sequences.h"

#include <algorithm>
#include <cmath>

#include "linnet/decode/greedy.h"
#include "linnet/matrix/ops/gather.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("rows and entries are moved by index", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const int cols = GENERATE(2, 37);
  CAPTURE(setup, cols);
  const Plain in = RandomPlain(4, cols, 1);
  const std::vector<int> sources = {3, -1, 0, 3, 1};
  RowMap map;
  map.Assign(sources, 4, setup.device);
  Framed out(setup, 5, cols);
  map.Gather(Framed(setup, in), out);
  map.Gather(Framed(setup, in), out, Write::kAdd);
  Plain want(5, cols, [&](int r, int c) { return sources[r] < 0 ? 0 : 2 * in(sources[r], c); });
  CHECK(out.Result() == want);
  CHECK_REFUSES(map.Assign({4}, 4, setup.device), "row 4");

  Entries entries;
  entries.Assign({{4, 1}, {0, 0}}, out);
  Framed values(setup, 1, 2);
  entries.Pick(out, values);
  CHECK(values.Result() == Plain{{want(4, 1), want(0, 0)}});
  entries.AddTo(values, out);
  want(4, 1) *= 2;
  want(0, 0) *= 2;
  CHECK(out.Result() == want);
  CHECK_REFUSES(entries.Assign({{0, cols}}, out), "outside");
}

TEST_CASE("groups of columns are summed and maximised, forward and backward", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  CAPTURE(setup);
  const std::vector<std::vector<int>> members = {{0, 1}, {1, 2}, {2, 4}};
  const ColumnGroups groups(
      3, 2, 5, [&](int group, int k) { return members[group][k]; }, setup.device);
  Framed in(setup, {{1, 5, 5, 9, -2}, {-3, -4, -6, 9, -5}});
  Framed diff(setup, {{1, 10, 100}, {2, 20, 200}});
  Framed out(setup, 2, 3);
  Framed in_diff(setup, 2, 5);
  groups.Sum(in, 2, out);
  CHECK(out.Result() == Plain{{12, 20, 6}, {-14, -20, -22}});
  groups.SumBackward(diff, 2, in_diff);
  CHECK(in_diff.Result() == Plain{{2, 22, 220, 0, 200}, {4, 44, 440, 0, 400}});
  groups.Max(in, out);
  CHECK(out.Result() == Plain{{5, 5, 5}, {-3, -4, -5}});
  groups.MaxBackward(in, out, diff, in_diff);
  CHECK(in_diff.Result() == Plain{{0, 11, 110, 0, 0}, {2, 20, 0, 0, 200}});
}

TEST_CASE("shifting and pooling stay inside each sequence", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const int offset = GENERATE(-9, -1, 0, 2);
  CAPTURE(setup, offset);
  const SequenceLayout layout({5, 0, 1, 3}, {{0, 2}});
  const std::vector<int> first = {0, 0, 2, 2, 2, 5, 6, 6, 6};
  const std::vector<int> last = {1, 1, 4, 4, 4, 5, 8, 8, 8};
  const auto source = [&](int r) { return std::clamp(r + offset, first[r], last[r]); };
  const Plain in = RandomPlain(9, 19, 1);
  Framed out(setup, 9, 19);
  ShiftFrames(Framed(setup, in), layout, offset, out);
  CHECK(out.Result() == Plain(9, 19, [&](int r, int c) { return in(source(r), c); }));

  Framed in_diff(setup, in);
  ShiftFramesBackward(Framed(setup, in), layout, offset, in_diff);
  const Plain scattered(9, 19, [&](int r, int c) {
    return in(r, c) + Sum(9, [&](int t) { return source(t) == r ? in(t, c) : 0; });
  });
  CHECK(Distance(in_diff.Result(), scattered) < setup.Tolerance());

  PoolSequences(Framed(setup, in), layout, {3, 2, 1}, out);
  const Plain pooled(9, 19, [&](int r, int c) {
    const int length = last[r] - first[r] + 1;
    return 3 * Sum(length, [&](int t) { return in(first[r] + t, c); }) / (2 * length + 1);
  });
  CHECK(Distance(out.Result(), pooled) < setup.Tolerance());
}

TEST_CASE("filtering over frames sees zeros outside each sequence", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const Taps taps = GENERATE(Taps{0, -1}, Taps{2, 2});
  CAPTURE(setup, taps.step);
  const SequenceLayout layout({6, 3});
  const Plain in = RandomPlain(9, 19, 1);
  const Plain old = RandomPlain(9, 19, 2);
  const Plain filter = RandomPlain(3, 19, 3);
  const auto tapped = [&](int r, int tap, int c) {
    const int source = r + taps.first + tap * taps.step;
    return source >= 0 && source < 9 && (source < 6) == (r < 6) ? in(source, c) : 0;
  };
  Framed out(setup, old);
  AddFilteredFrames(Framed(setup, in), layout, Framed(setup, filter), taps, out);
  const Plain filtered(9, 19, [&](int r, int c) {
    return old(r, c) + Sum(3, [&](int i) { return filter(i, c) * tapped(r, i, c); });
  });
  CHECK(Distance(out.Result(), filtered) < setup.Tolerance());
  Framed gradient(setup, filter);
  AddFilterGradient(Framed(setup, in), Framed(setup, old), layout, taps, gradient);
  const Plain summed(3, 19, [&](int i, int c) {
    return filter(i, c) + Sum(9, [&](int r) { return old(r, c) * tapped(r, i, c); });
  });
  CHECK(Distance(gradient.Result(), summed) < setup.Tolerance());
}

/// Minus the log of the summed probability of every path that spells the labels.
double CtcByEnumeration(const Plain& logits, const std::vector<int>& labels) {
  double total = 0;
  for (int code = 0; code < std::pow(logits.cols, logits.rows); ++code) {
    std::vector<int> path;
    double probability = 1;
    for (int t = 0, rest = code; t < logits.rows; ++t, rest /= logits.cols) {
      path.push_back(rest % logits.cols);
      probability *= std::exp(logits(t, path.back())) /
                     Sum(logits.cols, [&](int c) { return std::exp(logits(t, c)); });
    }
    if (CollapsePath(path) == labels) total += probability;
  }
  return -std::log(total);
}

TEST_CASE("CTC sums over every path, and its derivative is that sum's", "[matrix]") {
  const std::vector<std::vector<int>> labels = {{1, 2, 1}, {2, 2}, {}, {1}};
  const SequenceLayout layout({5, 3, 2, 1});
  Plain logits = RandomPlain(11, 3, 1, 2);
  const auto losses_by_enumeration = [&] {
    return Plain(4, 1, [&](int s, int) {
      return CtcByEnumeration(
          logits.Rows(layout.Sequences()[s].first_row, layout.Sequences()[s].length), labels[s]);
    });
  };
  const Plain want_losses = losses_by_enumeration();
  const Plain want_diff(11, 3, [&](int r, int c) {
    const double value = std::exchange(logits(r, c), logits(r, c) + 1e-7);
    const Plain moved = losses_by_enumeration();
    logits(r, c) = value;
    return Sum(4, [&](int s) { return moved(s, 0) - want_losses(s, 0); }) / 1e-7;
  });
  for (const Setup& setup : Setups()) {
    CAPTURE(setup);
    Framed losses(setup, 4, 1);
    Framed diff(setup, 11, 3);
    Ctc().Evaluate(Framed(setup, logits), layout, labels, losses, diff);
    CHECK(Distance(losses.Result(), want_losses) < setup.Tolerance());
    CHECK(Distance(diff.Result(), want_diff) < 1e-5);
  }
}

TEST_CASE("CTC holds on a long utterance, and refuses labels that cannot fit", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  CAPTURE(setup);
  // With uniform scores the likelihood is a count of paths: (T + L) choose 2L, if no label repeats.
  constexpr int kFrames = 900;
  constexpr int kLabels = 301;
  std::vector<int> labels(kLabels);
  for (int i = 0; i < kLabels; ++i) labels[i] = 1 + i % 4;
  const double log_paths = std::lgamma(kFrames + kLabels + 1) - std::lgamma(2 * kLabels + 1) -
                           std::lgamma(kFrames - kLabels + 1);
  Framed losses(setup, 2, 1);
  Framed diff(setup, kFrames + 2, 30);
  Ctc().Evaluate(setup.Make(Plain(kFrames + 2, 30)), SequenceLayout({kFrames, 2}), {labels, {3, 3}},
                 losses, diff);
  CHECK(Distance(losses.Result().Rows(0, 1), {{kFrames * std::log(30) - log_paths}}) <
        setup.Tolerance());
  CHECK(std::isinf(losses.Result()(1, 0)));
  CHECK(diff.Result().Rows(kFrames, 2) == Plain(2, 30));
  CHECK(Ctc::FramesNeeded({3, 3}) == 3);
  CHECK_REFUSES(Ctc().Evaluate(diff, SequenceLayout::Single(kFrames + 2), {{30}},
                               losses.View().Rows(0, 1), {}),
                "label 30");
}

}  // namespace
}  // namespace linnet::test
