// The module that liblinnet opens for M4A, MP4, WebM and the like.
#include <algorithm>
#include <cmath>
#include <mutex>

#include "linnet/audio/ffmpeg/demuxer.h"
#include "linnet/base/log.h"

namespace linnet {
namespace {

/// Decodes a stream, and keeps each sample at the time where a player would sound it.
class FfmpegSource final : public SampleSource {
 public:
  FfmpegSource(std::unique_ptr<SeekableBytes> bytes, const FfmpegFormat& format, std::string name)
      : name_(std::move(name)), demuxer_(std::move(bytes), format) {
    OpenDecoder();
    // Headers may be wrong about these two, as HE-AAC's are, so the first frame gives them.
    Require(DecodeFrame(), "found {} whose audio is empty or damaged", format.name);
    rate = decoded_->sample_rate;
    channels = decoded_->ch_layout.nb_channels;
    CheckAv(av_channel_layout_copy(&converted_->ch_layout, &decoded_->ch_layout),
            "cannot copy the channels' layout");
    TakeFrame();
  }

  bool Next(std::vector<float>& samples) override {
    while (waiting_.empty()) {
      if (!DecodeFrame()) {
        if (is_damaged_ || demuxer_.LacksPart())
          LINNET_WARN("{}: the audio is cut short or damaged, and gives {:.2f} s", name_,
                      Seconds());
        return false;
      }
      TakeFrame();
    }
    if (silent_frames_ > 0) {
      const int64_t count = std::min<int64_t>(silent_frames_, kSamplesPerBlock / channels);
      samples.assign(count * channels, 0);
      silent_frames_ -= count;
    } else {
      samples.swap(waiting_);
      waiting_.clear();
    }
    return true;
  }

  double ShareRead() const override { return demuxer_.ShareRead(); }

 private:
  double Seconds() const { return static_cast<double>(frames_) / rate; }

  void OpenDecoder() {
    const AVStream& stream = demuxer_.Stream();
    const std::string problem =
        fmt::format("found audio in the codec '{}', which cannot be decoded",
                    avcodec_get_name(stream.codecpar->codec_id));
    const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
    Require(codec != nullptr, "{}", problem);
    decoder_ = Own(avcodec_alloc_context3(codec));
    CheckAv(avcodec_parameters_to_context(decoder_.get(), stream.codecpar), problem);
    decoder_->pkt_timebase = stream.time_base;  // To move the timestamps of what it trims.
    CheckAv(avcodec_open2(decoder_.get(), codec, nullptr), problem);
  }

  /// False at the end. A damaged packet is passed over.
  bool DecodeFrame() {
    for (;;) {
      const int status = avcodec_receive_frame(decoder_.get(), decoded_.get());
      if (status >= 0) break;
      if (status == AVERROR_EOF || is_drained_) return false;
      if (status != AVERROR(EAGAIN)) {
        is_damaged_ = true;
        continue;
      }
      const AVPacket* packet = demuxer_.Next();
      is_drained_ = packet == nullptr;  // Which asks the decoder for its last frames.
      if (packet != nullptr && packet->size == 0) continue;  // It would be taken for the end too.
      if (avcodec_send_packet(decoder_.get(), packet) < 0) is_damaged_ = true;
    }
    if (AVChannelLayout& layout = decoded_->ch_layout; layout.order == AV_CHANNEL_ORDER_UNSPEC)
      av_channel_layout_default(&layout, layout.nb_channels);
    return true;
  }

  /// To floats, at the first frame's rate and channels: a broadcast changes both as it goes.
  std::span<const float> Convert() {
    const AvPointer<AVFrame> out = Own(av_frame_alloc());
    out->format = AV_SAMPLE_FMT_FLT;
    out->sample_rate = rate;
    const std::string_view problem = "cannot convert the samples";
    CheckAv(av_channel_layout_copy(&out->ch_layout, &converted_->ch_layout), problem);
    int status = swr_convert_frame(converter_.get(), out.get(), decoded_.get());
    if (status == AVERROR_INPUT_CHANGED) {
      swr_close(converter_.get());
      status = swr_convert_frame(converter_.get(), out.get(), decoded_.get());
    }
    CheckAv(status, problem);
    av_frame_unref(converted_.get());
    av_frame_move_ref(converted_.get(), out.get());
    return {reinterpret_cast<const float*>(converted_->data[0]),
            static_cast<size_t>(converted_->nb_samples) * channels};
  }

  /// Of silence before the decoded frame. Sound may start after the picture, and packets may be
  /// lost.
  int64_t FramesMissing() {
    constexpr double kJitterSeconds = 0.03;
    constexpr double kLongestGapSeconds = 600;  // A longer one is a clock that jumps.
    if (decoded_->pts == AV_NOPTS_VALUE) return 0;
    const double gap = demuxer_.SecondsAt(decoded_->pts) - clock_jumps_ - Seconds();
    if (gap <= kLongestGapSeconds) return gap > kJitterSeconds ? std::llround(gap * rate) : 0;
    if (clock_jumps_ == 0)
      LINNET_WARN("{}: closing a gap of {:.0f} s in the audio at {:.2f} s", name_, gap, Seconds());
    clock_jumps_ += gap;
    return 0;
  }

  /// Of the encoder's delay, in the converted frame. FFmpeg trims that for most containers, but for
  /// Matroska it may only put it before time 0.
  int64_t FramesBeforeStart() const {
    constexpr double kRoundingSeconds = 0.002;
    if (frames_ > 0 || decoded_->pts == AV_NOPTS_VALUE) return 0;
    const double early = -demuxer_.SecondsAt(decoded_->pts);
    if (early < kRoundingSeconds) return 0;
    return std::llround(std::min<double>(early * rate, converted_->nb_samples));
  }

  void TakeFrame() {
    constexpr float kLoudest = 2;  // A lossy codec overshoots a little, and a damaged one wildly.
    const std::span<const float> samples = Convert();
    waiting_.assign(samples.begin() + FramesBeforeStart() * channels, samples.end());
    for (float& sample : waiting_) sample = std::clamp(sample, -kLoudest, kLoudest);
    const int64_t missing = FramesMissing();
    silent_frames_ += missing;
    frames_ += missing + std::ssize(waiting_) / channels;
  }

  std::string name_;
  Demuxer demuxer_;
  AvPointer<AVCodecContext> decoder_;
  AvPointer<SwrContext> converter_ = Own(swr_alloc());
  AvPointer<AVFrame> decoded_ = Own(av_frame_alloc());
  AvPointer<AVFrame> converted_ = Own(av_frame_alloc());
  int64_t silent_frames_ = 0;  // They come before those that wait.
  std::vector<float> waiting_;
  int64_t frames_ = 0;      // So far, with both of those.
  double clock_jumps_ = 0;  // In seconds.
  bool is_drained_ = false;
  bool is_damaged_ = false;
};

}  // namespace
}  // namespace linnet

extern "C" linnet::FfmpegOpener LinnetOpenWithFfmpeg;

void LinnetOpenWithFfmpeg(std::unique_ptr<linnet::SeekableBytes> bytes,
                          const linnet::FfmpegFormat& format, const std::string& name,
                          std::unique_ptr<linnet::SampleSource>& source) {
  // FFmpeg's own messages name no file, and come once for each damaged packet.
  static std::once_flag silenced;
  std::call_once(silenced, av_log_set_level, AV_LOG_QUIET);
  source = std::make_unique<linnet::FfmpegSource>(std::move(bytes), format, name);
}
