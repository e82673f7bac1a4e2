#pragma once

#include "linnet/io/input.h"

namespace linnet {

/// Whether a file of audio or video starts here, in a format that we read or not.
bool StartsWithContainer(Input& input);
/// Of MPEG's layer III.
bool StartsWithMp3Frame(Input& input);

/// Throws, naming the mistake, if an audio file starts here.
void RefuseAudio(Input& input, std::string_view expected);

}  // namespace linnet
