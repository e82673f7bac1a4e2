#include "harness.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  if (AsksForLargeNetwork(bytes)) return;
  Input input(FileOf(bytes));
  Model model =
      ModelFile(input, ModelFile::Kind::kEither, [] { return 8000.0F; }).Finish({}, Device::Cpu());
  Exercise(model);
}

}  // namespace linnet::fuzz
