#include "linnet/matrix/cuda/gpu.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "linnet/base/text.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/cuda/check.h"

namespace linnet::cuda {
namespace {

// A longer run would leave the card idle while it is being queued.
constexpr size_t kMostQueued = 4096;

thread_local int holding_back = 0;
/// Blocks that two tasks must not share, as their commands may change places.
thread_local std::vector<std::pair<std::byte*, int64_t>>* held_blocks = nullptr;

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

size_t FreeMemory() {
  size_t available = 0;
  size_t total = 0;
  Check(cudaMemGetInfo(&available, &total), "measure the free memory");
  return available;
}

int ChooseCard() {
  int count = 0;
  Check(cudaGetDeviceCount(&count), "list the GPUs");
  // The ranks of one job start together, and would all see the same GPU as the emptiest.
  const char* rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (rank != nullptr && count > 0) return ParseNumber<int>(rank).value_or(0) % count;
  int best = -1;
  size_t most = 0;
  for (int index = 0; index < count; ++index) {
    const cudaError_t status = cudaSetDevice(index);
    if (status == cudaErrorDevicesUnavailable || status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      continue;
    }
    Check(status, "select a GPU");
    if (const size_t available = FreeMemory(); available > most) {
      best = index;
      most = available;
    }
  }
  return best;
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
  const int index = ChooseCard();
  if (index < 0) return nullptr;
  Check(cudaSetDevice(index), "select the GPU");
  Check(LoadKernels(), "load Linnet's kernels (configure with --cuda-arch for this card)");
  cudaDeviceProp card{};
  Check(cudaGetDeviceProperties(&card, index), "describe the GPU");
  return new Gpu(index, card);
}

Gpu::Gpu(int index, const cudaDeviceProp& card)
    : index_(index),
      card_(card),
      name_(fmt::format("cuda:{} ({})", index, static_cast<const char*>(card.name))),
      executor_(card),
      uploader_(executor_.Stream()),
      allocator_(TryMalloc, [this](std::byte* memory) {
        Flush();  // A queued command may still use it.
        cudaFree(memory);
      }) {}

std::unique_lock<std::mutex> Gpu::Lock() {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  Check(cudaSetDevice(index_), "select the GPU");
  return lock;
}

std::byte* Gpu::Allocate(int64_t bytes) {
  const auto lock = Lock();
  std::byte* memory = allocator_.Allocate(bytes);
  if (memory == nullptr)
    throw Error("out of GPU memory: {} MB more are wanted, and {} MB are free; {}",
                ((bytes - 1) >> 20) + 1, FreeMemory() >> 20, MemoryAdvice());
  return memory;
}

void Gpu::Free(std::byte* memory, int64_t bytes) noexcept {
  if (held_blocks != nullptr) {
    held_blocks->emplace_back(memory, bytes);
  } else {
    allocator_.Free(memory, bytes);
  }
}

void Gpu::NoteThread() {
  if (std::exchange(last_thread_, std::this_thread::get_id()) != std::this_thread::get_id())
    ++interruptions_;
}

void Gpu::Flush() {
  if (queue_.empty()) return;
  ++interruptions_;
  try {
    executor_.Run(queue_);
  } catch (...) {
    queue_.clear();
    throw;
  }
  queue_.clear();
}

void Gpu::Add(const Command& command) {
  const auto lock = Lock();
  NoteThread();
  queue_.push_back(command);
  if (holding_back == 0 || queue_.size() == kMostQueued) Flush();
}

void Gpu::Upload(ConstMatrixView from, MatrixView to) {
  const auto lock = Lock();
  Flush();
  uploader_.Upload(from, to);
}

void Gpu::Download(ConstMatrixView from, MatrixView to) {
  const auto lock = Lock();
  Flush();
  cudaStream_t stream = executor_.Stream();
  Check(from.IsDense() && to.IsDense()
            ? cudaMemcpyAsync(to.Data(), from.Data(), RowBytes(to) * to.NumRows(),
                              cudaMemcpyDeviceToHost, stream)
            : cudaMemcpy2DAsync(to.Data(), Pitch(to), from.Data(), Pitch(from), RowBytes(to),
                                to.NumRows(), cudaMemcpyDeviceToHost, stream),
        "download a matrix");
  Check(cudaStreamSynchronize(stream), "finish its work");
}

void Gpu::Synchronize() noexcept {
  try {
    const auto lock = Lock();
    Flush();
    Check(cudaStreamSynchronize(executor_.Stream()), "finish its work");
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
  std::vector<std::pair<std::byte*, int64_t>> blocks;
  auto* const outer = std::exchange(held_blocks, &blocks);
  const auto release = [&] {
    held_blocks = outer;
    for (const auto& [memory, bytes] : blocks) Free(memory, bytes);
  };
  const auto mark = [this] {
    const auto lock = Lock();
    NoteThread();
    return std::pair(std::ssize(queue_), interruptions_);
  };
  try {
    RunTogether([&] {
      const auto [first, interruptions] = mark();
      task(0);
      const int64_t second = mark().first;
      task(1);
      const auto lock = Lock();
      if (interruptions_ == interruptions) JoinLoops(queue_, first, second);
    });
  } catch (...) {
    release();
    throw;
  }
  release();
}

const LoopKernel* Gpu::ChooseLoop(Precision precision, const Cell& cell, int cells, bool backward) {
  const auto lock = Lock();
  return executor_.Planner().Choose(precision, cell, cells, backward);
}

}  // namespace linnet::cuda
