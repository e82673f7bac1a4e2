
#include "harness.h"
#include "linnet/io/output.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  // What the lines may name, in the working directory.
  static const bool written = [] {
    Output file("ark");
    file.Write("a [ 1 2 3\n4 5 6 ]\nb [ 7 8 ]\n");
    file.Close();
    return true;
  }();
  if (!written || bytes.find('/') != std::string::npos) return;
  const std::string path = FileOf(bytes);
  ReadTableAs<CuMatrix<float>, std::vector<float>>("scp,p:" + path);
  TableLookup<CuMatrix<float>>("scp:" + path).Find("a");
}

}  // namespace linnet::fuzz
