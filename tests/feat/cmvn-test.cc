#include "linnet/feat/cmvn.h"

#include "support/pitches.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// Features that are not logarithms have no level to tell pauses by.
FrontendOptions WithoutPauses() { return {.use_log_fbank = false, .subtract_mean = true}; }

Plain Normalized(CmvnStream& stream, const Plain& values, int chunk) {
  const CuMatrix<float> frames(values.View(), Device::Cpu());
  CuMatrix<float> out(Device::Cpu());
  for (int first = 0; first < values.rows; first += chunk) {
    const int count = std::min(chunk, values.rows - first);
    out.AppendRows(stream.Accept(frames.View().Rows(first, count), first + count == values.rows));
  }
  return out.View();
}

TEST_CASE("measured audio is normalised as the front end normalises a whole utterance", "[feat]") {
  const FrontendOptions options{.sample_frequency = 8000,
                                .subtract_mean = true,
                                .divide_by_deviation = GENERATE(false, true)};
  const std::vector<float> samples = Pitches(".ab.b");
  CmvnStream stream(options);
  stream.Measure(std::span(samples).first(999), 8000);
  stream.Measure(std::span(samples).subspan(999), 8000);
  const CuMatrix<float> plain = Frontend(options.WithoutCmvn()).Features(samples);
  CHECK(Distance(Normalized(stream, plain.View(), 7), Frontend(options).Features(samples).View()) <
        1e-4);
}

TEST_CASE("live audio starts from the typical values, which count as 200 frames", "[feat]") {
  FrontendOptions options = WithoutPauses();
  options.typical_mean = {10};
  options.typical_variance = {1};
  CmvnStream stream(options);
  const Plain expected(300, 1,
                       [](int row, int) { return 20 - (2000 + 20.0 * (row + 1)) / (201 + row); });
  CHECK(Distance(Normalized(stream, Plain(300, 1, [](int, int) { return 20; }), 11), expected) <
        1e-5);
}

TEST_CASE("without typical values, the first 200 frames of live audio wait", "[feat]") {
  const FrontendOptions options = WithoutPauses();
  const Plain ramp(201, 1, [](int row, int) { return row; });
  const CuMatrix<float> frames(ramp.View(), Device::Cpu());
  CmvnStream stream(options);
  CHECK(stream.Accept(frames.View().Rows(0, 199), false).NumRows() == 0);
  const Plain rest = stream.Accept(frames.View().Rows(199, 2), false);
  CHECK(rest == Plain(201, 1, [](int row, int) { return row < 200 ? row - 99.5 : 100; }));
}

TEST_CASE("live statistics forget an earlier level", "[feat]") {
  const FrontendOptions options = WithoutPauses();
  CmvnStream stream(options);
  const Plain out =
      Normalized(stream, Plain(18000, 1, [](int row, int) { return row / 12000; }), 500);
  CHECK(std::abs(out(17999, 0) - std::exp(-1)) < 1e-3);
}

TEST_CASE("a pause of any length leaves live statistics as they were", "[feat]") {
  FrontendOptions options{.num_mel_bins = 3, .subtract_mean = true};
  options.typical_mean = options.typical_variance = {9, 9, 9};
  const auto sound_after_pause = [&](int frames) {
    CmvnStream stream(options);
    const Plain values(frames + 20, 3,
                       [&](int row, int) { return row / 10 == 1 || row >= frames + 10 ? 12 : 2; });
    return Normalized(stream, values, 50).Rows(frames + 10, 10);
  };
  CHECK(sound_after_pause(9000) == sound_after_pause(100));
  CHECK(sound_after_pause(30) != sound_after_pause(100));
}

}  // namespace
}  // namespace linnet::test
