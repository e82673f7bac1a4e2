#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "linnet/decode/word-stream.h"
#include "linnet/serve/metrics.h"

namespace linnet::serve {

using PlanPointer = std::shared_ptr<const SearchPlan>;

/// A piece of one recording, and what to do with it.
struct Chunk {
  double Seconds() const { return static_cast<double>(samples.size()) / rate; }

  PlanPointer plan;
  WordStream& stream;
  std::span<const float> samples;
  int rate;
  bool is_last;
  /// If set, a worker calls it when the chunk's words are known. A decoder lets the windows of
  /// other chunks wait until they fill a batch.
  std::function<void()> collect;
};

/// Takes the chunks of many connections through a model, first come first served, on a worker for
/// each core. Chunks that wait together go in one batch; none waits for company.
class Batcher {
 public:
  /// The metrics must outlive this.
  Batcher(std::string model_name, Metrics& metrics);

  /// Waits until the chunk is done. If its client leaves before its turn, it throws ClientLeft.
  void Run(const Chunk& chunk, FunctionRef<bool()> has_left);

 private:
  struct Ticket {
    const Chunk& chunk;
    bool is_done = false;
    Status status = Status::kOk;
    std::condition_variable done;
  };

  void Work(const std::stop_token& stop);
  /// Empty when it is time to stop.
  std::vector<Ticket*> AwaitBatch(const std::stop_token& stop);

  std::string model_name_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Ticket*> waiting_;
  std::vector<std::jthread> workers_;  // Last, so that they end first.
};

}  // namespace linnet::serve
