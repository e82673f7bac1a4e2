#pragma once

#include <memory>

#include "linnet/audio/files/sample-source.h"
#include "linnet/base/function-ref.h"
#include "linnet/io/tables/table-values.h"

namespace linnet {

/// Reads any format that libsndfile or the FFmpeg module does, a block at a time. From a pipe, WAV
/// and raw samples come as they arrive, and other formats are first read whole.
class AudioReader {
 public:
  /// With a `raw_rate`, data in no known format is one channel of 16-bit little-endian samples.
  explicit AudioReader(Input& input, int raw_rate = 0);

  int Rate() const { return block_.rate; }
  int Channels() const { return block_.channels; }
  const std::string& Name() const { return name_; }
  /// Null at the end. The block lasts until the next call.
  const Audio* Next();
  Audio ReadRest();
  /// How much of a file has been read, from 0 to 1.
  double ShareRead() const { return source_ ? source_->ShareRead() : 1; }

 private:
  void Scale();

  std::string name_;
  std::unique_ptr<SampleSource> source_;
  Audio block_;
  float scale_ = Audio::kFullScale;
  bool has_sounded_ = false;
};

Audio ReadAudioFile(std::string_view rxfilename);
/// The same a block at a time, with the channels mixed. `take` may change the samples.
void ReadMonoBlocks(std::string_view rxfilename,
                    FunctionRef<void(std::span<float> samples, int rate)> take);

/// A script may name any audio file; an archive holds WAV files.
void ReadValue(ValueSource& source, Audio& value);
void ReadInBlocks(ValueSource& source, FunctionRef<void(AudioReader&)> read);

}  // namespace linnet
