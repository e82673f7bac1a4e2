#pragma once

#include <array>

#include "linnet/matrix/parameter.h"
#include "linnet/train/loss.h"
#include "linnet/train/ranks.h"

namespace linnet {

/// Makes each rank's gradients and loss those of the whole batch.
class SumOverRanks {
 public:
  explicit SumOverRanks(Communicator& communicator) : communicator_(communicator) {}

  void operator()(Gradients& gradients, LossTotals& totals) {
    const MatrixView all = gradients.All();
    const bool on_gpu = all.GetDevice().IsGpu();
    if (on_gpu) host_copy_.Assign(all);
    const MatrixView on_host = on_gpu ? host_copy_.View() : all;
    communicator_.Sum(on_host.Reshaped(1, static_cast<int>(all.Size())).HostRow<float>(0));
    if (on_gpu) Copy(on_host, all);
    std::array sums = {totals.loss, totals.weight};
    communicator_.Sum(sums);
    totals = {sums[0], sums[1]};
  }

 private:
  Communicator& communicator_;
  CuMatrix<float> host_copy_{Device::Cpu()};
};

}  // namespace linnet
