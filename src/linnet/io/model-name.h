#pragma once

#include <string>
#include <string_view>

namespace linnet {

/// What to open where a user names a model. A file that exists, a pipe, an offset or `-` comes back
/// unchanged; the name of a model that nnet-fetch has stored gives its path. If the name is one
/// that nnet-fetch could download, this throws with the command to type. Any other comes back
/// unchanged, to fail when it is opened.
std::string ModelPath(std::string_view name);

}  // namespace linnet
