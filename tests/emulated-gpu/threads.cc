#include "threads.h"

#include <algorithm>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <utility>

#include "linnet/base/random.h"

namespace linnet::emulated {
namespace {

namespace context = boost::context;

void RunThreads(std::vector<Thread>& threads, const std::function<void()>& kernel) {
  constexpr size_t kStackBytes = 32 << 10;
  static context::pooled_fixedsize_stack stacks(kStackBytes);
  static Random random(0);
  if (random.Below(2) == 0) std::ranges::reverse(threads);
  // A fiber takes one thread after another, until one of them has to wait.
  auto next = threads.begin();
  const auto run_some = [&](context::fiber&& scheduler) {
    while (next != threads.end()) {
      Thread& thread = *next++;
      thread.scheduler = std::move(scheduler);
      current = &thread;
      kernel();
      for (Meeting* meeting :
           {&thread.warp->meeting, &thread.block->meeting, &thread.team->meeting})
        meeting->Leave();
      scheduler = std::move(thread.scheduler);
    }
    return std::move(scheduler);
  };
  std::vector<context::fiber> waiting;
  while (next != threads.end())
    waiting.push_back(context::fiber(std::allocator_arg, stacks, run_some).resume());
  while (std::erase_if(waiting, std::logical_not()), !waiting.empty()) {
    // Some fall behind, so that a missing barrier shows.
    const size_t first = random.Bits() % waiting.size();
    const size_t count = waiting.size() - random.Bits() % (waiting.size() / 2 + 1);
    for (size_t turn = 0; turn < count; ++turn) {
      context::fiber& fiber = waiting[(first + turn) % waiting.size()];
      fiber = std::move(fiber).resume();
    }
  }
}

}  // namespace

void Meeting::Attend() {
  const int own_round = round;
  ++arrived;
  ++members;
  Leave();
  while (round == own_round) Yield();
}

void Meeting::Leave() {
  if (--members > arrived) return;
  arrived = 0;
  ++round;
}

void Yield() {
  Thread* self = current;
  self->scheduler = std::move(self->scheduler).resume();
  current = self;
}

std::span<const Warp::Word, kLanes> Share(const Warp::Word& word) {
  Warp& warp = *current->warp;
  if (warp.meeting.members != kLanes) Fail("a shuffle in a warp that is not whole");
  auto& offers = warp.offers[warp.meeting.round % 2];
  offers[current->lane] = word;
  warp.meeting.Attend();
  return offers;
}

void Fail(const char* why) {
  std::fprintf(stderr, "The emulated GPU found %s\n", why);
  std::abort();
}

void RunGrid(dim3 grid, dim3 block, size_t shared_bytes, bool rows_together,
             const std::function<void()>& kernel) {
  const unsigned together = rows_together ? grid.x : 1;
  const auto size = static_cast<int>(block.x * block.y);
  Team team{grid, block, std::vector<Block>(together)};
  std::vector<Thread> threads;
  for (unsigned first = 0; first < grid.x * grid.y; first += together) {
    threads.clear();
    team.meeting = {size * static_cast<int>(together)};
    for (unsigned index = first; Block & own : team.blocks) {
      own.index = {index % grid.x, index / grid.x, 0};
      own.meeting = {size};
      own.warps.resize((size + kLanes - 1) / kLanes);
      for (int left = size; Warp & warp : own.warps)
        warp.meeting = {std::min(std::exchange(left, left - kLanes), kLanes)};
      own.shared.assign(shared_bytes / sizeof(uint4), {~0U, ~0U, ~0U, ~0U});
      own.barriers = {};
      for (int t = 0; t < size; ++t)
        threads.push_back(
            {{t % block.x, t / block.x, 0}, t % kLanes, &own.warps[t / kLanes], &own, &team});
      ++index;
    }
    RunThreads(threads, kernel);
  }
}

}  // namespace linnet::emulated
