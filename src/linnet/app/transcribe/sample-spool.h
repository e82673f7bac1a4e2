#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace linnet {

/// Samples that wait their turn in a temporary file, so that memory does not grow with a
/// recording's length. The file has no name, and so goes with the program.
class SampleSpool {
 public:
  SampleSpool();

  void Write(std::span<const float> samples);
  /// Ends the writing.
  void Rewind();
  /// The next samples, which last until the next call. Empty at the end.
  std::span<const float> Next();
  double ShareRead() const { return written_ > 0 ? read_ / written_ : 1; }

 private:
  void Check(bool succeeded) const;

  std::string folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  std::vector<float> block_;
  double written_ = 0;
  double read_ = 0;
};

}  // namespace linnet
