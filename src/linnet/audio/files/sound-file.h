#pragma once

#include <sndfile.h>

#include <memory>
#include <span>
#include <string>

#include "linnet/audio/files/seekable-bytes.h"

namespace linnet {

/// libsndfile's decoder, on a range of bytes.
class SoundFile {
 public:
  struct Range {
    int64_t first = 0;
    int64_t end = 0;
    /// The decoder sees these in place of the first bytes.
    std::string start;
    /// The decoder stops at the length that it estimates from the size, so the size is overstated.
    int64_t overstatement = 1;
  };

  /// The bytes must outlive this. `raw` gives the format of samples without a header.
  SoundFile(const SeekableBytes& bytes, Range range, SF_INFO raw = {});
  SoundFile(const SoundFile&) = delete;

  /// Why it could not be opened, or nothing.
  const std::string& Failure() const { return failure_; }
  const SF_INFO& Info() const { return info_; }
  /// Whether the header claims more bytes of samples than there are.
  bool LacksBytes() const;
  /// Between -1 and 1. Returns how many there were.
  size_t Read(std::span<float> samples);
  /// Of the first byte that the decoder has not read.
  int64_t Offset() const { return std::min(range_.first + offset_, range_.end); }

 private:
  static SoundFile& Of(void* self) { return *static_cast<SoundFile*>(self); }
  static sf_count_t Length(void* self);
  static sf_count_t Seek(sf_count_t distance, int whence, void* self);
  static sf_count_t Give(void* to, sf_count_t count, void* self);

  const SeekableBytes& bytes_;
  Range range_;
  int64_t offset_ = 0;
  SF_INFO info_;
  std::string failure_;
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_{nullptr, sf_close};
};

}  // namespace linnet
