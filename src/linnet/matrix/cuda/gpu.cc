#include "linnet/matrix/cuda/gpu.h"

#include <algorithm>
#include <utility>

#include "linnet/matrix/cuda/check.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet::cuda {
namespace {

// A longer run would leave the card idle while it is being queued.
constexpr size_t kMostQueued = 4096;

thread_local int holding_back = 0;

std::byte* TryMalloc(int64_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  Check(status, "allocate memory");
  return static_cast<std::byte*>(memory);
}

/// Moves the second task's commands before its loop to before the first task's loop, and joins the
/// loops, if they have one shape.
void JoinLoops(std::vector<Command>& queue, int64_t first_task, int64_t second_task) {
  const auto is_loop = [](const Command& command) {
    return std::holds_alternative<Loops>(command);
  };
  const auto middle = queue.begin() + second_task;
  const auto first = std::find_if(queue.begin() + first_task, middle, is_loop);
  const auto second = std::find_if(middle, queue.end(), is_loop);
  if (first == middle || second == queue.end()) return;
  auto& joined = std::get<Loops>(*first);
  const auto& other = std::get<Loops>(*second);
  if (joined.kernel != other.kernel || joined.count + other.count > 2 ||
      joined.calls[0].cells != other.calls[0].cells ||
      joined.calls[0].slots != other.calls[0].slots)
    return;
  joined.calls[joined.count++] = other.calls[0];
  std::rotate(first, middle, second);
  queue.erase(second);
}

}  // namespace

Gpu* Gpu::Open() {
  const std::vector<int> cards = CardsByPreference();
  const ContextScope scope(CurrentContext());
  for (const int index : cards) {
    const cudaError_t status = cudaSetDevice(index);
    if (status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      continue;
    }
    Check(status, "select a GPU");
    cudaDeviceProp card{};
    Check(cudaGetDeviceProperties(&card, index), "describe the GPU");
    if (const cudaError_t loaded = LoadKernels(); loaded != cudaSuccess) {
      cudaGetLastError();
      throw Error("this build has no code for the {} ({}); build with ./configure --cuda-arch={}{}",
                  static_cast<const char*>(card.name), cudaGetErrorString(loaded), card.major,
                  card.minor);
    }
    return new Gpu(index, card);
  }
  return nullptr;
}

Gpu::Gpu(int index, const cudaDeviceProp& card)
    : context_(CurrentContext()),
      card_(card),
      name_(fmt::format("cuda:{} ({})", index, static_cast<const char*>(card.name))),
      executor_(card, [this](int64_t bytes) { return ReserveScratch(bytes); }),
      uploader_(executor_.Stream()),
      allocator_(
          [this](int64_t bytes) {
            const ContextScope scope(context_);
            return TryMalloc(bytes);
          },
          [this](std::byte* memory) {
            const ContextScope scope(context_);
            uploader_.Deliver();  // An upload may still be bound for it.
            cudaFree(memory);
          }) {}

std::unique_lock<std::mutex> Gpu::Lock() {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return lock;
}

std::byte* Gpu::Allocate(int64_t bytes) {
  const auto lock = Lock();
  std::byte* memory = allocator_.Allocate(bytes);
  if (memory == nullptr && !freed_.empty()) {
    Flush();
    memory = allocator_.Allocate(bytes);
  }
  if (memory == nullptr) RefuseAllocation(bytes);
  return memory;
}

std::byte* Gpu::ReserveScratch(int64_t bytes) {
  if (scratch_.memory != nullptr) allocator_.Free(scratch_.memory, scratch_.bytes);
  scratch_ = {};
  scratch_ = {allocator_.Allocate(bytes), bytes};
  if (scratch_.memory == nullptr) RefuseAllocation(bytes);
  return scratch_.memory;
}

void Gpu::RefuseAllocation(int64_t bytes) const {
  const ContextScope scope(context_);
  size_t available = 0;
  size_t total = 0;
  Check(cudaMemGetInfo(&available, &total), "measure the free memory");
  throw Error("out of GPU memory: {} MB more are wanted, and {} MB are free; {}",
              ((bytes - 1) >> 20) + 1, available >> 20, MemoryAdvice());
}

