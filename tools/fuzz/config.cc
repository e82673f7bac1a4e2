
#include "harness.h"
#include "linnet/app/train/train-job.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  Options options;
  TrainJob job;
  job.Register(options);
  options.Parse(std::vector{"--config=" + FileOf(bytes)});
  options.Values();
}

}  // namespace linnet::fuzz
