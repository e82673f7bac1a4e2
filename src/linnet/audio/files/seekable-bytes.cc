#include "linnet/audio/files/seekable-bytes.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "linnet/base/error.h"

namespace linnet {

SeekableBytes::SeekableBytes(Input& input) {
  const std::string path = input.WholeFilePath();
  if (path.empty()) {
    memory_ = input.ReadUpTo();
    size_ = std::ssize(memory_);
    return;
  }
  file_.Adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  size_ = lseek(file_.Number(), 0, SEEK_END);
  if (size_ < 0) throw Error("cannot read the file: {}", SystemError());
}

std::string SeekableBytes::At(int64_t offset, int64_t count) const {
  count = std::min(count, size_ - offset);
  if (count <= 0) return "";
  if (file_.Number() < 0) return memory_.substr(offset, count);
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(pread(file_.Number(), bytes.data(), count, offset), 0));
  return bytes;
}

}  // namespace linnet
