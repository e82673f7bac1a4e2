#pragma once

#include <cstdint>
#include <string_view>

namespace linnet {

/// Progress on standard error. A terminal gets a bar under the printed lines; a log gets the lines.
class ProgressBar {
 public:
  /// `first` is where the count starts, after a resume.
  explicit ProgressBar(int64_t total, int64_t first = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(int64_t done, std::string_view status);
  void PrintLine(std::string_view line);

  /// Whether a bar exists that draws itself on a terminal.
  static bool IsInUse();
  /// Clears the line for other text, which must end in a newline. The next update draws it again.
  static void Erase();

 private:
  int64_t total_;
  int64_t first_;
  bool terminal_;
  double start_;
  double last_drawn_ = 0;
};

}  // namespace linnet
