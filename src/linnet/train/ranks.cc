#include "linnet/train/ranks.h"

#include <dlfcn.h>

#include <cstdlib>

#include "linnet/base/error.h"
#include "linnet/base/text.h"

namespace linnet {

Rank Rank::Current() {
  const auto number = [](const char* name, int absent) {
    const char* value = std::getenv(name);
    return std::max(value != nullptr ? ParseNumber<int>(value).value_or(absent) : absent, absent);
  };
  return {number("OMPI_COMM_WORLD_RANK", 0), number("OMPI_COMM_WORLD_SIZE", 1),
          number("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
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
