
#include "harness.h"
#include "linnet/audio/files/audio-reader.h"

namespace linnet::fuzz {

/// Only WAV headers are Linnet's own to read. The other formats are libsndfile's.
void Try(const std::string& bytes) {
  Attempt([&] {
    ReadAudioFile(FileOf("RIFF" + bytes.substr(std::min<size_t>(4, bytes.size())))).Mono();
  });
  ReadTableAs<Audio>("ark:" + FileOf("key " + bytes));
}

}  // namespace linnet::fuzz
