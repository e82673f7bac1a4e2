// Networks as ONNX graphs. This folder is a library of its own, and optional.
#pragma once

#include "linnet/model/model.h"

namespace linnet {

/// What a graph leaves open.
struct OnnxHints {
  std::string output;
  std::string settings;  // Of other inputs: "NAME=NUMBER,NAME=frames".
  int time_axis = -1;    // Of the first input; -1 finds it.
  std::string shape;     // Of the first input, as "1,80,3000"; 0 leaves a size as it is.
  bool drop_peak_floor = false;

  // For a graph that takes samples.
  float sample_frequency = FrontendOptions::kDefaultRate;
  float full_scale = 1;
  int window = 0;  // The size of the first input's last axis, where the graph leaves that open.
  int hop = 0;     // Between its windows, if it takes those.
  int pad_left = 0;
};

struct ImportedGraph {
  Model model;
  double largest_difference;  // From a plain evaluation of the graph.
  bool takes_samples = false;
  int64_t fixed_frames = 0;   // The only length that the graph takes, or 0.
  bool is_quantized = false;  // The graph stores weights as integers.
};

/// Throws, naming the node, unless components can do all that the graph does.
ImportedGraph ImportOnnx(const std::string& path, const OnnxHints& hints = {});

/// The graph takes `input` and gives `output`, both (frames, batch, features). If `streaming`, it
/// also takes each `state_N` and gives its `next_state_N`; the first chunk's are zeros. The
/// metadata describes the network, without its weights, so that ImportOnnx gives the same
/// components.
void ExportOnnx(const Model& model, bool streaming, const std::string& path);

}  // namespace linnet
