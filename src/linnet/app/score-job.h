#pragma once

#include <string>

namespace linnet {

/// nnet-score: `examples` pairs of reference and hypothesis, then the error rate's line.
std::string ScoreReport(const std::string& reference_file, const std::string& hypothesis_file,
                        bool characters, int examples);

}  // namespace linnet
