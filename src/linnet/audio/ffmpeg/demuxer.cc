#include "linnet/audio/ffmpeg/demuxer.h"

#include <algorithm>

namespace linnet {
namespace {

/// Some containers may name other files, as QuickTime's references do.
int RefuseToOpen(AVFormatContext* /*container*/, AVIOContext** /*io*/, const char* /*url*/,
                 int /*flags*/, AVDictionary** /*options*/) {
  return AVERROR(EPERM);
}

}  // namespace

Demuxer::Demuxer(std::unique_ptr<SeekableBytes> bytes, const FfmpegFormat& format)
    : bytes_(std::move(bytes)) {
  Open(format);
  ChooseStream(format);
}

int Demuxer::Give(void* self, uint8_t* to, int count) {
  auto& demuxer = *static_cast<Demuxer*>(self);
  const std::string bytes = demuxer.bytes_->At(demuxer.offset_, count);
  std::ranges::copy(bytes, to);
  demuxer.offset_ += std::ssize(bytes);
  return bytes.empty() ? AVERROR_EOF : static_cast<int>(bytes.size());
}

int64_t Demuxer::Seek(void* self, int64_t offset, int whence) {
  auto& demuxer = *static_cast<Demuxer*>(self);
  if (whence == AVSEEK_SIZE) return demuxer.bytes_->Size();
  // FFmpeg turns the other kinds of seek into this one.
  if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  demuxer.offset_ = offset;
  return offset;
}

void Demuxer::Open(const FfmpegFormat& format) {
  constexpr int kBufferSize = 1 << 16;
  const AVInputFormat* reader = av_find_input_format(format.demuxer);
  Require(reader != nullptr, "found {}, which this system's FFmpeg cannot read", format.name);
  auto* buffer = static_cast<uint8_t*>(av_malloc(kBufferSize));
  if (buffer == nullptr) throw std::bad_alloc();
  io_ = Own(avio_alloc_context(buffer, kBufferSize, /*write_flag=*/0, this, Give, nullptr, Seek));

  AVFormatContext* container = Own(avformat_alloc_context()).release();
  container->pb = io_.get();
  container->io_open = RefuseToOpen;
  // A demuxer that starts another inside itself hands these lists on.
  container->protocol_whitelist = av_strdup("none");
  container->format_whitelist = av_strdup(format.demuxer);
  const std::string damaged = fmt::format("found {} that is damaged or cut short", format.name);
  CheckAv(avformat_open_input(&container, "", reader, nullptr), damaged);  // A failure frees it.
  container_.reset(container);
  CheckAv(avformat_find_stream_info(container, nullptr), damaged);
}

void Demuxer::ChooseStream(const FfmpegFormat& format) {
  Require(container_->nb_streams > 0, "found {} that is empty, damaged or cut short", format.name);
  const int index = av_find_best_stream(container_.get(), AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0);
  Require(index >= 0, "found {} with no audio stream, expected a recording with sound",
          format.name);
  stream_ = container_->streams[index];
}

const AVPacket* Demuxer::Next() {
  for (;;) {
    av_packet_unref(packet_.get());
    if (const int status = av_read_frame(container_.get(), packet_.get()); status < 0) {
      is_damaged_ = is_damaged_ || status != AVERROR_EOF;
      return nullptr;
    }
    const AVStream* stream = container_->streams[packet_->stream_index];
    if (packet_->pts != AV_NOPTS_VALUE) {
      const double end = static_cast<double>(packet_->pts) + static_cast<double>(packet_->duration);
      seconds_reached_ = std::max(seconds_reached_, end * av_q2d(stream->time_base));
    }
    if (stream != stream_) continue;
    is_damaged_ = is_damaged_ || (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
    share_read_ = std::max(share_read_,
                           static_cast<double>(packet_->pos) / static_cast<double>(bytes_->Size()));
    return packet_.get();
  }
}

double Demuxer::SecondsAt(int64_t timestamp) const {
  // A broadcast's clock starts anywhere. What lies before 0 is an encoder's delay.
  const double start = static_cast<double>(std::max<int64_t>(container_->start_time, 0));
  return static_cast<double>(timestamp) * av_q2d(stream_->time_base) - start / AV_TIME_BASE;
}

bool Demuxer::LacksPart() const {
  constexpr double kSlackSeconds = 0.25;
  const bool header_has_length =
      container_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
  const double length = static_cast<double>(container_->duration) / AV_TIME_BASE;
  return is_damaged_ || (header_has_length && seconds_reached_ < length - kSlackSeconds);
}

}  // namespace linnet
