// CUDA's threads as fibers. They change places only where one waits, in an order that varies.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <functional>
#include <span>
#include <vector>

namespace linnet::emulated {

inline constexpr int kLanes = 32;

/// Threads that wait for each other. Those that have returned count as having arrived.
struct Meeting {
  int members = 0;
  int arrived = 0;
  int round = 0;

  void Attend();
  void Leave();
};

struct Warp {
  using Word = std::array<unsigned, 6>;

  Meeting meeting;
  std::array<std::array<Word, kLanes>, 2> offers;  // Rounds take turns.
};

/// Ends a phase when it has been told how many bytes to expect, and they have come.
struct ByteBarrier {
  int missing = 0;
  bool told = false;
  unsigned phase = 0;

  void Count(int bytes) {
    missing += bytes;
    if (told && missing == 0) *this = {.phase = phase + 1};
  }
};

struct Block {
  uint3 index;
  Meeting meeting;
  std::vector<Warp> warps;
  std::vector<uint4> shared;
  std::array<ByteBarrier, 2> barriers;
};

/// The blocks that run at once: one, or a row of a cluster or cooperative launch.
struct Team {
  dim3 grid_size;
  dim3 block_size;
  std::vector<Block> blocks;
  Meeting meeting;
};

struct Thread {
  uint3 index;
  int lane;
  Warp* warp;
  Block* block;
  Team* team;
  boost::context::fiber scheduler;
  std::vector<std::vector<std::pair<float*, const float*>>> copy_groups;  // The last is open.
};

/// Only one kernel runs at a time.
inline Thread* current = nullptr;

void Yield();
/// Every lane of the warp gives a word, and gets all of them.
std::span<const Warp::Word, kLanes> Share(const Warp::Word& word);
[[noreturn]] void Fail(const char* why);

void RunGrid(dim3 grid, dim3 block, size_t shared_bytes, bool rows_together,
             const std::function<void()>& kernel);

/// Checks the launch, and queues it.
cudaError_t Queue(const void* function, const cudaLaunchConfig_t& config,
                  const std::function<void()>& kernel);
/// Work on the main stream, which is put off until somebody waits for it.
void Queue(std::function<void()> work);

}  // namespace linnet::emulated
