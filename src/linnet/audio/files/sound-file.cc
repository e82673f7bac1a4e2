#include "linnet/audio/files/sound-file.h"

#include <algorithm>
#include <mutex>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {

SoundFile::SoundFile(const SeekableBytes& bytes, Range range, SF_INFO raw)
    : bytes_(bytes), range_(std::move(range)), info_(raw) {
  SF_VIRTUAL_IO access{Length, Seek, Give, nullptr,
                       [](void* self) { return sf_count_t{Of(self).offset_}; }};
  static std::mutex mutex;  // libsndfile keeps the reason for a failed open in a global.
  const std::scoped_lock lock(mutex);
  file_.reset(sf_open_virtual(&access, SFM_READ, &info_, this));
  if (!file_) failure_ = sf_strerror(nullptr);
}

sf_count_t SoundFile::Length(void* self) {
  const Range& range = Of(self).range_;
  return (range.end - range.first) * range.overstatement;
}

sf_count_t SoundFile::Seek(sf_count_t distance, int whence, void* self) {
  const sf_count_t from = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? Of(self).offset_
                                               : Length(self);
  return Of(self).offset_ = from + std::clamp<sf_count_t>(distance, -from, Length(self) - from);
}

sf_count_t SoundFile::Give(void* to, sf_count_t count, void* self) {
  const Range& range = Of(self).range_;
  int64_t& offset = Of(self).offset_;
  const int64_t size = range.end - range.first;
  std::string bytes =
      Of(self).bytes_.At(range.first + offset, std::min<int64_t>(count, size - offset));
  if (offset < std::ssize(range.start)) range.start.copy(bytes.data(), bytes.size(), offset);
  // A decoder looks for a tag at the end that it was told of.
  if (offset > size) bytes.resize(std::min<int64_t>(count, Length(self) - offset));
  bytes.copy(static_cast<char*>(to), bytes.size());
  offset += std::ssize(bytes);
  return std::ssize(bytes);
}

bool SoundFile::LacksBytes() const {
  // Only the log tells, in lines such as "SSND : 2008 (should be 1008)".
  constexpr std::string_view kMark = " (should be ";
  constexpr int64_t kLeastUnknownSize = 0x7fff0000;
  std::string log(1 << 13, '\0');
  log.resize(sf_command(file_.get(), SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size())));
  return std::ranges::any_of(Split(log, "\n"), [&](const std::string& line) {
    const std::vector<std::string> words = Split(line, " :()");
    if (line.find(kMark) == std::string::npos || words.size() < 5) return false;
    const bool of_size = std::ranges::count(Split("ssnd data riff"), ToLower(words[0])) > 0;
    const int64_t claimed = ParseNumber<int64_t>(words[words.size() - 4]).value_or(0);
    return of_size && claimed < kLeastUnknownSize &&
           claimed > ParseNumber<int64_t>(words.back()).value_or(claimed) + 1;
  });
}

size_t SoundFile::Read(std::span<float> samples) {
  const sf_count_t count = sf_read_float(file_.get(), samples.data(), std::ssize(samples));
  Require(sf_error(file_.get()) == SF_ERR_NO_ERROR, "the audio is damaged: {}",
          sf_strerror(file_.get()));
  return count;
}

}  // namespace linnet
