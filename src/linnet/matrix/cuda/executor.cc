#include "linnet/matrix/cuda/executor.h"

#include <algorithm>
#include <cstdlib>

#include "linnet/matrix/cuda/check.h"
#include "linnet/matrix/gpu-refusals.h"

namespace linnet::cuda {
namespace {

// Making a graph costs as much as running its commands many times over.
constexpr int kSightingsForGraph = 3;
constexpr size_t kFewestForGraph = 3;
constexpr size_t kMostRemembered = 64;
// Rounding an operand again costs far less than its product, so 16-bit copies get little memory.
constexpr int kPartsOfMemoryForTwins = 64;

}  // namespace

Executor::Executor(const cudaDeviceProp& card, Reserve reserve_scratch)
    : planner_(card),
      plan_(static_cast<int64_t>(card.totalGlobalMem / kPartsOfMemoryForTwins)),
      reserve_scratch_(std::move(reserve_scratch)) {
  Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
}

bool Executor::GraphsAreOn() const {
  const char* setting = std::getenv("LINNET_GPU_GRAPHS");
  return makes_graphs_ && (setting == nullptr || std::string_view(setting) != "0");
}

bool Executor::GiveUpGraphs() {
  const bool were_on = GraphsAreOn();
  makes_graphs_ = false;
  return were_on;
}

void Executor::TryRecording(SeenRun& run) {
  const std::vector<Command>& launches = LaunchesFor(run.commands);
  try {
    run.graph = Graph(stream_, [&] {
      for (const Command& launch : launches) Launch(launch);
    });
  } catch (const Error& error) {
    // Nothing has run, so the launches can still be made one by one.
    WorkAroundGpuRefusal("without graphs", error.what());
    GiveUpGraphs();
  }
}

void Executor::Run(const std::vector<Command>& commands) {
  if (commands.size() >= kFewestForGraph && GraphsAreOn()) {
    SeenRun& run = Remember(commands);
    if (run.graph.Empty() && ++run.sightings >= kSightingsForGraph) TryRecording(run);
    if (!run.graph.Empty()) {
      run.graph.Start(stream_);
      return;
    }
  }
  for (const Command& launch : LaunchesFor(commands)) Launch(launch);
}

Executor::SeenRun& Executor::Remember(const std::vector<Command>& commands) {
  auto run = std::ranges::find(seen_, commands, &SeenRun::commands);
  if (run == seen_.end()) {
    if (seen_.size() < kMostRemembered) seen_.emplace_back();
    run = std::prev(seen_.end());
    run->commands = commands;
    run->sightings = 0;
    run->graph = {};
  }
  seen_.splice(seen_.begin(), seen_, run);
  return *run;
}

const std::vector<Command>& Executor::LaunchesFor(const std::vector<Command>& commands) {
  plan_.Make(commands, scratch_);
  if (plan_.ScratchBytes() > scratch_bytes_) {
    // The graphs hold the old addresses. Some room to spare makes this rare.
    for (SeenRun& run : seen_) run.graph = {};
    const int64_t bytes = plan_.ScratchBytes() + plan_.ScratchBytes() / 4;
    scratch_bytes_ = 0;  // In case there is no such memory.
    scratch_ = reserve_scratch_(bytes);
    scratch_bytes_ = bytes;
    plan_.Make(commands, scratch_);
  }
  return plan_.Launches();
}

template <typename Call>
void Executor::Execute(const Call& call) {
  Check(Start(call, stream_), "start a kernel");
}

void Executor::Launch(const Command& command) {
  std::visit([this](const auto& call) { Execute(call); }, command);
}

void Executor::Execute(const Transfer& transfer) {
  const auto [from, from_pitch, to, to_pitch, row_bytes, rows] = transfer;
  if (from == nullptr) {
    Check(rows == 1 ? cudaMemsetAsync(to, 0, row_bytes, stream_)
                    : cudaMemset2DAsync(to, to_pitch, 0, row_bytes, rows, stream_),
          "clear a matrix");
  } else {
    Check(rows == 1 ? cudaMemcpyAsync(to, from, row_bytes, cudaMemcpyDeviceToDevice, stream_)
                    : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows,
                                        cudaMemcpyDeviceToDevice, stream_),
          "copy a matrix");
  }
}

}  // namespace linnet::cuda
