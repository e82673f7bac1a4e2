#include "linnet/base/edit-distance.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/random.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("case follows Unicode's full rules", "[base]") {
  CHECK(LowerCase("Ο ΔΡΌΜΟΣ, Σ ΣΑΣ'Α") == "ο δρόμος, σ σασ'α");
  CHECK(LowerCase("ÉŁĎ ЯЁ Ա İ 𐐀 山 1") == "éłď яё ա i\u0307 𐐨 山 1");
  CHECK(UpperCase("straße ﬁ ΐ ÿ ăā ς") == "STRASSE FI Ι\u0308\u0301 Ÿ ĂĀ Σ");
  CHECK(FoldCase("Straße δρόμος") == FoldCase("STRASSE ΔΡΌΜΟ") + FoldCase("Σ"));
}

/// By the textbook's table.
std::vector<EditStep> StepsOfWholeTable(const std::vector<int>& wanted,
                                        const std::vector<int>& heard) {
  std::vector table(wanted.size() + 1, std::vector<size_t>(heard.size() + 1));
  for (size_t r = 0; r <= wanted.size(); ++r) {
    for (size_t h = 0; h <= heard.size(); ++h) {
      table[r][h] = r + h;
      if (r == 0 || h == 0) continue;
      const size_t paired = table[r - 1][h - 1] + (wanted[r - 1] == heard[h - 1] ? 0 : 1);
      table[r][h] = std::min({table[r - 1][h] + 1, table[r][h - 1] + 1, paired});
    }
  }
  std::vector<EditStep> steps;
  for (size_t r = wanted.size(), h = heard.size(); r + h > 0;) {
    EditStep step = EditStep::kPair;
    if (r > 0 && table[r - 1][h] < table[r][h]) step = EditStep::kDeletion;
    if (h > 0 && table[r][h - 1] < table[r][h]) step = EditStep::kInsertion;
    steps.insert(steps.begin(), step);
    if (step != EditStep::kInsertion) --r;
    if (step != EditStep::kDeletion) --h;
  }
  return steps;
}

TEST_CASE("an alignment in little memory has the steps of the whole table", "[base]") {
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const int longest = trial % 10 == 0 ? 150 : 8;
    const int kinds = 1 + random.Below(6);
    std::array<std::vector<int>, 2> texts;
    for (std::vector<int>& text : texts) {
      text.resize(random.Below(longest));
      for (int& item : text) item = random.Below(kinds);
    }
    CAPTURE(texts);
    const std::vector<EditStep> expected = StepsOfWholeTable(texts[0], texts[1]);
    REQUIRE(AlignEdits(texts[0], texts[1]) == expected);
    REQUIRE(EditAligner(texts[0], texts[1], /*spacing=*/1 + trial % 7).Steps() == expected);
  }
}

}  // namespace
}  // namespace linnet::test
