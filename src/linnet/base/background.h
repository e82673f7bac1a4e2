#pragma once

#include <functional>
#include <memory>

namespace linnet {

/// A thread beside the pool, so that reading and writing can overlap with computing. It runs one
/// job at a time, and its destructor waits for that job.
class Background {
 public:
  Background();
  ~Background();

  /// The previous job must have been awaited.
  void Start(std::function<void()> job);
  /// Waits for the job, if there is one, and throws its error.
  void Await();

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace linnet
