#include "linnet/app/transcribe/sample-spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "linnet/audio/files/sample-source.h"
#include "linnet/base/error.h"

namespace linnet {

SampleSpool::SampleSpool() {
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr && folder[0] != '\0' ? folder : "/tmp";
  std::string path = folder_ + "/linnet-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  Check(descriptor >= 0);
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+"));
  Check(file_ != nullptr);
}

void SampleSpool::Check(bool succeeded) const {
  if (succeeded) return;
  throw Error("cannot keep samples in {}: {}. TMPDIR names another folder.", folder_,
              SystemError());
}

void SampleSpool::Write(std::span<const float> samples) {
  Check(std::fwrite(samples.data(), sizeof(float), samples.size(), file_.get()) == samples.size());
  written_ += static_cast<double>(samples.size());
}

void SampleSpool::Rewind() { Check(std::fseek(file_.get(), 0, SEEK_SET) == 0); }

std::span<const float> SampleSpool::Next() {
  block_.resize(kSamplesPerBlock);
  block_.resize(std::fread(block_.data(), sizeof(float), block_.size(), file_.get()));
  Check(std::ferror(file_.get()) == 0);
  read_ += static_cast<double>(block_.size());
  return block_;
}

}  // namespace linnet
