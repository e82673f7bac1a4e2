
#include "linnet/hmm/transition-model.h"

#include "harness.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  TransitionModel model = TransitionModel::Read(FileOf(bytes));
  for (int id = 1; id <= model.NumIds(); ++id)
    Expect(model.Of(id).pdf >= 0 && model.Of(id).pdf < model.NumPdfs(), "a pdf is out of range");
  for (const bool flag : {false, true}) {
    model.Write("/dev/null", /*binary=*/flag);
    model.Estimate(std::vector<double>(model.NumIds() + 1, 9), {.share_for_pdfs = flag});
  }
}

}  // namespace linnet::fuzz
