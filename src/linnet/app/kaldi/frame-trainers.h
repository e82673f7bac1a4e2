#pragma once

#include <cstdint>

namespace linnet {

/// Kaldi's four frame trainers, which differ in how they form batches.
enum class FrameTrainer : uint8_t { kFrmshuff, kPerutt, kMultistream, kMultistreamPerutt };

/// The whole program; returns its exit status.
int RunFrameTrainer(FrameTrainer kind, int argc, char** argv);

}  // namespace linnet
