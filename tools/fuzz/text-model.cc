
#include "harness.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  if (bytes.starts_with('\0')) return;
  Model model = Model::Read(FileOf(bytes));
  Exercise(model);
}

}  // namespace linnet::fuzz
