// Attention for one head on the calling thread, as one fused kernel (Dao et al., 2022).
#pragma once

#include "linnet/matrix/cpu/targets.h"

namespace linnet::cpu {

/// One head's columns of some rows.
struct HeadRows {
  const float* data;
  int64_t stride;
  int count;
  int dim;
};

struct HeadAttention {
  HeadRows queries;
  const float* packed;
  int keys;
  float scale;
  float* out;
  int64_t out_stride;
  float* last_scores;  // If not null, it gets the last query's scores.
};

struct HeadKernels {
  /// The size of a packed head, in words of four bytes.
  int64_t (*packed_words)(int keys, int dim);
  void (*pack)(HeadRows keys, HeadRows values, float* packed);
  void (*attend)(const HeadAttention& attention);
};

/// With `narrow`, x86 multiplies in 16-bit integers, which is twice as fast as in floats and keeps
/// about 12 bits. On AVX-512 that needs VNNI.
const HeadKernels& HeadKernelsFor(Target target, bool narrow);

}  // namespace linnet::cpu
