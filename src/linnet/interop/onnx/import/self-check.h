#pragma once

#include "linnet/interop/onnx/import/graph-ports.h"

namespace linnet {

/// A model, and what is needed to run it beside its graph.
struct Translation {
  Model model = Model();
  InputLayout layout;
  int64_t example_frames;
  GraphPorts::Roles roles;
  int output_time_axis;  // Both may be InputLayout::kNone.
  int output_batch_axis;
  bool takes_samples;
  bool needs_state;        // The graph works only with its state carried from chunk to chunk.
  bool takes_first_frame;  // It computes with the first frame alone.
};

/// Seeded noise, as (frames, width).
Tensor NoiseFrames(int64_t frames, int64_t width, double deviation);

bool AllFinite(const Tensor& values);

/// The largest difference between a model's output and its graph's, wherever the graph's is finite.
/// Throws if that is more than rounding explains. The last two arguments are for the message.
double CheckedDifference(const Tensor& found, const Tensor& expected, int64_t frames,
                         bool in_chunks);

/// Whether the graph gives each entry of its batch what the model gives that entry alone.
bool TreatsBatchAsModelDoes(const Translation& translation, const GraphPorts& ports,
                            GraphWalker& walker);

/// Runs both on noise of several lengths, and in chunks if the graph carries state from one to the
/// next. Returns the largest difference, and throws if that is more than rounding explains.
double CheckAgainstGraph(const Translation& translation, const GraphPorts& ports,
                         GraphWalker& walker);

}  // namespace linnet
