// Choosing a card, and using it without disturbing the program or other jobs.
#pragma once

#include <cuda.h>

#include <vector>

namespace linnet::cuda {

/// CUDA's numbers of the cards to try, the one with the most free memory first. It opens none.
std::vector<int> CardsByPreference();

/// The calling thread's, which is null until something has selected a card.
CUcontext CurrentContext();

/// Gives the thread its context back at the end, so a program's own CUDA calls stay on their card.
/// cudaSetDevice cannot do that: it would open a card that the program had never used.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUcontext outer_;
};

}  // namespace linnet::cuda
