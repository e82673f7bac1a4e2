// The way to liblinnet_ffmpeg.so, which decodes the formats that libsndfile does not.
#pragma once

#include "linnet/audio/files/sample-source.h"
#include "linnet/audio/files/seekable-bytes.h"

namespace linnet {

struct FfmpegFormat {
  const char* name;     // For messages.
  const char* demuxer;  // FFmpeg's name.
};

/// The module's entry point, LinnetOpenWithFfmpeg.
using FfmpegOpener = void(std::unique_ptr<SeekableBytes> bytes, const FfmpegFormat& format,
                          const std::string& name, std::unique_ptr<SampleSource>& source);

/// Whether the module is there. This loads it.
bool HasFfmpeg();
/// Which of the module's formats starts with these bytes, if any.
const FfmpegFormat* FfmpegFormatOf(std::string_view start);
std::unique_ptr<SampleSource> OpenWithFfmpeg(std::unique_ptr<SeekableBytes> bytes,
                                             const FfmpegFormat& format, const std::string& name);

}  // namespace linnet
