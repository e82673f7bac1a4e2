#pragma once

#include <span>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/data/data-listing.h"

namespace linnet {

/// For each of the listing's recordings, its clips' places in the listing.
std::vector<std::vector<size_t>> ClipsByRecording(const DataListing& listing);

/// One clip's audio, as one channel at the wanted rate.
struct ClipSamples {
  size_t clip;  // Its place in the listing.
  std::span<const float> samples;
  int64_t first_sample;
};

/// Reads a recording once, and hands over each of these clips when its end has been read. Memory
/// holds only the clips that are under way. A clip that lies beyond the recording goes to
/// `problems`. Returns the checksum of all the samples as they were read.
uint32_t ReadClips(AudioReader& reader, const std::vector<AudioClip>& clips,
                   std::span<const size_t> wanted, int channel, double rate, DataProblems& problems,
                   FunctionRef<void(const ClipSamples&)> take);

/// Opens one of a listing's recordings.
void ReadRecording(const KeyedLine& recording, FunctionRef<void(AudioReader&)> read);

}  // namespace linnet
