// The MPI module: liblinnet opens it under mpirun, and calls LinnetOpenMpi. MPI ends the whole job
// on any failure of its own, so no call's result needs a check.
#include <mpi.h>

#include <algorithm>
#include <exception>

#include "linnet/train/ranks.h"

namespace linnet {
namespace {

/// MPI counts in ints.
template <typename T>
void InPieces(std::span<T> values, const auto& call) {
  constexpr size_t kMost = 1 << 30;
  for (size_t first = 0; first < values.size(); first += kMost)
    call(values.data() + first, static_cast<int>(std::min(kMost, values.size() - first)));
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  ~MpiCommunicator() override {
    // A rank that has failed must not wait for the others. Its exit makes mpirun end them.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  void Sum(std::span<float> values) override { SumAs(values, MPI_FLOAT); }
  void Sum(std::span<double> values) override { SumAs(values, MPI_DOUBLE); }

  void Broadcast(std::string& bytes) override {
    uint64_t size = bytes.size();
    MPI_Bcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    bytes.resize(size);
    InPieces(std::span(bytes),
             [](char* data, int count) { MPI_Bcast(data, count, MPI_CHAR, 0, MPI_COMM_WORLD); });
  }

 private:
  static void SumAs(auto values, MPI_Datatype type) {
    InPieces(values, [&](void* data, int count) {
      MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD);
    });
  }
};

}  // namespace
}  // namespace linnet

extern "C" linnet::Communicator* LinnetOpenMpi() { return new linnet::MpiCommunicator; }
