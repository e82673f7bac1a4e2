#pragma once

#include "linnet/io/input.h"

namespace linnet {

/// Throws, naming the mistake, if an audio file starts here.
void RefuseAudio(Input& input, std::string_view expected);

}  // namespace linnet
