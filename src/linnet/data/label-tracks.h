#pragma once

#include "linnet/data/data-listing.h"

namespace linnet {

/// Whether a file is one of Audacity's label tracks, and not a transcript that starts with numbers:
/// a start and an end with decimal points, or after tabs.
bool IsLabelTrack(const std::string& path);
/// Lines of start, end and label. Points, which have no length, are left out.
std::vector<Span> ReadLabelTrack(const std::string& path);

/// Adds the spans of an RTTM file's SPEAKER lines, by recording. A span's label is its speaker.
/// It also takes lines of key, start, end and label, as nnet-transcribe prints them.
void ReadRttm(const std::string& rxfilename, std::map<std::string, std::vector<Span>>& tracks);

/// Throws unless the field is a finite number.
double ParseSeconds(std::string_view field);

}  // namespace linnet
