#include "linnet/serve/batcher.h"

#include <atomic>

#include "linnet/base/clock.h"
#include "linnet/base/log.h"
#include "linnet/base/thread-pool.h"

namespace linnet::serve {
namespace {

/// All wait for the end of their batch, so it holds only as many as gain from each other.
size_t MostChunks(const SearchPlan& plan) {
  constexpr size_t kMostStreams = 32;
  if (plan.GetDecoderPlan() != nullptr) return DecoderStream::kBatchWindows;
  const bool streams_step_together = plan.Vad() == nullptr && !plan.Windows() && !plan.Ends();
  return streams_step_together ? kMostStreams : 1;
}

/// What a worker does with a batch, and the memory that it keeps for the next.
class BatchRunner {
 public:
  /// The chunks have one plan, and unless that has a decoder, one rate.
  void Run(std::span<const Chunk* const> batch) {
    if (batch[0]->plan->GetDecoderPlan() != nullptr) {
      AcceptForDecoder(batch);
    } else {
      AcceptTogether(batch);
    }
    std::vector<WordStream*> due;
    for (const Chunk* chunk : batch) {
      if (chunk->is_last) chunk->stream.Finish();
      if (chunk->collect) due.push_back(&chunk->stream);
    }
    WordStream::DecodeTogether(due);
    for (const Chunk* chunk : batch) {
      if (chunk->collect) chunk->collect();
    }
  }

 private:
  /// The streams borrow this worker's search, so that memory follows the workers, not the clients.
  void AcceptForDecoder(std::span<const Chunk* const> batch) {
    if (plan_ != batch[0]->plan) {
      search_ = std::make_unique<TokenSearch>(*batch[0]->plan->GetDecoderPlan());
      plan_ = batch[0]->plan;
    }
    for (const Chunk* chunk : batch) {
      chunk->stream.DeferDecoding(*search_);
      chunk->stream.Accept(chunk->samples, chunk->rate);
    }
  }

  static void AcceptTogether(std::span<const Chunk* const> batch) {
    std::vector<WordStream*> streams;
    std::vector<std::span<const float>> samples;
    for (const Chunk* chunk : batch) {
      streams.push_back(&chunk->stream);
      samples.push_back(chunk->samples);
    }
    WordStream::AcceptTogether(streams, samples, batch[0]->rate);
  }

  PlanPointer plan_;
  std::unique_ptr<TokenSearch> search_;
};

/// A lone request is spread over the cores. Once most of them have a batch of their own, the pool
/// would only be in the way.
Status RunOnFreeCores(BatchRunner& runner, std::span<const Chunk* const> batch) {
  static std::atomic<int> busy_workers = 0;  // Of all models.
  const auto run = [&] { runner.Run(batch); };
  const int busy = ++busy_workers;
  Status status = Status::kOk;
  try {
    if (2 * busy <= NumThreads()) {
      run();
    } else {
      WithoutPool(run);
    }
  } catch (const std::exception& error) {
    LINNET_WARN("The model has failed on {} requests: {}", batch.size(), error.what());
    status = Status::kFailure;
  }
  --busy_workers;
  return status;
}

}  // namespace

Batcher::Batcher(std::string model_name, Metrics& metrics)
    : model_name_(std::move(model_name)), metrics_(metrics) {
  for (int worker = 0; worker < NumThreads(); ++worker)
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

void Batcher::Run(const Chunk& chunk, FunctionRef<bool()> has_left) {
  constexpr std::chrono::milliseconds kBetweenLooks{100};
  Ticket ticket{chunk};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&ticket);
  has_work_.notify_one();
  while (!ticket.done.wait_for(lock, kBetweenLooks, [&] { return ticket.is_done; })) {
    // A chunk that a worker has taken must outlive its batch.
    if (has_left() && std::erase(waiting_, &ticket) > 0) throw ClientLeft();
  }
  if (ticket.status != Status::kOk)
    throw Refusal(ticket.status, "the model has failed; the server's log says why");
}

std::vector<Batcher::Ticket*> Batcher::AwaitBatch(const std::stop_token& stop) {
  constexpr double kMostSeconds = 90;
  std::unique_lock lock(mutex_);
  if (!has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) return {};
  const Chunk& first = waiting_.front()->chunk;
  const size_t most = MostChunks(*first.plan);
  const bool takes_any_rate = first.plan->GetDecoderPlan() != nullptr;
  std::vector<Ticket*> batch;
  double seconds = 0;
  for (Ticket* ticket : waiting_) {
    const Chunk& chunk = ticket->chunk;
    if (batch.size() == most || seconds >= kMostSeconds) break;
    if (chunk.plan != first.plan || (chunk.rate != first.rate && !takes_any_rate)) continue;
    batch.push_back(ticket);
    seconds += chunk.Seconds();
  }
  for (Ticket* ticket : batch) std::erase(waiting_, ticket);
  return batch;
}

void Batcher::Work(const std::stop_token& stop) {
  BatchRunner runner;
  for (auto batch = AwaitBatch(stop); !batch.empty(); batch = AwaitBatch(stop)) {
    std::vector<const Chunk*> chunks;
    double audio_seconds = 0;
    for (const Ticket* ticket : batch) {
      chunks.push_back(&ticket->chunk);
      audio_seconds += ticket->chunk.Seconds();
    }
    const double start = WallSeconds();
    const Status status = RunOnFreeCores(runner, chunks);
    metrics_.CountBatch(model_name_, static_cast<int>(batch.size()), audio_seconds,
                        WallSeconds() - start);
    const std::scoped_lock lock(mutex_);
    for (Ticket* ticket : batch) {
      ticket->status = status;
      ticket->is_done = true;
      ticket->done.notify_one();
    }
  }
}

}  // namespace linnet::serve
