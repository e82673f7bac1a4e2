#include "linnet/base/random.h"
#include "linnet/decode/greedy.h"
#include "linnet/score/error-rate.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("a greedy path merges repeats, unless a blank parts them", "[decode]") {
  const Plain scores = {{0, 1, 0}, {0, 2, 1}, {3, 0, 0}, {0, 1, 0}, {0, 1, 2}};
  CHECK(CollapsePath(BestClasses(scores.View())) == std::vector{1, 1, 2});
}

TEST_CASE("errors are counted in words or in characters", "[decode]") {
  ErrorRate words(false);
  words.Add("the cat sat down", "the hat sat down now");
  words.Add("a b c d", "a  c d");
  CHECK(words.Line() == "%WER 37.50 [ 3 / 8, 1 ins, 1 del, 1 sub ]");
  ErrorRate characters(true);
  characters.Add("řeč  a", "reča");
  CHECK(characters.Line() == "%CER 40.00 [ 2 / 5, 0 ins, 1 del, 1 sub ]");
  ErrorRate noise(false);
  noise.Add("", "oh no");
  CHECK(noise.Line() == "%WER inf [ 2 / 0, 2 ins, 0 del, 0 sub ]");
}

}  // namespace
}  // namespace linnet::test