void Gpu::Free(std::byte* memory, int64_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) {
    allocator_.Free(memory, bytes);
  } else {
    freed_.push_back({memory, bytes});
  }
}

void Gpu::NoteThread() {
  if (std::exchange(last_thread_, std::this_thread::get_id()) != std::this_thread::get_id())
    ++interruptions_;
}

void Gpu::Flush() {
  if (queue_.empty()) return;
  ++interruptions_;
  const ContextScope scope(context_);
  const auto empty_queue = [this] {
    queue_.clear();
    for (const Block& block : freed_) allocator_.Free(block.memory, block.bytes);
    freed_.clear();
  };
  try {
    uploader_.Deliver();
    executor_.Run(queue_);
  } catch (...) {
    empty_queue();
    throw;
  }
  empty_queue();
}

void Gpu::Await() {
  Check(cudaStreamSynchronize(executor_.Stream()), "finish its work");
  Require(
      !executor_.Planner().TakeTimeOut(),
      "the GPU's time loop waited in vain for its other blocks; LINNET_GPU_LOOP=steps avoids it");
}

std::string Gpu::StepDown() {
  // What the failed work has left behind must not fail the next.
  Synchronize();
  const std::scoped_lock lock(mutex_);
  failure_ = nullptr;
  return executor_.GiveUpGraphs() ? "without graphs" : executor_.Planner().StepDown();
}

void Gpu::Add(const Command& command) {
  const auto lock = Lock();
  NoteThread();
  queue_.push_back(command);
  if (holding_back == 0 || queue_.size() == kMostQueued) Flush();
}

void Gpu::Upload(ConstMatrixView from, MatrixView to) {
  const auto lock = Lock();
  // If it can go ahead of the queue, the run stays whole.
  const Access written = AccessOf(to);
  const auto uses_it = [&](const Command& queued) {
    return Conflict(FootprintOf(queued), written);
  };
  if (std::ranges::any_of(queue_, uses_it)) Flush();
  const ContextScope scope(context_);
  uploader_.Upload(from, to);
}

void Gpu::Download(ConstMatrixView from, MatrixView to) {
  const auto lock = Lock();
  Flush();
  const ContextScope scope(context_);
  uploader_.Deliver();
  cudaStream_t stream = executor_.Stream();
  Check(from.IsDense() && to.IsDense()
            ? cudaMemcpyAsync(to.Data(), from.Data(), RowBytes(to) * to.NumRows(),
                              cudaMemcpyDeviceToHost, stream)
            : cudaMemcpy2DAsync(to.Data(), Pitch(to), from.Data(), Pitch(from), RowBytes(to),
                                to.NumRows(), cudaMemcpyDeviceToHost, stream),
        "download a matrix");
  Await();
}

void Gpu::Synchronize() noexcept {
  try {
    const auto lock = Lock();
    Flush();
    const ContextScope scope(context_);
    uploader_.Deliver();
    Await();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
  }
}

void Gpu::RunTogether(FunctionRef<void()> work) {
  ++holding_back;
  try {
    work();
  } catch (...) {
    --holding_back;  // What is queued runs with the next command.
    throw;
  }
  if (--holding_back > 0) return;
  const auto lock = Lock();
  Flush();
}

void Gpu::RunSideBySide(FunctionRef<void(int)> task) {
  const auto mark = [this] {
    const auto lock = Lock();
    NoteThread();
    return std::pair(std::ssize(queue_), interruptions_);
  };
  RunTogether([&] {
    const auto [first, interruptions] = mark();
    task(0);
    const int64_t second = mark().first;
    task(1);
    const auto lock = Lock();
    if (interruptions_ == interruptions) JoinLoops(queue_, first, second);
  });
}

const LoopKernel* Gpu::ChooseLoop(Precision precision, const Cell& cell, int cells, bool backward) {
  const auto lock = Lock();
  const ContextScope scope(context_);
  return executor_.Planner().Choose(precision, cell, cells, backward);
}

}  // namespace linnet::cuda
