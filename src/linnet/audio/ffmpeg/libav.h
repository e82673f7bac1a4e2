// FFmpeg's C interface, with owners for its objects and exceptions for its errors.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswresample/swresample.h>
}

#include <array>
#include <memory>
#include <new>

#include "linnet/base/error.h"

namespace linnet {

struct AvDeleter {
  void operator()(AVFormatContext* format) const { avformat_close_input(&format); }
  void operator()(AVCodecContext* decoder) const { avcodec_free_context(&decoder); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(SwrContext* converter) const { swr_free(&converter); }
  void operator()(AVIOContext* io) const {
    av_free(io->buffer);
    avio_context_free(&io);
  }
};

template <typename Object>
using AvPointer = std::unique_ptr<Object, AvDeleter>;

template <typename Object>
AvPointer<Object> Own(Object* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return AvPointer<Object>(allocated);
}

/// Throws `problem`, with FFmpeg's reason, if the status is an error.
inline void CheckAv(int status, std::string_view problem) {
  if (status >= 0) return;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
  av_strerror(status, reason.data(), reason.size());
  throw Error("{} ({})", problem, reason.data());
}

}  // namespace linnet
