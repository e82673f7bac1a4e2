#pragma once

#include <cstdint>

namespace linnet {

/// Kaldi's two trainers on lattices.
enum class SequenceTrainer : uint8_t { kMmi, kMpe };

/// The whole program; returns its exit status.
int RunSequenceTrainer(SequenceTrainer kind, int argc, char** argv);

}  // namespace linnet
