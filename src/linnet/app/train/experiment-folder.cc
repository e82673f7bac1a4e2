#include "linnet/app/train/experiment-folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/io/input.h"
#include "linnet/io/output.h"

namespace linnet {

namespace fs = std::filesystem;

ExperimentFolder::ExperimentFolder(const std::string& path, bool owner) : path_(path) {
  std::error_code error;
  fs::create_directories(path_, error);
  Require(!error, "cannot create the folder '{}': {}", path, error.message());
  if (!owner) return;
  lock_.Adopt(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A run that was just killed may take a moment to go.
  constexpr int kMostWaits = 30;
  for (int waits = 0; flock(lock_.Number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++waits) {
    Require(waits < kMostWaits, "another nnet-train is working in '{}'", path);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    for (const std::string name : {"checkpoint", "latest.nnet", "final.nnet", "best.nnet",
                                   "metrics.jsonl", "report.html", "features"}) {
      if (entry.path().filename().native().starts_with(name + ".partial-"))
        fs::remove(entry, error);
    }
  }
  // Finds out now, not after hours of training, whether the model can be written.
  const Output never_closed(PathOf("final.nnet"));
}

std::string ExperimentFolder::Read(std::string_view file) const {
  return fs::exists(path_ / file) ? Input(PathOf(file)).ReadUpTo() : "";
}

void ExperimentFolder::Write(std::string_view file, std::string_view bytes) const {
  Output output(PathOf(file));
  output.Write(bytes);
  output.CloseDurably();
}

std::string ExperimentFolder::MoveAside(std::string_view file) const {
  if (!Has(file)) return "";
  const fs::path old = path_ / file;
  for (int number = 1;; ++number) {
    const fs::path free =
        fs::path(old).replace_extension(fmt::format("{}{}", number, old.extension().native()));
    if (fs::exists(fs::symlink_status(free))) continue;
    fs::rename(old, free);
    LINNET_LOG("Moved the earlier {} to {}", old.native(), free.native());
    return free;
  }
}

}  // namespace linnet
