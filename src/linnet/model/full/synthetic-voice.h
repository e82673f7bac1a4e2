#pragma once

#include "linnet/audio/audio.h"

namespace linnet {

/// Loud syllables and pauses, which have the pitch, formants and rhythm of speech but no words.
Audio SyntheticVoice(double seconds, int rate);

}  // namespace linnet
