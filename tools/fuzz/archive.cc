
#include "harness.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  const std::string path = FileOf(bytes);
  ReadTableAs<CuMatrix<float>, std::vector<float>, std::vector<int>, Posterior, int, float>("ark:" +
                                                                                            path);
  TableLookup<std::vector<int>> sorted("ark,s,cs,p:" + path);
  for (const char* key : {"a", "u1", "z"}) sorted.Find(key);
}

}  // namespace linnet::fuzz
