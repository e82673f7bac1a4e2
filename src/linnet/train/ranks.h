// Data-parallel training: the processes that mpirun has started.
#pragma once

#include <memory>
#include <span>
#include <string>

namespace linnet {

/// This process's place. It comes from the environment, so asking does not start MPI.
struct Rank {
  static Rank Current();

  int index = 0;
  int count = 1;
  int on_this_machine = 1;  // How many there are.
};

/// Throws if a launcher that Linnet cannot join has started several copies of this process.
void RefuseOtherLaunchers();
/// How many threads this process should run, where the ranks on a machine share its cores. Call it
/// before starting any.
int TakeShareOfCores();

/// Every rank makes the same calls, in the same order.
class Communicator {
 public:
  /// For a lone process, one that does nothing, without MPI.
  static std::unique_ptr<Communicator> Open();

  virtual ~Communicator() = default;
  virtual void Sum(std::span<float> /*values*/) {}
  virtual void Sum(std::span<double> /*values*/) {}
  /// From rank 0 to the others.
  virtual void Broadcast(std::string& /*bytes*/) {}
};

}  // namespace linnet
