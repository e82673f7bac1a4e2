#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "linnet/io/descriptor.h"
#include "linnet/io/file-name.h"

namespace linnet {

/// Bytes from a file, a pipe or a string, with look-ahead and a position for messages. It never
/// waits for bytes that were not asked for. A command that fails is an error at the end of its
/// data.
class Input {
 public:
  static constexpr int kEnd = -1;

  explicit Input(std::string_view rxfilename);
  /// Text that stands at `position`, which may be empty.
  Input(std::string text, std::string position);

  /// Moves to another offset of the same file, if that is what `file` names.
  bool TrySeek(const FileName& file);
  bool StartedAtOffset() const { return file_.offset >= 0; }

  int Peek(size_t ahead = 0) {
    if (next_ + ahead >= end_ && !Fill(ahead + 1)) [[unlikely]]
      return kEnd;
    return static_cast<unsigned char>(buffer_[next_ + ahead]);
  }
  /// Bytes that Peek has seen. The view lasts until the next call.
  std::string_view Peeked(size_t count) const { return {buffer_.data() + next_, count}; }
  /// All the bytes that Peek would give without reading.
  std::string_view Buffered() const { return Peeked(end_ - next_); }
  /// How many bytes surely follow. Of a pipe, only those that have been read are known.
  int64_t KnownSize() const;
  /// Passes over bytes that Peek has seen, none of them a newline.
  void Skip(size_t count) { next_ += count; }
  /// Whether a line ends here, in LF or in a lone CR.
  bool AtNewline() {
    return Peek() == '\n' || (Peek() == '\r' && Peek(1) != '\n' && Peek(1) != '\r');
  }
  /// Gives either kind of newline as LF.
  int Get() {
    const int byte = AtNewline() ? '\n' : Peek();
    if (byte != kEnd) ++next_;
    if (byte == '\n') ++line_;
    return byte;
  }
  bool StartsWith(std::string_view bytes);
  bool TrySkip(std::string_view bytes);

  /// Returns fewer than `count` only at the end.
  size_t Read(void* to, size_t count);
  /// Up to `limit` bytes. Memory follows the data that arrives.
  std::string ReadUpTo(size_t limit = std::string::npos);
  /// Without the newline. False at the end.
  bool ReadLine(std::string& line);

  /// Passes over white space. False if nothing else has arrived, after a moment's wait.
  bool MoreHasArrived();
  /// Whether a byte or the end can be read without blocking, after at most this wait.
  bool IsReady(int milliseconds) const;
  /// Reads a command's output to its end, to learn whether it succeeded.
  void Finish();

  /// The path, if the input is the whole of a regular file, and otherwise nothing.
  std::string WholeFilePath() const;
  const std::string& Name() const { return name_; }
  /// "name:line", or the byte where lines mean nothing.
  std::string Position(bool binary = false) const;

 private:
  bool Fill(size_t wanted);
  size_t ReadSome(char* to, size_t count);
  void Seek(int64_t offset);

  FileName file_;
  std::string name_;
  Descriptor descriptor_;
  std::string buffer_;
  size_t next_ = 0;
  size_t end_ = 0;
  int64_t end_offset_ = 0;  // In the file, of the byte after those buffered.
  int64_t line_ = 1;
  bool ended_ = false;
  bool from_string_ = false;
};

}  // namespace linnet
