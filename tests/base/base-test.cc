#include <algorithm>
#include <atomic>
#include <numeric>

#include "linnet/base/options.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct Settings {
  Settings() {
    options.Add("flag", &flag, "");
    options.Add("batch-size", &size, "", Options::kAtLeastOne);
    options.Add("rate", &rate, "");
    options.AddChoice("kind", &kind, {"a", "b"}, "");
  }
  std::vector<std::string> Parse(const std::string& line) { return options.Parse(Split(line)); }

  Options options;
  bool flag = false;
  int size = 1;
  float rate = 0;
  std::string kind = "a";
};

TEST_CASE("an error reads position, contexts, message", "[base]") {
  const auto fail = [] {
    WithContext("inner", [] { AtPosition("f:3", [] { throw Error("bad {}", 1); }); });
  };
  CHECK(ErrorOf([&] { AtPosition("g:9", [&] { WithContext("outer", fail); }); }) ==
        "f:3: outer: inner: bad 1");
}

TEST_CASE("options follow Kaldi's spelling rules and end at the first argument", "[base]") {
  Settings settings;
  CHECK(settings.Parse("--FLAG --batch_size=2 --Batch-Size=3 --rate=6.25e-05 in --kind=b") ==
        Split("in --kind=b"));
  CHECK(settings.flag);
  CHECK(settings.size == 3);
  CHECK(settings.rate == 6.25e-05F);
  CHECK(settings.kind == "a");
  CHECK(settings.Parse("--flag=f -- --rate") == Split("--rate"));
  CHECK_FALSE(settings.flag);
}

TEST_CASE("a config saved on Windows is read, and the command line wins", "[base]") {
  const Scratch scratch;
  WriteFile("conf", "\xef\xbb\xbf--batch-size=7 # seven\r\n\r\n--rate=2\r\n# note\r--kind = b");
  Settings settings;
  settings.Parse("--rate=5 --config=conf");
  CHECK(settings.size == 7);
  CHECK(settings.rate == 5);
  CHECK(settings.kind == "b");
}

TEST_CASE("a bad option is named with what was expected", "[base]") {
  const Scratch scratch;
  CHECK_REFUSES(Settings().Parse("--bach-size=2"), "'--bach-size'", "Did you mean --batch-size?");
  CHECK_REFUSES(Settings().Parse("--batch-size=0"), "--batch-size", "'0'", "at least 1");
  CHECK_REFUSES(Settings().Parse("--rate=nan"), "'nan'", "a number");
  CHECK_REFUSES(Settings().Parse("--flag="), "true or false");
  CHECK_REFUSES(Settings().Parse("--kind"), "--kind=VALUE");
  CHECK_REFUSES(Settings().Parse("--kind=c"), "one of a, b");
  WriteFile("conf", "--flag\nrate=1\n");
  CHECK_REFUSES(Settings().Parse("--config=conf"), "conf:2:", "--name=value");
  CHECK_REFUSES(Settings().Parse("--config=absent"), "absent", "No such file");
}

TEST_CASE("numbers are parsed whole or not at all", "[base]") {
  CHECK(ParseNumber<float>("+2E+2") == 200.0F);
  CHECK(ParseNumber<float>("1e-60") == 0.0F);
  CHECK(ParseNumber<int>("-12") == -12);
  for (const char* bad : {"", "0,25", "1.5x", "+-1", " 1"}) CHECK_FALSE(ParseNumber<double>(bad));
  CHECK_FALSE(ParseNumber<int>("3000000000"));
}

TEST_CASE("text is split into code points, and other bytes are refused", "[base]") {
  CHECK(SplitCharacters("ař語") == Split("a ř 語"));
  CHECK_REFUSES(SplitCharacters("caf\xe9"), "'caf\\xe9'", "expected UTF-8 text");
}

TEST_CASE("random numbers repeat and have the right moments", "[base]") {
  constexpr int kCount = 40000;
  Random random(3);
  CHECK(Random(3).Bits() == Random(3).Bits());
  CHECK(Random(3).Bits() != Random(4).Bits());
  CHECK(std::abs(Sum(kCount, [&](int) { return random.Uniform(2, 4); }) / kCount - 3) < 0.01);
  CHECK(std::abs(Sum(kCount, [&](int) { return random.Gaussian(); }) / kCount) < 0.02);
  CHECK(std::abs(Sum(kCount, [&](int) { return std::pow(random.Gaussian(), 2); }) / kCount - 1) <
        0.03);
  std::vector<int> sorted(50);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::vector<int> shuffled = sorted;
  random.Shuffle(shuffled);
  CHECK(shuffled != sorted);
  CHECK(std::ranges::is_permutation(shuffled, sorted));
}

TEST_CASE("the pool runs each task once, nested ones too", "[base][threads]") {
  const UseThreads threads(GENERATE(1, 2, 5));
  std::vector<std::atomic<int>> runs(21);
  for (int round = 0; round < 200; ++round) {
    ParallelFor(7,
                [&](int outer) { ParallelFor(3, [&](int inner) { ++runs[outer * 3 + inner]; }); });
  }
  CHECK(std::count(runs.begin(), runs.end(), 200) == 21);
}

TEST_CASE("the pool reports the first task's error, and carries on", "[base][threads]") {
  const UseThreads threads(3);
  CHECK_REFUSES(ParallelFor(40, [](int index) { Require(index < 17, "task {}", index); }),
                "task 17");
  std::atomic<int> sum = 0;
  ParallelFor(10, [&](int index) { sum += index; });
  CHECK(sum == 45);
}

}  // namespace
}  // namespace linnet::test
