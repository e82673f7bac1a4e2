#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "linnet/io/descriptor.h"

namespace linnet {

/// Bytes to a file, a pipe or a string. A regular file is written under another name and renamed
/// by Close, so a run that fails or is killed leaves the old file whole.
class Output {
 public:
  explicit Output(std::string_view wxfilename);
  /// Keeps the bytes for Text().
  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void Write(std::string_view bytes);
  /// Passes the bytes on, if a reader may be waiting for them.
  void Flush();
  /// Writes the last bytes, and leaves only the rename for Close.
  void Complete();
  /// Nothing counts as written until this has returned.
  void Close();
  /// The same, and a power cut then leaves the old file or the new one.
  void CloseDurably();

  int64_t Offset() const { return written_ + std::ssize(buffer_); }
  const std::string& Text() const { return buffer_; }

 private:
  void OpenFile(const std::string& path);
  void Drain(std::string_view bytes);
  [[noreturn]] void Fail();

  std::string name_;
  Descriptor descriptor_;
  std::string partial_path_;
  std::string final_path_;
  std::string buffer_;
  int64_t written_ = 0;
};

/// Throws if the text cannot be written.
void PrintToStandardOutput(std::string_view text);

}  // namespace linnet
