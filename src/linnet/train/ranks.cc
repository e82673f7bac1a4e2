#include "linnet/train/ranks.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/base/threads.h"

namespace linnet {
namespace {

int NumberIn(const char* variable, int least) {
  const char* value = std::getenv(variable);
  return std::max(value != nullptr ? ParseNumber<int>(value).value_or(least) : least, least);
}

bool IsSet(const char* variable) { return std::getenv(variable) != nullptr; }

}  // namespace

Rank Rank::Current() {
  return {NumberIn("OMPI_COMM_WORLD_RANK", 0), NumberIn("OMPI_COMM_WORLD_SIZE", 1),
          NumberIn("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
}

void RefuseOtherLaunchers() {
  if (IsSet("OMPI_COMM_WORLD_SIZE")) return;
  // A batch script has SLURM_NTASKS too, but is one process.
  const int slurm_tasks = IsSet("SLURM_STEP_NUM_TASKS") ? NumberIn("SLURM_STEP_NUM_TASKS", 1)
                          : IsSet("SLURM_STEP_ID") || NumberIn("SLURM_PROCID", 0) > 0
                              ? NumberIn("SLURM_NTASKS", 1)
                              : 1;
  const int tasks = std::max({slurm_tasks, NumberIn("PMI_SIZE", 1), NumberIn("PMI_RANK", 0) + 1,
                              NumberIn("PMIX_RANK", 0) + 1});
  Require(tasks == 1,
          "this is one of several ranks under srun or another MPI's launcher, and each would train "
          "alone; start them with Open MPI's mpirun");
}

int TakeShareOfCores() {
  if (!IsSet("OMPI_COMM_WORLD_SIZE")) return AvailableCores();
  const int ranks = Rank::Current().on_this_machine;
  const bool user_has_bound = std::ranges::any_of(
      std::array{"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy",
                 "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_orte_rankfile"},
      IsSet);
  if (!user_has_bound) {
    // Left to itself, mpirun binds each rank to one core or socket. The kernel keeps this request
    // within what the job was given.
    cpu_set_t all;
    std::memset(&all, 0xff, sizeof(all));
    sched_setaffinity(0, sizeof(all), &all);
  }
  const int shared =
      user_has_bound ? static_cast<int>(std::thread::hardware_concurrency()) : AvailableCores();
  return std::clamp(shared / ranks, 1, AvailableCores());
}

std::unique_ptr<Communicator> Communicator::Open() {
  if (Rank::Current().count == 1) return std::make_unique<Communicator>();
  // Open MPI's own plug-ins need to see its symbols.
  void* module = dlopen("liblinnet_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? dlsym(module, "LinnetOpenMpi") : nullptr;
  if (entry == nullptr)
    throw Error("mpirun needs Linnet's MPI module, which ./configure --with-mpi builds ({})",
                dlerror());
  return std::unique_ptr<Communicator>(reinterpret_cast<Communicator* (*)()>(entry)());
}

}  // namespace linnet
