#include "linnet/io/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>

#include "linnet/base/error.h"
#include "linnet/io/command.h"
#include "linnet/io/file-name.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostBuffered = size_t{64} << 10;
constexpr int kMostLinks = 40;

/// The file that a rename must replace so that symbolic links keep working. Empty for a name such
/// as /dev/stdout, which stands for something already open.
std::string RenameTarget(fs::path path) {
  std::error_code error;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    const fs::path folder = fs::canonical(fs::absolute(path).parent_path(), error);
    if (links == kMostLinks || folder.native().starts_with("/proc/")) return "";
    path = folder / fs::read_symlink(path, error);
  }
  return path;
}

/// Some file systems cannot sync, and say EINVAL.
bool Sync(const Descriptor& file) { return fsync(file.Number()) == 0 || errno == EINVAL; }

}  // namespace

Output::Output(std::string_view wxfilename) {
  const FileName file = FileName::ForWriting(wxfilename);
  name_ = fmt::format("'{}'", wxfilename);
  if (file.kind == FileName::Kind::kStandard) {
    name_ = file.target;
    descriptor_.Adopt(STDOUT_FILENO);
  } else if (file.kind == FileName::Kind::kPipe) {
    descriptor_.StartCommand(file.target, /*reading=*/false);
  } else {
    OpenFile(file.target);
  }
}

Output::~Output() {
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void Output::OpenFile(const std::string& path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists || S_ISREG(old.st_mode)) final_path_ = RenameTarget(path);
  if (final_path_.empty()) {
    descriptor_.Adopt(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (descriptor_.Number() < 0) Fail();
    return;
  }
  // A rename would replace a file that its owner has protected.
  if (exists && access(path.c_str(), W_OK) != 0) Fail();
  static std::atomic<int> count = 0;
  std::string partial;
  do {
    partial = fmt::format("{}.partial-{}-{}", final_path_, getpid(), count++);
    descriptor_.Adopt(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  } while (descriptor_.Number() < 0 && errno == EEXIST);
  if (descriptor_.Number() < 0) Fail();
  partial_path_ = partial;
  if (exists) fchmod(descriptor_.Number(), old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

void Output::Write(std::string_view bytes) {
  if (name_.empty() || buffer_.size() + bytes.size() <= kMostBuffered) {
    buffer_ += bytes;
    return;
  }
  Drain(buffer_);
  buffer_.clear();
  Drain(bytes);
}

void Output::Flush() {
  if (name_.empty() || !partial_path_.empty()) return;
  Drain(buffer_);
  buffer_.clear();
}

void Output::Complete() {
  if (descriptor_.Number() < 0) return;
  Drain(buffer_);
  buffer_.clear();
  if (!descriptor_.Close()) Fail();
}

void Output::Close() {
  Complete();
  if (!partial_path_.empty() && rename(partial_path_.c_str(), final_path_.c_str()) != 0) Fail();
  partial_path_.clear();
}

void Output::CloseDurably() {
  if (partial_path_.empty()) {
    Close();
    return;
  }
  Drain(std::exchange(buffer_, {}));
  if (!Sync(descriptor_)) Fail();
  Close();
  // A folder that may be written but not read cannot be synced.
  const Descriptor folder(
      open(fs::absolute(final_path_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.Number() >= 0 && !Sync(folder)) Fail();
}

void Output::Drain(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t done = write(descriptor_.Number(), bytes.data(), bytes.size());
    if (done < 0 && descriptor_.ShouldRetry(POLLOUT)) continue;
    if (done < 0) Fail();
    bytes.remove_prefix(done);
    written_ += done;
  }
}

void PrintToStandardOutput(std::string_view text) {
  Output output("-");
  output.Write(text);
  output.Close();
}

void Output::Fail() {
  if (errno == EPIPE && descriptor_.Number() == STDOUT_FILENO) EndIfStageOfCommand();
  const std::string reason = SystemError();
  // A command's own failure explains more than the broken pipe does.
  if (descriptor_.IsCommand()) descriptor_.Close();
  throw Error("cannot write {}: {}", name_, reason);
}

}  // namespace linnet
