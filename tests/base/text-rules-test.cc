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

TEST_CASE("an alignment in little memory has the steps of the whole table", "[base]") {
  Random random(GENERATE(1, 2, 3));
  const auto sequence = [&](int length) {
    std::vector<int> items(length);
    for (int& item : items) item = static_cast<int>(random.Bits() % 3);
    return items;
  };
  const std::vector<int> reference = sequence(GENERATE(0, 70, 200));
  const std::vector<int> hypothesis = sequence(150);
  const std::vector<EditStep> whole = AlignEdits(reference, hypothesis);
  CHECK(std::ranges::count(whole, EditStep::kInsertion) ==
        CountEdits(reference, hypothesis).insertions);
  CHECK(AlignEdits(reference, hypothesis, /*most_cells=*/300) == whole);
}

}  // namespace
}  // namespace linnet::test
