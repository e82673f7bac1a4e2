#include "linnet/io/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

constexpr size_t kBufferSize = size_t{64} << 10;
constexpr size_t kLongestLine = size_t{16} << 20;
// Long enough for a busy producer to refill a pipe, short enough not to be felt.
constexpr int kQuietMilliseconds = 5;

}  // namespace

Input::Input(std::string_view rxfilename)
    : file_(FileName::ForReading(rxfilename)), name_(file_.target), buffer_(kBufferSize, '\0') {
  if (file_.kind == FileName::Kind::kStandard) {
    descriptor_.Adopt(STDIN_FILENO);
  } else if (file_.kind == FileName::Kind::kPipe) {
    name_ = fmt::format("'{}'", rxfilename);
    descriptor_.StartCommand(file_.target, /*reading=*/true);
  } else {
    descriptor_.Adopt(open(file_.target.c_str(), O_RDONLY | O_CLOEXEC));
    if (descriptor_.Number() < 0) throw Error("cannot open '{}': {}", name_, SystemError());
    if (StartedAtOffset()) Seek(file_.offset);
  }
}

Input::Input(std::string text, std::string position)
    : name_(std::move(position)),
      buffer_(std::move(text)),
      end_(buffer_.size()),
      end_offset_(std::ssize(buffer_)),
      ended_(true),
      from_string_(true) {}

bool Input::TrySeek(const FileName& file) {
  if (!StartedAtOffset() || file.offset < 0 || file.target != file_.target) return false;
  Seek(file.offset);
  return true;
}

void Input::Seek(int64_t offset) {
  const int64_t ahead = offset - (end_offset_ - static_cast<int64_t>(end_ - next_));
  if (ahead >= 0 && offset < end_offset_) {
    next_ += ahead;
    return;
  }
  if (lseek(descriptor_.Number(), offset, SEEK_SET) < 0) {
    throw Error("cannot go to byte {} of '{}': {}", offset, name_, SystemError());
  }
  next_ = end_ = 0;
  end_offset_ = offset;
  ended_ = false;
}

size_t Input::ReadSome(char* to, size_t count) {
  while (!ended_) {
    const ssize_t got = read(descriptor_.Number(), to, count);
    if (got > 0) {
      end_offset_ += got;
      return got;
    }
    if (got == 0) {
      ended_ = true;
      if (descriptor_.IsCommand()) descriptor_.Close();
    } else if (!descriptor_.ShouldRetry(POLLIN)) {
      throw Error("cannot read '{}': {}", name_, SystemError());
    }
  }
  return 0;
}

bool Input::Fill(size_t wanted) {
  if (ended_) return false;
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  end_ -= std::exchange(next_, 0);
  if (buffer_.size() < wanted) buffer_.resize(2 * wanted);
  while (end_ < wanted && !ended_) end_ += ReadSome(buffer_.data() + end_, buffer_.size() - end_);
  return end_ >= wanted;
}

int64_t Input::KnownSize() const {
  struct stat file{};
  const bool regular = file_.kind != FileName::Kind::kStandard && !ended_ &&
                       fstat(descriptor_.Number(), &file) == 0 && S_ISREG(file.st_mode);
  return std::ssize(Buffered()) + (regular ? std::max<int64_t>(file.st_size - end_offset_, 0) : 0);
}

std::string Input::WholeFilePath() const {
  struct stat file{};
  const bool whole = file_.kind == FileName::Kind::kFile && !from_string_ && !StartedAtOffset() &&
                     fstat(descriptor_.Number(), &file) == 0 && S_ISREG(file.st_mode);
  return whole ? file_.target : "";
}

bool Input::StartsWith(std::string_view bytes) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (Peek(i) != static_cast<unsigned char>(bytes[i])) return false;
  }
  return true;
}

bool Input::TrySkip(std::string_view bytes) {
  if (!StartsWith(bytes)) return false;
  Skip(bytes.size());
  return true;
}

size_t Input::Read(void* to, size_t count) {
  char* const bytes = static_cast<char*>(to);
  size_t done = 0;
  while (done < count) {
    size_t got = 0;
    if (next_ == end_ && count - done >= kBufferSize) {
      got = ReadSome(bytes + done, count - done);
    } else if (Peek() != kEnd) {
      got = std::min(count - done, end_ - next_);
      std::memcpy(bytes + done, buffer_.data() + next_, got);
      next_ += got;
    }
    if (got == 0) break;
    done += got;
  }
  return done;
}

std::string Input::ReadUpTo(size_t limit) {
  std::string bytes;
  while (bytes.size() < limit && Peek() != kEnd) {
    const size_t have = bytes.size();
    // A long read takes all that a file is known to hold at once. A pipe's room doubles.
    size_t more = std::max(have, kBufferSize);
    if (limit - have > more) more = std::max<size_t>(more, KnownSize());
    bytes.resize(have + std::min(limit - have, more));
    bytes.resize(have + Read(bytes.data() + have, bytes.size() - have));
  }
  return bytes;
}

bool Input::ReadLine(std::string& line) {
  line.clear();
  if (Peek() == kEnd) return false;
  for (int byte = Get(); byte != kEnd && byte != '\n'; byte = Get()) {
    line += static_cast<char>(byte);
    // What is buffered of the rest of the line goes at once.
    const std::string_view ahead = Buffered();
    const auto end = std::ranges::find_if(ahead, [](char c) { return c == '\n' || c == '\r'; });
    line.append(ahead.begin(), end);
    Skip(end - ahead.begin());
    Require(line.size() <= kLongestLine, "found a line of over {} MiB, which is the limit",
            kLongestLine >> 20);
  }
  return true;
}

bool Input::IsReady(int milliseconds) const {
  pollfd request{descriptor_.Number(), POLLIN, 0};
  return next_ < end_ || ended_ || poll(&request, 1, milliseconds) != 0;
}

bool Input::MoreHasArrived() {
  for (;; Get()) {
    if (!IsReady(kQuietMilliseconds)) return false;
    if (!IsSpace(Peek())) return true;
  }
}

void Input::Finish() {
  while (descriptor_.IsCommand()) {
    next_ = end_;
    Fill(1);
  }
}

std::string Input::Position(bool binary) const {
  if (from_string_) return name_;
  if (!binary && !StartedAtOffset()) return fmt::format("{}:{}", name_, line_);
  return fmt::format("{}, byte {}", name_, end_offset_ - static_cast<int64_t>(end_ - next_));
}

}  // namespace linnet
