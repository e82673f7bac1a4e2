#pragma once

#include "linnet/audio/ffmpeg/libav.h"
#include "linnet/audio/files/ffmpeg-module.h"

namespace linnet {

/// Takes the packets of one audio stream out of a container. FFmpeg sees only the given bytes: it
/// is told their format, so it never takes them for a playlist, and it can open nothing else.
class Demuxer {
 public:
  Demuxer(std::unique_ptr<SeekableBytes> bytes, const FfmpegFormat& format);
  Demuxer(const Demuxer&) = delete;

  const AVStream& Stream() const { return *stream_; }
  /// Null at the end. The packet lasts until the next call.
  const AVPacket* Next();
  /// The time that a player shows for one of the stream's timestamps.
  double SecondsAt(int64_t timestamp) const;
  /// At the end: whether packets were damaged, or stopped before the header says.
  bool LacksPart() const;
  double ShareRead() const { return share_read_; }

 private:
  static int Give(void* self, uint8_t* to, int count);
  static int64_t Seek(void* self, int64_t offset, int whence);
  void Open(const FfmpegFormat& format);
  void ChooseStream(const FfmpegFormat& format);

  std::unique_ptr<SeekableBytes> bytes_;
  int64_t offset_ = 0;
  AvPointer<AVIOContext> io_;
  AvPointer<AVFormatContext> container_;
  AvPointer<AVPacket> packet_ = Own(av_packet_alloc());
  const AVStream* stream_ = nullptr;
  double seconds_reached_ = 0;  // By any stream.
  double share_read_ = 0;
  bool is_damaged_ = false;
};

}  // namespace linnet
