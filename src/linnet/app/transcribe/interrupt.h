#pragma once

namespace linnet {

/// For as long as this lasts, Ctrl-C ends standard input and not the program, so that what has been
/// heard is printed. The program then ends by that signal. A second Ctrl-C ends it at once.
class InterruptEndsInput {
 public:
  explicit InterruptEndsInput(bool enabled);
  InterruptEndsInput(const InterruptEndsInput&) = delete;
  ~InterruptEndsInput();

 private:
  bool enabled_;
};

}  // namespace linnet
