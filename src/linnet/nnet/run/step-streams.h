// The usual ways in which a component takes part in a stream.
#pragma once

#include <map>

#include "linnet/nnet/run/pass-plan.h"
#include "linnet/nnet/run/stream-state.h"

namespace linnet {

/// The working memory that the steps of one stream share.
struct StreamMemory {
  explicit StreamMemory(const PassPlan& plan)
      : buffer_of_step(plan.AssignBuffers()), buffers(plan.steps.size()) {}

  /// One sequence of this many rows. Sizes that come again keep their tables.
  const SequenceLayout& Layout(int rows);

  std::vector<int> buffer_of_step;
  std::vector<MatrixBuffer> buffers;  // Steps take turns with a few, for their outputs.
  ObjectsByType scratch;
  std::map<int, SequenceLayout> layouts;
};

/// Which rows a step of a stream has to keep.
enum class History : uint8_t {
  kNone,    // It needs no other frames, or has them in its recurrent state.
  kWindow,  // Each output sees a window of frames.
  kQueue,   // It waits for another branch, or for the end of the utterance.
  kOwn      // The component has a stream of its own.
};

History HistoryOf(const Nnet& nnet, const PassPlan::Step& step);

/// For this step of the plan. All three must outlive it.
std::unique_ptr<ComponentStream> NewStepStream(const Nnet& nnet, const PassPlan& plan, size_t step,
                                               StreamMemory& memory);

}  // namespace linnet
